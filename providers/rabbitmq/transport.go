package rabbitmq

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/broker"
)

var (
	errMissing     = providers.Errorf(providers.ErrNotFound, "the broker has no such user")
	errNoVHost     = providers.Errorf(providers.ErrNotFound, "the vhost does not exist; declare it as a Vhost, or create it on the broker")
	errPattern     = providers.Errorf(providers.ErrInvalid, "a pattern is not a valid PCRE regular expression; correct it")
	errLongPattern = providers.Errorf(providers.ErrInvalid, "a pattern is longer than the %d bytes that this broker allows; shorten it", broker.MaxPatternBytes)
	errManyTags    = providers.Errorf(providers.ErrInvalid,
		"this broker allows a user %d tags, and the ownership tag is one of them; keep spec.tags to %d", broker.MaxTags, broker.MaxTags-1)
	errProtected    = providers.Errorf(providers.ErrDenied, "the user has the tag protected; remove it with rabbitmqctl set_user_tags")
	errUnauthorized = providers.Errorf(providers.ErrRejected,
		"the broker refused the Backend's account; check its password, and that it has the tag administrator")
	errInternal    = providers.Errorf(providers.ErrUnavailable, "the broker answered with status 500")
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
	// A reason is a sentence, or a list that starts with the kind of error and goes on with the request's own names.
	var terms []json.RawMessage
	if json.Unmarshal(reply.Reason, &terms) != nil || len(terms) == 0 {
		terms = []json.RawMessage{reply.Reason}
	}
	says := func(text string) bool { return bytes.Contains(terms[0], []byte(text)) }

	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return errUnauthorized
	case status == http.StatusInternalServerError:
		return errInternal
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		return providers.Errorf(providers.ErrUnavailable, "the broker answered with status %d", status)
	case !fromBroker:
		return errNotRabbitMQ
	case status == http.StatusNotFound:
		return errMissing
	case status == http.StatusPreconditionFailed:
		return broker.ErrProtected
	case status != http.StatusBadRequest:
		return errNotRabbitMQ
	case says("Validation failed"):
		return policyRefusal(says)
	case says("invalid_regexp") && bytes.Contains(terms[len(terms)-1], []byte("pattern_too_long")):
		return errLongPattern
	case says("invalid_regexp"):
		return errPattern
	case says("A user can have at most"), says("too_many_tags"):
		return errManyTags
	case says("no_such_exchange"):
		return broker.ErrNoExchange
	case says("vhost_or_user_not_found"), says("no_such_vhost"):
		return errNoVHost
	case says("no_such_user"):
		return errMissing
	case says("protected"):
		return errProtected
	default:
		return providers.Errorf(providers.ErrInvalid, "the broker refused the request as invalid; its log has the reason")
	}
}

func policyRefusal(says func(string) bool) error {
	switch {
	case says("not recognised policy settings"):
		return providers.Errorf(providers.ErrInvalid, "the broker does not know a key of the definition; correct it, or enable the plugin that it belongs to")
	case says("should be regular expression"):
		return errPattern
	default:
		return providers.Errorf(providers.ErrInvalid, "the broker refused a value of the definition; write numbers without quotes, and see RabbitMQ's manual for each key")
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
