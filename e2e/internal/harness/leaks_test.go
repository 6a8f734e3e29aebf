package harness_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func synced(h *harness.Harness, value string, options ...harness.Option) (*harness.Operator, *secretsv1alpha1.SecretDefinition) {
	ns := h.Namespace()
	op := h.Operator(harness.Controllers("secretdefinition"), harness.Watch(ns), h.WithVault(), harness.Options(options...))
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(ns, "app")}
	definition.Spec.DataFrom = []secretsv1alpha1.DataSource{{Source: secretsv1alpha1.Source{Path: h.PutKV(ns, map[string]any{"key": value})}}}
	h.Create(definition)
	h.WaitReady(definition)
	return op, definition
}

func TestALeakCheckWaitsForAnEventThatIsLate(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	api := h.KubernetesProxy()
	op, definition := synced(h, "value", harness.Through(api))
	h.WaitEvent(definition, "Applied")

	// The event of the repair is refused once, and so arrives some seconds after status.
	var attempts atomic.Int32
	api.Fail(http.StatusServiceUnavailable, "", harness.Path("/events"), harness.Body("DriftRepaired"), func(harness.Request) bool { return attempts.Add(1) == 1 })
	h.Delete(&corev1.Secret{ObjectMeta: definition.ObjectMeta})
	h.Eventually(func() error {
		if attempts.Load() == 0 {
			return errors.New("the repair has not been recorded")
		}
		return nil
	})
	failures := harness.Failures(t, func(t testing.TB) { h.For(t).NotShown(op, definition, "DriftRepaired") })
	if !strings.Contains(failures, "is in the events") {
		t.Errorf("the check failed with %q, want it to have seen the late event", failures)
	}
}

func TestALeakCheckFindsWhatIsPlanted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	value, annotated, recorded := harness.Name("value"), harness.Name("annotated"), harness.Name("recorded")
	op, definition := synced(h, value)
	h.NoLeak(op, definition, value)

	secret := &corev1.Secret{ObjectMeta: harness.Meta(definition.Namespace, "other")}
	secret.Annotations = map[string]string{"note": annotated}
	h.Create(secret, &corev1.ConfigMap{ObjectMeta: harness.Meta(op.Namespace, "record"), Data: map[string]string{"note": recorded}})
	for value, want := range map[string]string{
		annotated:               "is in the metadata of Secret other",
		recorded:                "is in ConfigMap record",
		"credkeel_object_ready": "is in the metrics",
		`"level":"info"`:        "is in the log",
		"create Secret":         "is in the events",
		"observedGeneration":    "is in SecretDefinition",
		"":                      "nothing to look for",
	} {
		if failures := harness.Failures(t, func(t testing.TB) { h.For(t).NoLeak(op, definition, value) }); !strings.Contains(failures, want) {
			t.Errorf("looking for %q failed with %q, want %q", value, failures, want)
		}
	}
}
