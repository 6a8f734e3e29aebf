package readonly

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// setLabels does what applying a manifest does: it sets the given labels, takes away those that an
// earlier manifest set, and leaves those that were set by hand or by a controller.
func setLabels(object *metav1.PartialObjectMetadata, labels map[string]string) {
	appliers := []string{"kubectl", "kubectl-client-side-apply", "argocd-controller", "kustomize-controller", "helm", "helm-controller"}
	byManifest, byOthers := map[string]struct{}{}, map[string]struct{}{}
	for _, entry := range object.ManagedFields {
		var fields struct {
			Metadata struct {
				Labels map[string]struct{} `json:"f:labels"`
			} `json:"f:metadata"`
		}
		switch {
		case entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil:
		case slices.Contains(appliers, entry.Manager):
			maps.Copy(byManifest, fields.Metadata.Labels)
		default:
			maps.Copy(byOthers, fields.Metadata.Labels)
		}
	}
	maps.DeleteFunc(object.Labels, func(name, _ string) bool {
		_, applied := byManifest["f:"+name]
		_, shared := byOthers["f:"+name]
		return applied && !shared
	})
	for name, value := range labels {
		metav1.SetMetaDataLabel(&object.ObjectMeta, name, value)
	}
}
