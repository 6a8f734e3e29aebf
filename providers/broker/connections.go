package broker

import "context"

// ConnectionCounter is a Provider that can say how many connections CloseConnections would end.
// A broker counts one only a moment after it has opened.
type ConnectionCounter interface {
	CountConnections(ctx context.Context, user string) (int, error)
}
