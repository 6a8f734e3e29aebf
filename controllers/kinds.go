package controllers

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/dropin"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/group"
	"github.com/credkeel/credkeel/controllers/internal/iamrole"
	"github.com/credkeel/credkeel/controllers/internal/iamuser"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition"
	"github.com/credkeel/credkeel/controllers/internal/secretfanout"
	"github.com/credkeel/credkeel/controllers/internal/secretpush"
	"github.com/credkeel/credkeel/controllers/internal/user"
	"github.com/credkeel/credkeel/controllers/internal/vhost"
)

// Kind describes a kind that is synced through a Backend.
type Kind struct {
	schema.GroupVersionKind
	// Reconciler is the one that runs it, and its name in --controllers and in defaultFor.
	Reconciler corev1alpha1.Kind
	// Original is the kind that takes its place under --drop-in. A kind without one is then off.
	Original schema.GroupVersionKind
	// Optional is set for a kind that its reconciler runs without. It waits for its CRD and its
	// rights, as scope.Optional has it, and Options.Without may name it.
	Optional bool
	// Access returns what an object gives access to, and the workloads that it restarts.
	// The object must be of this kind, and not of Original.
	Access func(client.Object) ([]Right, []corev1alpha1.Workload)

	// setup is nil for a kind that shares state with another, which sets up both.
	setup func(env *loop.Env, o *Options) error
	// needsClusterName is set if the marks of ownership in its backend name the cluster.
	needsClusterName bool
	// startsEarly is set if an object can be reconciled as soon as its own namespace is cached; see scope.StartEarly.
	startsEarly bool
}

// Right is one thing that an object gives to a subject, such as a broker user, an IAM group or a Secret.
type Right = grant.Right

// table lists the kinds in the order of `credkeel plan`: each after those whose work it can count on.
// A User may import the Secret of a SecretDefinition and use the vhost of a Vhost, a Group list the user of an
// IAMUser, and a Membership join the group of a Group.
var table = []Kind{{
	GroupVersionKind: secretsv1alpha1.GroupVersion.WithKind("SecretDefinition"),
	Reconciler:       corev1alpha1.KindSecretDefinition,
	Original:         secretsmanager.GroupVersion.WithKind("SecretDefinition"),
	Access:           secretdefinition.Access,
	startsEarly:      true,
	setup: func(env *loop.Env, o *Options) error {
		return secretdefinition.Setup(env, dropInFor(o, corev1alpha1.KindSecretDefinition, dropin.SecretDefinition()))
	},
}, {
	GroupVersionKind: secretsv1alpha1.GroupVersion.WithKind("SecretFanout"),
	Reconciler:       corev1alpha1.KindSecretDefinition,
	Optional:         true,
	Access:           secretfanout.Access,
	setup:            func(env *loop.Env, _ *Options) error { return secretfanout.Setup(env) },
}, {
	GroupVersionKind: secretsv1alpha1.GroupVersion.WithKind("SecretPush"),
	Reconciler:       corev1alpha1.KindSecretDefinition,
	Optional:         true,
	Access:           secretpush.Access,
	needsClusterName: true,
	setup:            func(env *loop.Env, o *Options) error { return secretpush.Setup(env, o.ClusterName, o.TakeOverFrom) },
}, {
	GroupVersionKind: iamv1alpha1.GroupVersion.WithKind("IAMUser"),
	Reconciler:       corev1alpha1.KindGroup,
	Optional:         true,
	Access:           iamuser.Access,
	needsClusterName: true,
	setup:            func(env *loop.Env, o *Options) error { return iamuser.Setup(env, o.ClusterName, o.TakeOverFrom) },
}, {
	GroupVersionKind: iamv1alpha1.GroupVersion.WithKind("IAMRole"),
	Reconciler:       corev1alpha1.KindGroup,
	Optional:         true,
	Access:           iamrole.Access,
	needsClusterName: true,
	setup:            func(env *loop.Env, o *Options) error { return iamrole.Setup(env, o.ClusterName, o.TakeOverFrom) },
}, {
	GroupVersionKind: iamv1alpha1.GroupVersion.WithKind("Group"),
	Reconciler:       corev1alpha1.KindGroup,
	Original:         ack.GroupVersion.WithKind("Group"),
	Access:           group.Access,
	setup: func(env *loop.Env, o *Options) error {
		return group.Setup(env, dropInFor(o, corev1alpha1.KindGroup, dropin.Group(env)))
	},
}, {
	GroupVersionKind: iamv1alpha1.GroupVersion.WithKind("Membership"),
	Reconciler:       corev1alpha1.KindGroup,
	Access:           group.MembershipAccess,
}, {
	GroupVersionKind: brokerv1alpha1.GroupVersion.WithKind("Vhost"),
	Reconciler:       corev1alpha1.KindUser,
	Optional:         true,
	Access:           vhost.Access,
	needsClusterName: true,
	setup:            func(env *loop.Env, o *Options) error { return vhost.Setup(env, o.ClusterName, o.TakeOverFrom) },
}, {
	GroupVersionKind: brokerv1alpha1.GroupVersion.WithKind("User"),
	Reconciler:       corev1alpha1.KindUser,
	Original:         rabbitmq.GroupVersion.WithKind("User"),
	Access:           user.Access,
	startsEarly:      true,
	needsClusterName: true,
	setup: func(env *loop.Env, o *Options) error {
		return user.Setup(env, o.ClusterName, o.TakeOverFrom, dropInFor(o, corev1alpha1.KindUser, dropin.User()))
	},
}}

// Kinds returns the kinds grouped by reconciler, in the order in which the commands show them.
func Kinds() []Kind {
	order := []corev1alpha1.Kind{corev1alpha1.KindUser, corev1alpha1.KindGroup, corev1alpha1.KindSecretDefinition}
	return slices.SortedStableFunc(slices.Values(table), func(a, b Kind) int {
		return cmp.Compare(slices.Index(order, a.Reconciler), slices.Index(order, b.Reconciler))
	})
}

// NewScheme returns a scheme of Kubernetes' own kinds, Backend, and the kinds with their originals.
func NewScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme,
		corev1alpha1.AddToScheme, brokerv1alpha1.AddToScheme, iamv1alpha1.AddToScheme, secretsv1alpha1.AddToScheme, dropin.AddToScheme)
	return scheme, groups.AddToScheme(scheme)
}

// setup adds the kinds of the reconcilers that are switched on.
func setup(env *loop.Env, options *Options) error {
	for _, kind := range table {
		if slices.Contains(options.Without, kind.Kind) {
			env.Scope.LeaveOut(kind.GroupVersionKind)
		}
		if kind.startsEarly {
			env.Scope.StartEarly(options.Served(kind))
		}
	}
	for _, reconciler := range options.Kinds {
		if !slices.ContainsFunc(table, func(kind Kind) bool { return kind.Reconciler == reconciler }) {
			return fmt.Errorf("there is no reconciler for %q", reconciler)
		}
		for _, kind := range table {
			if kind.Reconciler != reconciler || kind.setup == nil || options.Served(kind).Empty() {
				continue
			}
			if err := kind.setup(env, options); err != nil {
				return err
			}
		}
	}
	return nil
}

// rowOf returns the table's row for an object of a kind or of its original, and else the zero Kind.
func rowOf(object client.Object) Kind {
	if i := slices.IndexFunc(table, func(kind Kind) bool { return kind.Kind == kindOf(object) }); i >= 0 {
		return table[i]
	}
	return Kind{}
}
