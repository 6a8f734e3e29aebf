// Package principal holds what IAMUser and IAMRole have in common: the ownership tag, adoption,
// the path, tags, the permissions boundary, policies and deletion.
//
// Read the files in this order:
//
//   - target.go: the user or role that an object names, and how it is read.
//   - record.go: what Credkeel has done to it, which IAM cannot say.
//   - want.go: what the spec asks for, and what the grants must allow.
//   - plan.go: the steps, in an order that never gives more than one grant allows.
//   - end.go: expiry and revocation.
//   - teardown.go: the deletion.
package principal

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/records"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	// ownerKey is that of the ownership tag, whose value is <cluster>:<digest>.
	ownerKey = ownertag.Prefix + "owner"
	// MaxReadLag is how long after a write a read may still not show it.
	MaxReadLag = 15 * time.Second
)

// Object is an IAMUser or an IAMRole.
type Object interface {
	corev1alpha1.Object
	Principal() (*iamv1alpha1.PrincipalSpec, *iamv1alpha1.PrincipalStatus)
}

// Kind is what the objects of one kind share.
type Kind struct {
	of                   iam.PrincipalKind
	cluster, predecessor string
	records              records.Store[Record]
}

// NewKind returns the Kind of users or of roles. It takes over those of the cluster named takeOverFrom, if any.
func NewKind(env *loop.Env, of iam.PrincipalKind, clusterName, takeOverFrom string) Kind {
	store := records.Store[Record]{Reader: env.API, Writer: env.API, Namespace: env.Scope.OperatorNamespace(), Kind: "iam" + string(of), Key: Record.key}
	return Kind{of: of, cluster: clusterName, predecessor: takeOverFrom, records: store}
}

// Target is the user or role that an object names. A sync and a deletion both start from it.
type Target struct {
	iam.Principal
	Spec    *iamv1alpha1.PrincipalSpec
	Status  *iamv1alpha1.PrincipalStatus
	Owner   ownertag.Owner
	Backend *backend.Binding
	// Pause is the pass's.
	Pause func(context.Context, time.Duration) error

	records   records.Store[Record]
	withholds bool
	lock      func(ctx context.Context, names ...string) error
	announce  func(loop.Thing)

	// Open fills in these. Record is as it was read, and steps change it through Journal.
	IAM     iam.Principals
	Record  Record
	Journal *Journal

	// Read fills in these. IsOperator is set if the Backend logs in as this very principal.
	Have       iam.PrincipalState
	IsOperator bool
	denial     string
}

// TargetOf returns the target of a pass that has a Backend.
func TargetOf[O Object](k Kind, pass *loop.Pass[O]) Target {
	object := pass.Object
	spec, status := object.Principal()
	return Target{
		Principal: iam.Principal{Kind: k.of, Name: NameOf(object)}, Spec: spec, Status: status, Backend: pass.Backend, Pause: pass.Pause,
		Owner:   ownertag.Owner{Cluster: k.cluster, Predecessor: k.predecessor, Namespace: object.GetNamespace(), Name: object.GetName()},
		records: k.records, withholds: pass.Withholds(), lock: pass.Lock, announce: pass.Announce,
	}
}

// NameOf returns an object's name in IAM.
func NameOf(object Object) string {
	spec, _ := object.Principal()
	return cmp.Or(spec.Name, object.GetNamespace()+"."+object.GetName())
}

// NameField is loop.Config.Principal.
func NameField[O Object](object O) *string {
	spec, _ := object.Principal()
	return &spec.Name
}

// Thing is the principal as other objects wait for it, and as a preview claims it.
func (t Target) Thing() loop.Thing {
	if t.Kind == iam.Role {
		return loop.Thing{What: loop.IAMRole, Name: iam.Fold(t.Name)}
	}
	return loop.Thing{What: loop.IAMUser, Name: iam.Fold(t.Name)}
}

