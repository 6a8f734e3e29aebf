package rabbitmq

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/credkeel/credkeel/providers"
)

var (
	errMissing      = providers.Errorf(providers.ErrNotFound, "the broker has no such user")
	errNoVHost      = providers.Errorf(providers.ErrNotFound, "the vhost does not exist; create it on the broker")
	errPattern      = providers.Errorf(providers.ErrInvalid, "a pattern is not a valid PCRE regular expression; correct it")
	errProtected    = providers.Errorf(providers.ErrDenied, "the user has the tag protected; remove it with rabbitmqctl set_user_tags")
	errUnauthorized = providers.Errorf(providers.ErrRejected,
		"the broker refused the Backend's account; check its password, and that it has the tag administrator")
	errNotRabbitMQ = providers.Errorf(providers.ErrUnavailable,
		"the server does not answer like RabbitMQ's management API; check the Backend's address")
)

// maxErrorBytes holds the longest error that matters: a bad pattern, echoed as a list of numbers.
const maxErrorBytes = 64 << 10

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// send makes a request on a reusable connection, and turns every reply but a success into
// a classed error. Left to rabbit-hole, a 401 has no type, the reason for a 400 is lost,
// and any 404 to a DELETE, even a proxy's, is a success.
func (c *client) send(req *http.Request) (*http.Response, error) {
	req.Close = false
	res, err := c.http.Do(req)
	if err != nil {
		return nil, providers.Unanswered(err)
	}
	if res.StatusCode/100 == 2 {
		res.Body = drainOnClose{res.Body}
		return res, nil
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxErrorBytes))
	if err != nil {
		return nil, providers.Unanswered(err)
	}
	return nil, refusal(res.StatusCode, body)
}

// refusal picks one of a fixed set of errors, so that no text of the reply is passed on.
func refusal(status int, body []byte) error {
	var reply struct {
		Error  string          `json:"error"`
		Reason json.RawMessage `json:"reason"`
	}
	fromBroker := json.Unmarshal(body, &reply) == nil && reply.Error != ""
	says := func(text string) bool { return bytes.Contains(reply.Reason, []byte(text)) }

	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return errUnauthorized
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return providers.Errorf(providers.ErrUnavailable, "the broker answered with status %d", status)
	case !fromBroker:
		return errNotRabbitMQ
	case status == http.StatusNotFound:
		return errMissing
	case status != http.StatusBadRequest:
		return errNotRabbitMQ
	case says("invalid_regexp"):
		return errPattern
	case says("vhost_or_user_not_found"):
		return errNoVHost
	case says("no_such_user"):
		return errMissing
	case says("protected"):
		return errProtected
	default:
		return providers.Errorf(providers.ErrInvalid, "the broker refused the request as invalid; its log has the reason")
	}
}

func classify(err error) error {
	if err == nil {
		return nil
	}
	return providers.Unanswered(err)
}

// drainOnClose reads what a JSON decoder left, without which the connection is not reused.
type drainOnClose struct{ io.ReadCloser }

func (d drainOnClose) Close() error {
	_, _ = io.CopyN(io.Discard, d.ReadCloser, maxErrorBytes)
	return d.ReadCloser.Close()
}
