package backend

import (
	"context"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

type panicking struct{ providers.Client }

func (panicking) Check(context.Context) error { panic("text of a reply") }

func TestAPanicInAHealthCheckIsAFailedCheck(t *testing.T) {
	const kind = corev1alpha1.KindUser
	r := NewRegistry(Config{
		Open:  map[corev1alpha1.Kind]Opener{kind: func(providers.Connection) (providers.Client, error) { return panicking{}, nil }},
		Flags: map[corev1alpha1.Kind]Flags{kind: {Spec: corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{URL: "http://127.0.0.1"}}}},
	})
	e := r.flags[kind]
	_, err := r.diagnose(t.Context(), e, e.backend.Load())
	if err == nil || !strings.Contains(err.Error(), "internal error") || strings.Contains(err.Error(), "reply") {
		t.Errorf("got %v, want an internal error that does not quote the panic", err)
	}
}
