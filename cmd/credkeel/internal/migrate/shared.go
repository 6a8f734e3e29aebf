package migrate

import (
	"crypto/sha3"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// sharesSecret reports whether the successor writes only its own keys into a Secret.
func (h *handover) sharesSecret() bool {
	definition, ok := h.want.(*secretsv1alpha1.SecretDefinition)
	return ok && definition.Spec.Ownership == secretsv1alpha1.OwnershipKeys
}

// offerKeys makes the successor the owner of the keys that the ExternalSecret merged into a Secret, but for any that have one.
func (h *handover) offerKeys(secret *metav1.PartialObjectMetadata) {
	annotate(secret, secretsv1alpha1.MergeAnnotation, "true")
	owners := map[string][]string{}
	if text, ok := secret.Annotations[secretsv1alpha1.KeyOwnersAnnotation]; ok && json.Unmarshal([]byte(text), &owners) != nil {
		return // The trial reports it.
	}
	taken := slices.Concat(slices.Collect(maps.Values(owners))...)
	keys := slices.DeleteFunc(h.mergedKeys(secret), func(key string) bool { return slices.Contains(taken, key) })
	if len(keys) > 0 {
		owners[h.owner()] = union(owners[h.owner()], keys)
		text, _ := json.Marshal(owners)
		annotate(secret, secretsv1alpha1.KeyOwnersAnnotation, string(text))
	}
}

// mergedKeys goes by the Secret's managed fields, as External Secrets does. Those lack a key that
// already had the right value, so the keys that the spec names count too.
func (h *handover) mergedKeys(secret *metav1.PartialObjectMetadata) (keys []string) {
	const prefix, longest = "externalsecrets.external-secrets.io/", 63
	manager := prefix + h.item.Meta.Name
	if len(manager) > longest {
		manager = fmt.Sprintf("%ssha3/%x", prefix, sha3.Sum224([]byte(h.item.Meta.Name)))
	}
	for _, entry := range secret.ManagedFields {
		var fields struct {
			Data map[string]struct{} `json:"f:data"`
		}
		if entry.Manager != manager || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		for field := range fields.Data {
			if key, ok := strings.CutPrefix(field, "f:"); ok {
				keys = append(keys, key)
			}
		}
	}
	spec := h.want.(*secretsv1alpha1.SecretDefinition).Spec
	if spec.Template != nil {
		keys = slices.AppendSeq(keys, maps.Keys(spec.Template.Data))
	}
	if spec.Template == nil || *spec.Template.IncludeInputs {
		keys = slices.AppendSeq(slices.AppendSeq(keys, maps.Keys(spec.KeysMap)), maps.Keys(spec.Generate))
	}
	return keys
}
