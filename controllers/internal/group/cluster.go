package group

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/iamname"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	// ownerDelay lets a Group take in a burst of Memberships with one read.
	ownerDelay = time.Second
	// forgetMissing is how long it is remembered since when an object has been missing.
	forgetMissing = 24 * time.Hour
)

// shared is what all Groups and Memberships have in common.
type shared struct {
	records *record.Store
	others  others
	sweeper *sweeper
	notes   *notes
	recent  recentWrites
	now     func() time.Time
}

// others is the rest of the cluster's Groups and Memberships, as one of them sees it.
type others interface {
	// pending returns those of the matching users that an object other than self claims in a
	// group, with the right to enforce it, and has not recorded yet.
	pending(ctx context.Context, self record.Object, g *observedGroup, match func(user string) bool) record.Names
	// missingFor returns how long an object has been known not to exist, and whether it is missing at all.
	missingFor(object record.Object) (time.Duration, bool)
	// expired reports whether an object is known to be past its expiresAt.
	expired(object record.Object) bool
	wake(object record.Object, after time.Duration)
	// wakeJoiners wakes the Memberships that name a group.
	wakeJoiners(group string)
}

// wakeOwnerOf has a group's owner recount its members, and remove those that only it may.
func (s *shared) wakeOwnerOf(r record.Record, except record.Object) {
	if owner := r.Owner.Object; owner != except && owner != (record.Object{}) {
		s.others.wake(owner, ownerDelay)
	}
}

// cluster implements others from the operator's caches.
type cluster struct {
	env                       *loop.Env
	wakeGroup, wakeMembership func(client.ObjectKey)

	mu           sync.Mutex
	missingSince map[record.Object]time.Time
	// waking holds the objects for which a delayed wake is under way.
	waking map[record.Object]bool
}

func newCluster(env *loop.Env) *cluster {
	return &cluster{env: env, missingSince: map[record.Object]time.Time{}, waking: map[record.Object]bool{}}
}

func (c *cluster) pending(ctx context.Context, self record.Object, g *observedGroup, match func(user string) bool) record.Names {
	users := record.Names{}
	systems := map[corev1alpha1.BackendPin]string{}
	consider := func(object corev1alpha1.Object, request grant.Groups) {
		claimant := objectOf(object)
		unrecorded := slices.DeleteFunc(slices.Clone(request.Members), func(user string) bool {
			return !match(user) || g.record.Claims[claimant].Has(user)
		})
		if claimant == self || len(unrecorded) == 0 {
			return
		}
		binding := c.enforcing(ctx, object, request)
		// Another namespace's local Backend shares no system with self, and may well hang.
		if binding == nil || binding.Pin.Scope == corev1alpha1.ScopeLocal && claimant.Namespace != self.Namespace {
			return
		}
		if _, asked := systems[binding.Pin]; !asked {
			// A Backend that cannot say where it leads enforces nothing.
			systems[binding.Pin], _ = binding.System(ctx)
		}
		if systems[binding.Pin] == g.record.System {
			maps.Copy(users, record.NamesOf(unrecorded...))
		}
	}

	for _, m := range c.joiners(g.name) {
		consider(m, grant.Groups{Join: m.Spec.Groups, Members: []string{m.Spec.User}})
	}
	if owner := g.record.Owner; owner.Object != self && g.isOwnedBy(owner) {
		var group iamv1alpha1.Group
		if c.env.Scope.Get(keyOf(owner.Object), &group) == nil {
			if want, err := desiredByGroup(&group); err == nil && strings.EqualFold(want.name, g.name) {
				consider(&group, want.request(iam.State{}))
			}
		}
	}
	return users
}

// enforcing returns an object's Backend, or nil unless the object may act on its request.
func (c *cluster) enforcing(ctx context.Context, object corev1alpha1.Object, request grant.Groups) *backend.Binding {
	lifetime := loop.LifetimeOf(object)
	if object.GetDeletionTimestamp() != nil || object.SyncSpec().Mode != corev1alpha1.ModeEnforce || lifetime.Over() {
		return nil
	}
	binding, err := c.env.Backends.Resolve(ctx, backend.RequestFor(corev1alpha1.KindGroup, object))
	if err != nil || binding.Mode() != corev1alpha1.ModeEnforce || binding.Grants.Lasting(lifetime).AllowGroups(request) != nil {
		return nil
	}
	return binding
}

func (c *cluster) expired(object record.Object) bool {
	var m iamv1alpha1.Membership
	return object.Kind == kindMembership && c.env.Scope.Get(keyOf(object), &m) == nil && loop.LifetimeOf(&m).Over()
}

// joiners returns the cached Memberships that name a group. They must not be changed.
func (c *cluster) joiners(group string) []*iamv1alpha1.Membership {
	var found []*iamv1alpha1.Membership
	c.env.Scope.EachUnder(&iamv1alpha1.Membership{}, iam.Fold(group), func(object client.Object) {
		found = append(found, object.(*iamv1alpha1.Membership))
	})
	return found
}

// joinedGroups returns the keys under which joiners finds a Membership.
func joinedGroups(object client.Object) []string {
	return sortedKeys(iamname.ByFold(object.(*iamv1alpha1.Membership).Spec.Groups))
}

// missingFor knows nothing of a namespace that cannot be read, so the claims from there stand.
func (c *cluster) missingFor(object record.Object) (time.Duration, bool) {
	var into client.Object = &iamv1alpha1.Membership{}
	if object.Kind == kindGroup {
		into = &iamv1alpha1.Group{}
	}
	missing := c.env.Scope.Readable(object.Namespace) &&
		apierrors.IsNotFound(c.env.Scope.Get(keyOf(object), into))

	c.mu.Lock()
	defer c.mu.Unlock()
	if !missing {
		delete(c.missingSince, object)
		return 0, false
	}
	if _, known := c.missingSince[object]; !known {
		maps.DeleteFunc(c.missingSince, func(_ record.Object, since time.Time) bool { return time.Since(since) > forgetMissing })
		c.missingSince[object] = time.Now()
	}
	return time.Since(c.missingSince[object]), true
}

func (c *cluster) wake(object record.Object, after time.Duration) {
	wake := c.wakeMembership
	if object.Kind == kindGroup {
		wake = c.wakeGroup
	}
	if after == 0 {
		wake(keyOf(object))
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waking[object] {
		return
	}
	c.waking[object] = true
	time.AfterFunc(after, func() {
		c.mu.Lock()
		delete(c.waking, object)
		c.mu.Unlock()
		wake(keyOf(object))
	})
}

func (c *cluster) wakeJoiners(group string) {
	for _, m := range c.joiners(group) {
		c.wakeMembership(client.ObjectKeyFromObject(m))
	}
}

func keyOf(object record.Object) client.ObjectKey {
	return client.ObjectKey{Namespace: object.Namespace, Name: object.Name}
}
