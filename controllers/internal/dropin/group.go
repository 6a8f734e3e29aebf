package dropin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

// +kubebuilder:rbac:groups=iam.services.k8s.aws,resources=groups,verbs=get;list;watch;patch,roleName=drop-in-group
// +kubebuilder:rbac:groups=iam.services.k8s.aws,resources=groups/status,verbs=update,roleName=drop-in-group
// +kubebuilder:rbac:groups=iam.services.k8s.aws,resources=policies,verbs=get,roleName=drop-in-group
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get,roleName=drop-in-group

const (
	resourceSynced = "ACK.ResourceSynced"
	maxPolicies    = 32
)

type (
	group     = *iamv1alpha1.Group
	groupKind struct {
		loop.Kind[group, iam.Provider]
		env *loop.Env
	}
)

var (
	pathRule   = rule{"spec.path", "printable ASCII without spaces", 1, 510, regexp.MustCompile(`^[!-~]*$`)}
	policyRule = rule{"spec.policies, with spec.policyRefs,", "a policy's ARN", maxPolicies, 2048,
		regexp.MustCompile(`^arn:[a-z-]+:iam::(aws|[0-9]{12}):policy/[!-~]+$`)}
)

// Group serves the kind of ACK's iam-controller.
func Group(env *loop.Env) *loop.DropIn[group, iam.Provider] {
	return &loop.DropIn[group, iam.Provider]{
		Storage: loop.Storage[group]{
			New:         func() client.Object { return &ack.Group{} },
			View:        viewGroup,
			WithStatus:  withGroupStatus,
			Finalizer:   ack.Finalizer,
			HowToRetain: "annotate it " + ack.DeletionPolicyAnnotation + "=retain",
		},
		Wrap:           func(kind loop.Kind[group, iam.Provider]) loop.Kind[group, iam.Provider] { return groupKind{kind, env} },
		BeforeTeardown: groupKind{env: env}.beforeTeardown,
	}
}

// takingOverGroup reports whether ACK has synced the object, and Credkeel has yet to.
func takingOverGroup(g *ack.Group) bool {
	return g.Status.GroupID != "" && slices.Contains(g.Finalizers, ack.Finalizer) && (g.Status.Credkeel == nil || g.Status.TakingOver)
}

// viewGroup leaves out policyRefs, the namespace's deletion policy and the take-over, which each take a request.
func viewGroup(stored client.Object) group {
	original := stored.(*ack.Group)
	view := &iamv1alpha1.Group{ObjectMeta: original.ObjectMeta, Spec: original.Convert(nil)}
	if status := original.Status.Credkeel; status != nil {
		view.Status = *status
	}
	return view
}

func withGroupStatus(stored client.Object, view group) client.Object {
	update := *stored.(*ack.Group)
	status := &update.Status
	// A read-only Group is Ready without having taken anything over, and may yet be made writable.
	status.TakingOver = takingOverGroup(&update) && (!ready(view.SyncStatus()) || view.Spec.Mode == corev1alpha1.ModeObserve)
	status.Credkeel = &view.Status
	// While a take-over lasts, what ACK wrote is its evidence.
	if !status.TakingOver && view.Status.GroupID != "" {
		if status.GroupID != view.Status.GroupID {
			status.GroupID, status.CreateDate = view.Status.GroupID, nil
		}
		status.ACKResourceMetadata = locate(view.Status.ARN, status.ACKResourceMetadata)
	}
	status.Conditions = nil
	if c := meta.FindStatusCondition(view.Status.Conditions, corev1alpha1.ConditionReady); c != nil {
		for _, name := range []string{c.Type, resourceSynced} {
			status.Conditions = append(status.Conditions, ack.Condition{
				Type: name, Status: string(c.Status), Reason: c.Reason, Message: c.Message, LastTransitionTime: &c.LastTransitionTime,
			})
		}
	}
	return &update
}

