package failure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest/fake"

	"github.com/credkeel/credkeel/providers"
)

func TestTheRightPartyIsBlamed(t *testing.T) {
	panicked := func() (err error) {
		defer Contain(logr.Discard(), &err)
		panic("a reply")
	}()
	cutOff := func(cause error) error {
		api := fake.RESTClient{Resp: &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(iotest.ErrReader(cause))}}
		return api.Get().Do(t.Context()).Error()
	}
	secrets, down := schema.GroupResource{Resource: "secrets"}, providers.Errorf(providers.ErrUnavailable, "sealed")
	for _, c := range []struct {
		err             error
		reason, message string
		interrupted     bool
	}{
		{down, "BackendUnavailable", "step: sealed", true},
		{&url.Error{Op: "Get", Err: down}, "BackendUnavailable", "step: Get", true},
		{context.DeadlineExceeded, "BackendUnavailable", "step: context", true},
		{panicked, "InternalError", "step: the operator hit an internal error", true},
		{apierrors.NewInternalError(errors.New("etcd")), "KubernetesUnavailable", "the Kubernetes API server failed: step", true},
		{apierrors.NewTooManyRequests("later", 1), "KubernetesUnavailable", "the Kubernetes API server failed: step", true},
		{&url.Error{Op: "Put", Err: errors.New("refused")}, "KubernetesUnavailable", "the Kubernetes API server failed: step", true},
		{cutOff(io.ErrUnexpectedEOF), "KubernetesUnavailable", "the Kubernetes API server failed: step", true},
		{cutOff(errors.New("http2: client connection lost")), "KubernetesUnavailable", "the Kubernetes API server failed: step", true},
		{cutOff(context.DeadlineExceeded), "KubernetesUnavailable", "the Kubernetes API server failed: step", true},
		{apierrors.NewConflict(secrets, "a", errors.New("changed")), "WriteConflict", "something else in Kubernetes", true},
		{apierrors.NewForbidden(secrets, "a", errors.New("no")), "Denied", "step: secrets", false},
		{providers.Errorf(providers.ErrRejected, "no"), "BackendRejected", "step: no", false},
	} {
		err := fmt.Errorf("step: %w", c.err)
		if Reason(err) != c.reason || !strings.HasPrefix(Message(err), c.message) || Interrupted(err) != c.interrupted {
			t.Errorf("%v gives %s, %q and interrupted %t; want %+v", err, Reason(err), Message(err), Interrupted(err), c)
		}
	}
}
