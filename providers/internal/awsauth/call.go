package awsauth

import "context"

// Call is one method of an SDK client. Providers hold these, never the client: the linker keeps
// every method of a type that an interface value can lead to, which is megabytes for each service.
type Call[In, Out, Options any] func(context.Context, *In, ...func(*Options)) (*Out, error)