// Open takes the lock, if the read calls for it, and reads the record.
func (t *Target) Open(ctx context.Context, provider iam.Provider, read loop.Read) error {
	var able bool
	if t.IAM, able = provider.(iam.Principals); !able {
		return failure.New(corev1alpha1.ReasonInvalidSpec, "%s cannot manage IAM %ss; name another Backend", t.Backend, t.Kind)
	}
	if read.Lock {
		// No group's name holds a space, so this lock is no group's.
		if err := t.lock(ctx, t.Thing().String()); err != nil {
			return err
		}
	}
	system, err := t.Backend.System(ctx)
	if err != nil {
		return err
	}
	t.Journal, err = openJournal(ctx, t.records, Record{System: system, Name: iam.Fold(t.Name), Object: t.Owner.Namespace + "/" + t.Owner.Name})
	if err == nil {
		t.Record = t.Journal.record
	}
	return err
}

// Read reads IAM, after Open. All that a principal holds is read if it is to be adopted.
func (t *Target) Read(ctx context.Context, ref iam.PrincipalRef) error {
	own, err := t.IAM.Self(ctx)
	if err != nil {
		return err
	}
	for _, self := range own {
		t.IsOperator = t.IsOperator || self.Kind == t.Kind && iam.Fold(self.Name) == iam.Fold(t.Name)
	}
	ref.Principal = t.Principal
	defer t.splitDenial()
	if t.Have, err = t.IAM.ObservePrincipal(ctx, ref); err != nil || !t.Spec.Adopt || !t.unowned() || ref.Attachments {
		return err
	}
	t.Have, err = t.IAM.ObservePrincipal(ctx, iam.PrincipalRef{Principal: t.Principal, Keys: t.Kind == iam.User, Attachments: true})
	return err
}

// ownerTags returns the ownership tag, if there is one, as package ownertag spells it.
func (t Target) ownerTags() (tags []string) {
	for key, value := range t.Have.Tags {
		if iam.Fold(key) == ownerKey {
			tags = append(tags, ownertag.Prefix+value)
		}
	}
	return tags
}

// OwnerTag returns the tag that makes the principal this object's.
func (t Target) OwnerTag(adopted bool) map[string]string {
	return map[string]string{ownerKey: strings.TrimPrefix(t.Owner.Tag(adopted), ownertag.Prefix)}
}

// OwnedBy says whose the principal is, and whether that owner adopted it.
func (t Target) OwnedBy() (verdict ownertag.Verdict, adopted bool) {
	return t.Owner.Judge(t.ownerTags())
}

func (t Target) unowned() bool {
	verdict, _ := t.OwnedBy()
	return t.Have.Exists() && verdict == ownertag.Nobody
}

// Policy returns the deletion policy, with its default filled in.
func (t Target) Policy() corev1alpha1.DeletionPolicy {
	if _, adopted := t.OwnedBy(); adopted || t.unowned() {
		return cmp.Or(t.Spec.DeletionPolicy, corev1alpha1.DeletionPolicyRetain)
	}
	return cmp.Or(t.Spec.DeletionPolicy, corev1alpha1.DeletionPolicyDelete)
}

// Step returns the step that makes one change. It is in the audit log even if it is made Quiet.
func (t Target) Step(change iam.PrincipalChange, format string, args ...any) loop.Step {
	do := func(ctx context.Context) error { return t.IAM.ApplyPrincipal(ctx, t.Principal, change) }
	return loop.Step{Text: fmt.Sprintf(format, args...), Do: do, Audited: true}
}

// fromIAM quotes free text that only IAM knows, in a form fit for status.
func (t Target) fromIAM(text string) string {
	if t.withholds {
		return "(withheld)"
	}
	return fmt.Sprintf("%.128q", text)
}

// Lagging returns the error for an answer that contradicts the read before it. IAM's reads trail
// its writes, so the next pass may know better.
func Lagging(err error) error {
	return failure.New(corev1alpha1.ReasonDrifted, "%v; trying again, since IAM's reads may trail its writes", err)
}
