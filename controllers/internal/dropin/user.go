package dropin

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/status"
	"github.com/credkeel/credkeel/providers/broker"
)

// +kubebuilder:rbac:groups=rabbitmq.com,resources=users,verbs=get;list;watch;patch,roleName=drop-in-user
// +kubebuilder:rbac:groups=rabbitmq.com,resources=users/status,verbs=update,roleName=drop-in-user

type (
	user     = *brokerv1alpha1.User
	userKind struct {
		loop.Kind[user, broker.Provider]
	}
)

var tagRule = rule{"spec.tags", "letters, digits and _.:-", 32, 64, regexp.MustCompile(`^[\w.:-]+$`)}

// User serves the topology operator's kind.
func User() *loop.DropIn[user, broker.Provider] {
	return &loop.DropIn[user, broker.Provider]{
		Storage: loop.Storage[user]{
			New:         func() client.Object { return &rabbitmq.User{} },
			View:        viewUser,
			WithStatus:  withUserStatus,
			Finalizer:   rabbitmq.Finalizer,
			HowToRetain: "remove its finalizer",
		},
		Wrap: func(kind loop.Kind[user, broker.Provider]) loop.Kind[user, broker.Provider] { return userKind{kind} },
		BeforeTeardown: func(_ context.Context, pass *loop.Pass[user]) (takeOver bool, _ error) {
			return pass.Object.Spec.Adopt && pass.Object.Status.Username == "", nil
		},
	}
}

// takingOverUser reports whether the topology operator has synced the object, and Credkeel has yet to.
func takingOverUser(u *rabbitmq.User) bool {
	return u.Status.Username != "" && slices.Contains(u.Finalizers, rabbitmq.Finalizer) && (u.Status.Credkeel == nil || u.Status.TakingOver)
}

func viewUser(stored client.Object) user {
	original := stored.(*rabbitmq.User)
	view := &brokerv1alpha1.User{ObjectMeta: original.ObjectMeta, Spec: original.Convert()}
	if own := original.Status.Credkeel; own != nil {
		view.Status = *own
	}
	// An import gets no copy. The reconciler finds one that is already there.
	view.Spec.Secret = nil
	view.Spec.Adopt = original.Annotations[corev1alpha1.AdoptAnnotation] == "true"
	if takingOverUser(original) {
		view.Spec.Adopt, view.Spec.Username = true, original.Status.Username
	}
	return view
}

func withUserStatus(stored client.Object, view user) client.Object {
	update := *stored.(*rabbitmq.User)
	s := &update.Status
	s.TakingOver = takingOverUser(&update) && !ready(view.SyncStatus())
	s.Credkeel, s.ObservedGeneration = &view.Status, view.Status.ObservedGeneration
	s.Username = cmp.Or(view.Status.Username, s.Username)
	if source := view.Status.Credentials; source != nil {
		s.Credentials = &rabbitmq.SecretRef{Name: source.Name}
	}
	s.Conditions = nil
	for _, c := range view.Status.Conditions {
		s.Conditions = append(s.Conditions, rabbitmq.Condition{
			Type: c.Type, Status: string(c.Status), Reason: c.Reason, Message: c.Message, LastTransitionTime: &c.LastTransitionTime,
		})
	}
	return &update
}

func (k userKind) Sync(ctx context.Context, pass *loop.Pass[user]) (loop.Task[broker.Provider], error) {
	object := pass.Object
	if err := checkUser(&object.Spec); err != nil {
		return nil, err
	}
	target := cmp.Or(object.Spec.RabbitmqClusterReference.Namespace, object.Namespace)
	borrows := target != object.Namespace && pass.Backend.Pin.Scope == corev1alpha1.ScopeLocal
	if borrows && !status.Settled(object, &object.Status.Status) {
		pass.Event(corev1.EventTypeWarning, "NoGrant", fmt.Sprintf(
			"the allowed-namespaces annotation in namespace %s lets this namespace make any user on that broker, administrators too; a shared Backend for the broker would limit that", target))
	}
	return k.Kind.Sync(ctx, pass)
}

func checkUser(spec *brokerv1alpha1.UserSpec) error {
	if reference := spec.RabbitmqClusterReference; (reference.Name == "") == (reference.ConnectionSecret == nil) {
		return invalid("set exactly one of name and connectionSecret in spec.rabbitmqClusterReference")
	}
	if imported := spec.ImportCredentialsSecret; imported != nil {
		if err := checkObjectName("spec.importCredentialsSecret.name", imported.Name); err != nil {
			return err
		}
	}
	for _, tag := range spec.Tags {
		if tag == "protected" || strings.HasPrefix(tag, "credkeel:") {
			return invalid("spec.tags has %.80q; the tag protected and the prefix credkeel: are reserved, so drop it", tag)
		}
	}
	return tagRule.check(spec.Tags...)
}
