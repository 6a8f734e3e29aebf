package originals

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// Policy creates a managed policy in iam and a synced ACK Policy for it, and returns its ARN.
func Policy(h *harness.Harness, iam *strictiam.Server, namespace, name string) string {
	arn := iam.AddPolicy(name)
	h.Create(object(ack.GroupVersion.WithKind("Policy"), namespace, name, map[string]any{
		"spec":   map[string]any{"name": name},
		"status": map[string]any{"ackResourceMetadata": map[string]any{"arn": arn}},
	}))
	return arn
}

// Group creates group as ACK leaves it, and returns what iam then holds. Its members are
// spec.users and byHand, which are created too. Each policyRef must name a Policy that exists.
func Group(h *harness.Harness, iam *strictiam.Server, group *ack.Group, byHand ...string) strictiam.Group {
	policies := slices.Clone(group.Spec.Policies)
	for _, ref := range group.Spec.PolicyRefs {
		policy := object(ack.GroupVersion.WithKind("Policy"), cmp.Or(ref.From.Namespace, group.Namespace), ref.From.Name, nil)
		h.Must(h.Get(policy))
		arn, _, err := unstructured.NestedString(policy.Object, "status", "ackResourceMetadata", "arn")
		h.Must(err)
		policies = append(policies, arn)
	}
	members := slices.Concat(group.Spec.Users, byHand)
	iam.AddUsers(members...)
	held := iam.PutGroup(strictiam.Group{
		Name: group.Spec.Name, Path: group.Spec.Path, Members: members, Policies: policies, InlinePolicies: group.Spec.InlinePolicies,
	})

	// ACK writes only the status of a read-only Group. Any other gets a finalizer, and IAM's path.
	if group.Annotations[ack.ReadOnlyAnnotation] != "true" {
		group.Finalizers, group.Spec.Path = append(group.Finalizers, ack.Finalizer), held.Path
	}
	h.Create(group)
	patchStatus(h, group, fmt.Sprintf(`{"status": {
		"ackResourceMetadata": {"arn": %q, "ownerAccountID": %q, "partition": %q, "region": %q},
		"groupID": %q, "createDate": "2025-01-01T00:00:00Z",
		"conditions": [
			{"type": "ACK.ResourceSynced", "status": "True", "reason": "", "message": "Resource synced successfully"},
			{"type": "Ready", "status": "True", "reason": "", "message": "Resource synced successfully"}
		]
	}}`, held.ARN, iam.Account, iam.Partition, h.Stack.AWS.Region, held.ID))
	return held
}

func patchStatus(h *harness.Harness, obj client.Object, patch string) {
	h.Must(h.Client.Status().Patch(h.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch))))
}
