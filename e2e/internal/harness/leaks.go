package harness

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NotShown fails the test if one of texts is in what a tenant reads about obj: its status and
// the rest of it, or its events. It waits for those as AllEvents does, and leaves obj refreshed.
func (h *Harness) NotShown(op *Operator, obj client.Object, texts ...string) {
	h.t.Helper()
	h.requireAbsent(texts, h.shown(op, obj))
}

// NoLeak is NotShown for secret values. It also looks in the log, the metrics, the metadata of
// the Secrets beside obj and the operator's records.
func (h *Harness) NoLeak(op *Operator, obj client.Object, values ...string) {
	h.t.Helper()
	places := h.shown(op, obj)
	places["the log"], places["the metrics"] = op.Log(), op.Metrics()

	var secrets corev1.SecretList
	h.Must(h.Client.List(h.Context(), &secrets, client.InNamespace(obj.GetNamespace())))
	for _, secret := range secrets.Items {
		places["the metadata of Secret "+secret.Name] = fmt.Sprint(secret.Name, secret.Labels, secret.Annotations)
	}
	var records corev1.ConfigMapList
	h.Must(h.Client.List(h.Context(), &records, client.InNamespace(op.Namespace)))
	for _, record := range records.Items {
		places["ConfigMap "+record.Name] = fmt.Sprint(record.Labels, record.Annotations, record.Data)
	}
	h.requireAbsent(values, places)
}

func (h *Harness) shown(op *Operator, obj client.Object) map[string]string {
	h.t.Helper()
	var messages []string
	for _, event := range h.AllEvents(op, obj) {
		messages = append(messages, event.Reason+": "+event.Message)
	}
	h.Must(client.IgnoreNotFound(h.Get(obj)))
	encoded, err := json.Marshal(obj)
	h.Must(err)
	// JSON escapes some characters of a text, and %+v follows no pointer.
	return map[string]string{describe(obj): fmt.Sprintf("%s %+v", encoded, obj), "the events": strings.Join(messages, "\n")}
}

func (h *Harness) requireAbsent(texts []string, places map[string]string) {
	h.t.Helper()
	if len(texts) == 0 || slices.Contains(texts, "") {
		h.t.Fatalf("there is nothing to look for in %q", texts)
	}
	for place, content := range places {
		for _, text := range texts {
			if strings.Contains(content, text) || strings.Contains(content, base64.StdEncoding.EncodeToString([]byte(text))) {
				h.t.Errorf("%q is in %s", text, place)
			}
		}
	}
}
