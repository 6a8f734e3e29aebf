// Package gcpauth logs in to Google Cloud and calls its REST APIs. Read session.go, then login.go.
package gcpauth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/credkeel/credkeel/providers"
)

// Refusal is an error reply in the form that all of Google's APIs share. As an error it has the
// class and text that fit whatever was asked, and quotes nothing.
type Refusal struct {
	// Status is the canonical code, such as NOT_FOUND. It is empty if the reply is not Google's.
	Status string
	// Message is for telling causes apart, and never for showing.
	Message string
	Details []struct{ Reason string }

	err error
}

func (r *Refusal) Error() string { return r.err.Error() }
func (r *Refusal) Unwrap() error { return r.err }

// RefusalOf returns the zero Refusal for an error that is none.
func RefusalOf(err error) *Refusal {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r
	}
	return &Refusal{}
}

// Forbidden reports whether the identity lacks a permission, and nothing wider is wrong.
func (r *Refusal) Forbidden() bool { return r.Status == "PERMISSION_DENIED" && r.obstacle() == "" }

// obstacle describes what denies a request whatever permissions the identity has.
func (r *Refusal) obstacle() string {
	for _, detail := range r.Details {
		switch detail.Reason {
		case "SERVICE_DISABLED":
			return "the API is not enabled in the project"
		case "BILLING_DISABLED":
			return "the project has no billing account"
		case "CONSUMER_INVALID", "CONSUMER_SUSPENDED":
			return "the project does not exist or is suspended; check the Backend's project"
		case "ACCESS_TOKEN_SCOPE_INSUFFICIENT":
			return "the node's token lacks the scope cloud-platform; turn on Workload Identity Federation for GKE"
		case "SECURITY_POLICY_VIOLATED":
			return "a VPC Service Controls perimeter stands in the way"
		}
	}
	return ""
}

func (r *Refusal) classify(service string, status int) error {
	switch {
	case r.Status == "UNAUTHENTICATED":
		return providers.Errorf(providers.ErrRejected, "%s does not accept the Backend's token; check that its service account is enabled", service)
	case r.obstacle() != "":
		return providers.Errorf(providers.ErrRejected, "%s refuses the request: %s", service, r.obstacle())
	case r.Forbidden():
		return providers.Errorf(providers.ErrRejected, "%s denies the request; check the roles of the Backend's identity", service)
	default:
		return failed(service, status)
	}
}

// failed is the error for a reply that says nothing about what was asked.
func failed(service string, status int) error {
	switch {
	case status == http.StatusTooManyRequests:
		return providers.Errorf(providers.ErrUnavailable, "%s is throttling requests; lower the Backend's qps, or raise the project's quota", service)
	case status >= http.StatusInternalServerError:
		return providers.Errorf(providers.ErrUnavailable, "%s failed with HTTP %d", service, status)
	default:
		return Unexpected(service, status)
	}
}

// Unexpected is the error for a reply that the service never gives.
func Unexpected(service string, status int) error {
	return providers.Errorf(providers.ErrUnavailable, "the server's reply (HTTP %d) is not one that %s gives; check its address", status, service)
}

// Request is one call of a REST API.
type Request struct {
	// Service names the API in errors.
	Service, Method, URL string
	// Body is sent as JSON, unless it is nil.
	Body any
}

// Send makes the request, with a token unless that is empty, and decodes the answer into reply.
func (r Request) Send(ctx context.Context, client *http.Client, token string, reply any) error {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	answer, err := r.exchange(ctx, client, header)
	if err == nil && json.Unmarshal(answer, reply) != nil {
		return Unexpected(r.Service, http.StatusOK)
	}
	return err
}

func (r Request) exchange(ctx context.Context, client *http.Client, header http.Header) ([]byte, error) {
	var body bytes.Buffer
	if r.Body != nil {
		header.Set("Content-Type", "application/json")
		if json.NewEncoder(&body).Encode(r.Body) != nil {
			return nil, providers.Errorf(providers.ErrInvalid, "the request to %s cannot be written as JSON", r.Service)
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, &body)
	if err != nil {
		return nil, providers.Errorf(providers.ErrInvalid, "the address of %s is not a URL", r.Service)
	}
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return nil, providers.Unanswered(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return nil, providers.Unanswered(err)
	case response.StatusCode == http.StatusOK:
		return answer, nil
	}
	var refused struct{ Error Refusal }
	if json.Unmarshal(answer, &refused) != nil {
		refused.Error = Refusal{}
	}
	refused.Error.err = refused.Error.classify(r.Service, response.StatusCode)
	return nil, &refused.Error
}
