package awsiam

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

const (
	// pageSize is the most that IAM allows. It may send fewer and still have more.
	pageSize = 1000

	// envelopeBytes leaves room for an XML declaration before a reply's first element.
	envelopeBytes = 256

	// maxReadBytes is several times what the groups of an account at all of IAM's quotas hold. Pages
	// and entries have a cost of their own, so that a listing of empty ones ends too.
	maxReadBytes = 16 << 20
	pageCost     = 1 << 10
	entryCost    = 64
)

// format keeps the length apart, since a counted repeat compiles to one step per character.
type format struct {
	longest int
	pattern *regexp.Regexp
}

var (
	nameFormat   = format{128, regexp.MustCompile(`^[\w+=,.@-]+$`)}
	idFormat     = format{128, regexp.MustCompile(`^\w+$`)}
	keyFormat    = format{128, regexp.MustCompile(`^\w{16,}$`)}
	secretFormat = format{256, regexp.MustCompile(`^[!-~]+$`)}
	pathFormat   = format{512, regexp.MustCompile(`^/([!-~]*/)?$`)}
	arnFormat    = format{768, regexp.MustCompile(`^arn:aws[a-z-]*:iam::[a-z0-9-]+:(group|policy|user|role)/[!-~]+$`)}
)

// requireEnvelope fails a successful reply that does not open as the action's own. The SDK
// would take a proxy's web page for a finished write, and an empty body for an empty list.
func requireEnvelope(stack *middleware.Stack) error {
	step := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (
		middleware.DeserializeOutput, middleware.Metadata, error,
	) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		reply, ok := out.RawResponse.(*smithyhttp.Response)
		if err != nil || !ok || reply.StatusCode >= http.StatusMultipleChoices {
			return out, metadata, err
		}
		body := bufio.NewReaderSize(reply.Body, envelopeBytes)
		reply.Body = struct {
			io.Reader
			io.Closer
		}{body, reply.Body}
		start, err := body.Peek(envelopeBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return out, metadata, err
		}
		if !bytes.Contains(start, []byte("<"+middleware.GetOperationName(ctx)+"Response")) {
			return out, metadata, awsauth.Malformed()
		}
		return out, metadata, nil
	}
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("RequireEnvelope", step), middleware.After)
}

// reading takes in the replies of one read. It checks each value's format, since a tenant's
// own server could otherwise put any text into a status, and bounds their total size. After
// the first fault, err is set and the values it returns mean nothing.
type reading struct {
	bytes int
	err   error
}

// pages calls fetch with each marker in turn, until a page is the last one.
func (r *reading) pages(fetch func(marker *string) (truncated bool, next *string, err error)) error {
	var marker *string
	for {
		truncated, next, err := fetch(marker)
		r.charge(pageCost)
		switch {
		case err != nil:
			return err
		case r.err != nil || !truncated:
			return r.err
		case aws.ToString(next) == "" || *next == aws.ToString(marker):
			return awsauth.Malformed()
		}
		marker = next
	}
}

// list is pages for a call that take has only to look at. marker is the Marker field of in.
func list[In, Out any](ctx context.Context, r *reading, fetch call[In, Out], in *In, marker **string, take func(*Out) (truncated bool, next *string)) error {
	return r.pages(func(at *string) (bool, *string, error) {
		*marker = at
		page, err := fetch(ctx, in)
		if err != nil {
			return false, nil, err
		}
		truncated, next := take(page)
		return truncated, next, nil
	})
}

func (r *reading) charge(size int) {
	if r.bytes += size; r.bytes > maxReadBytes && r.err == nil {
		r.err = providers.Errorf(providers.ErrUnavailable,
			"the server's listing goes on past %d MiB, more than IAM can hold; check the Backend's endpoint", maxReadBytes>>20)
	}
}

func (r *reading) require(ok bool) {
	if !ok && r.err == nil {
		r.err = awsauth.Malformed()
	}
}

func (r *reading) text(want format, value *string) string {
	text := aws.ToString(value)
	r.require(len(text) <= want.longest && want.pattern.MatchString(text))
	r.charge(entryCost + len(text))
	return text
}

func (r *reading) group(group *types.Group) iam.Group {
	if r.require(group != nil); group == nil {
		return iam.Group{}
	}
	return iam.Group{
		Name:    r.text(nameFormat, group.GroupName),
		Path:    r.text(pathFormat, group.Path),
		ID:      r.text(idFormat, group.GroupId),
		ARN:     r.text(arnFormat, group.Arn),
		Created: aws.ToTime(group.CreateDate),
	}
}

func (r *reading) policyARNs(policies []types.AttachedPolicy) []string {
	var arns []string
	for _, policy := range policies {
		arns = append(arns, r.text(arnFormat, policy.PolicyArn))
	}
	return arns
}

// document undoes IAM's percent-encoding, in which + is not a space. A document that starts
// with a bare brace comes from a server that does not encode, and its % signs are its own.
func (r *reading) document(value *string) string {
	document := aws.ToString(value)
	r.charge(entryCost + len(document))
	if strings.HasPrefix(strings.TrimSpace(document), "{") {
		return document
	}
	decoded, err := url.PathUnescape(document)
	r.require(err == nil && decoded != "")
	return decoded
}