func locate(arn string, old *ack.ResourceMetadata) *ack.ResourceMetadata {
	location := &ack.ResourceMetadata{ARN: arn}
	if parts := strings.SplitN(arn, ":", 6); len(parts) == 6 {
		location.Partition, location.OwnerAccountID = parts[1], parts[4]
	}
	if old != nil {
		location.Region = old.Region
	}
	return location
}

func (k groupKind) Sync(ctx context.Context, pass *loop.Pass[group]) (loop.Task[iam.Provider], error) {
	original, spec := pass.Stored().(*ack.Group), &pass.Object.Spec
	referenced, err := k.referencedPolicies(ctx, original)
	if err != nil {
		return nil, err
	}
	spec.Policies = original.Convert(referenced).Policies
	if err := checkGroup(spec); err != nil {
		return nil, err
	}
	task, err := k.Kind.Sync(ctx, pass)
	if err != nil || !takingOverGroup(original) {
		return task, err
	}
	spec.Adopt = true
	adopting, err := k.Kind.Sync(ctx, pass)
	return &groupTakeOver{ordinary: task, adopting: adopting, original: original, name: spec.Name, preview: pass.Preview}, err
}

// beforeTeardown settles the deletion policy, which may be the namespace's.
func (k groupKind) beforeTeardown(ctx context.Context, pass *loop.Pass[group]) (takeOver bool, _ error) {
	original, spec := pass.Stored().(*ack.Group), &pass.Object.Spec
	if original.InheritsDeletionPolicy() {
		var namespace corev1.Namespace
		if err := k.env.API.Get(ctx, client.ObjectKey{Name: original.Namespace}, &namespace); err != nil {
			return false, fmt.Errorf("reading the deletion policy of namespace %s: %w", original.Namespace, err)
		}
		spec.DeletionPolicy = original.DeletionPolicy(namespace.Annotations)
	}
	return takingOverGroup(original) && spec.DeletionPolicy == corev1alpha1.DeletionPolicyDelete, nil
}

// referencedPolicies returns the ARNs of a Group's policyRefs. One that is missing fails them
// all, or its policy would be detached.
func (k groupKind) referencedPolicies(ctx context.Context, g *ack.Group) ([]string, error) {
	if len(g.Spec.PolicyRefs) > maxPolicies {
		return nil, invalid("spec.policyRefs has %d entries; keep it to %d", len(g.Spec.PolicyRefs), maxPolicies)
	}
	var arns []string
	for _, ref := range g.Spec.PolicyRefs {
		key := client.ObjectKey{Namespace: cmp.Or(ref.From.Namespace, g.Namespace), Name: ref.From.Name}
		if err := cmp.Or(checkObjectName("spec.policyRefs", key.Name), checkObjectName("spec.policyRefs", key.Namespace)); err != nil {
			return nil, err
		}
		if !k.env.Scope.Contains(key.Namespace) {
			return nil, failure.New(corev1alpha1.ReasonDenied, "Policy %s is outside the namespaces that the operator serves; put its ARN in spec.policies", key)
		}
		policy := &unstructured.Unstructured{}
		policy.SetGroupVersionKind(ack.GroupVersion.WithKind("Policy"))
		if err := k.env.API.Get(ctx, key, policy); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
			return nil, fmt.Errorf("reading Policy %s: %w", key, err)
		}
		arn, _, _ := unstructured.NestedString(policy.Object, "status", "ackResourceMetadata", "arn")
		if arn == "" {
			return nil, failure.New(corev1alpha1.ReasonNotFound, "Policy %s does not exist or has no ARN in its status; have ACK sync it, or put the ARN in spec.policies", key)
		}
		arns = append(arns, arn)
	}
	return arns, nil
}

func checkGroup(spec *iamv1alpha1.GroupSpec) error {
	return cmp.Or(
		rule{"spec.name", iamNameText, 1, 128, iamName}.check(spec.Name),
		rule{"spec.users", iamNameText, 5000, 64, iamName}.check(spec.Users...),
		rule{"spec.inlinePolicies", iamNameText, 64, 128, iamName}.check(slices.Sorted(maps.Keys(spec.InlinePolicies))...),
		pathRule.check(spec.Path),
		policyRule.check(spec.Policies...),
	)
}
