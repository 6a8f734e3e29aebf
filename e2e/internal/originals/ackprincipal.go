package originals

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// Principal creates a Role, if seed has a trust policy, or else a User, as ACK leaves one that Helm has
// applied. It puts seed in iam with the tags that ACK's chart has it add. All this follows ACK's source.
func Principal(h *harness.Harness, iam *strictiam.Server, namespace string, seed strictiam.Principal) client.Object {
	spec := map[string]any{"name": seed.Name, "path": cmp.Or(seed.Path, "/")}
	if seed.Boundary != "" {
		spec["permissionsBoundary"] = seed.Boundary
	}
	if seed.Policies != nil {
		spec["policies"] = seed.Policies
	}
	if seed.InlinePolicies != nil {
		spec["inlinePolicies"] = seed.InlinePolicies
	}
	var tags []map[string]string
	for _, key := range slices.Sorted(maps.Keys(seed.Tags)) {
		tags = append(tags, map[string]string{"key": key, "value": seed.Tags[key]})
		spec["tags"] = tags
	}
	const managedBy = "app.kubernetes.io/managed-by"
	held := map[string]string{"services.k8s.aws/controller-version": "iam-1.5.0", "services.k8s.aws/namespace": namespace, managedBy: "Helm"}
	maps.Copy(held, seed.Tags)
	seed.Tags = held

	kind, plural := "User", "users"
	if seed.TrustPolicy == "" {
		iam.PutUser(seed)
	} else {
		kind, plural = "Role", "roles"
		spec["assumeRolePolicyDocument"], spec["maxSessionDuration"] = seed.TrustPolicy, int64(iam.PutRole(seed).MaxSessionDuration.Seconds())
	}
	InstallKind(h, plural, ack.GroupVersion.WithKind(kind))
	old := object(ack.GroupVersion.WithKind(kind), namespace, seed.Name, map[string]any{"spec": spec})
	old.SetLabels(map[string]string{managedBy: "Helm"})
	old.SetFinalizers([]string{fmt.Sprintf("finalizers.%s/%s", ack.GroupVersion.Group, kind)})
	h.Create(old)
	return old
}
