package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// This file has what is particular to access that ends.

// strictTenant starts the name of every second tenant, whose grant has mustCleanUp.
const strictTenant = "tenant-strict"

func accessSorts() []sort {
	return []sort{generatedUser, importedUser, seat, storedSecret, leasedSecret, drawnSecret, keyedUser, trustingRole}
}

func mustCleanUp(o corev1alpha1.Object) bool {
	return strings.HasPrefix(o.GetNamespace(), strictTenant) && slices.Contains([]sort{generatedUser, importedUser, ownGroup, seat, keyedUser, trustingRole}, sortOf(o))
}

// dodgeCleanUp does what a tenant can to keep the access of an object that it is about to delete.
func (w *world) dodgeCleanUp(object corev1alpha1.Object) {
	patch := func(text string) {
		w.Must(client.IgnoreNotFound(w.Client.Patch(w.Context(), object.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, []byte(text)))))
	}
	switch w.random.IntN(3) {
	case 0:
		patch(`{"spec": {"mode": "Suspend"}}`)
	case 1:
		w.Delete(object)
		patch(`{"metadata": {"finalizers": null}}`)
	}
}

// expireAccess lets an object of each sort expire, and gives its access back.
func (w *world) expireAccess() {
	objects := w.newcomers()
	setDate := func(date *metav1.Time) {
		value, err := json.Marshal(date)
		w.Must(err)
		for _, o := range objects {
			w.Must(w.Client.Patch(w.Context(), o.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"expiresAt": %s}}`, value))))
		}
	}
	w.endAmidKills(objects, corev1alpha1.ReasonExpired, func() { setDate(&metav1.Time{Time: time.Now().Add(time.Second)}) }, func() { setDate(nil) })
}

// offboardTenant withdraws the newest tenant's grants on Backends that revoke, and restores them.
func (w *world) offboardTenant() {
	objects := w.newcomers()
	editBackends := func(edit func(*corev1alpha1.BackendSpec)) {
		for _, name := range []string{"vault", "broker", "iam"} {
			backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.home, name)}
			w.Update(backend, func() { edit(&backend.Spec) })
		}
	}
	// A definition that only generates has no Backend.
	bound := slices.DeleteFunc(slices.Clone(objects), func(o corev1alpha1.Object) bool { return sortOf(o) == drawnSecret })
	w.endAmidKills(bound, corev1alpha1.ReasonRevoked, func() {
		editBackends(func(spec *corev1alpha1.BackendSpec) {
			spec.OnDenied = &corev1alpha1.OnDenied{Action: corev1alpha1.DeniedRevoke, After: duration(time.Second)}
			spec.Grants = grantsFor(append(slices.Clone(w.tenants[:len(w.tenants)-1]), lodging)...)
		})
	}, func() {
		editBackends(func(spec *corev1alpha1.BackendSpec) { spec.OnDenied, spec.Grants = nil, grantsFor("*") })
	})
	w.remove(objects[slices.IndexFunc(objects, func(o corev1alpha1.Object) bool { return sortOf(o) == drawnSecret })])
}

// newcomers returns a new object of each sort that has access, in the newest tenant.
func (w *world) newcomers() (objects []corev1alpha1.Object) {
	for _, s := range accessSorts() {
		objects = append(objects, w.create(s, w.tenants[len(w.tenants)-1]))
	}
	w.awaitReason(corev1alpha1.ReasonSynced, objects...)
	return objects
}

// endAmidKills kills the operator once while access ends and once while it returns, and then deletes the objects.
func (w *world) endAmidKills(objects []corev1alpha1.Object, reason string, end, giveBack func()) {
	var secrets corev1.SecretList
	w.Must(w.Client.List(w.Context(), &secrets))
	for _, step := range []struct {
		do     func()
		reason string
		check  func() error
	}{
		{end, reason, func() error { return w.haveNoAccess(objects, byName(secrets)) }},
		{giveBack, corev1alpha1.ReasonSynced, w.asDeclared},
	} {
		var left atomic.Int64
		left.Store(1 + w.random.Int64N(12))
		undo := w.killWhen(func(harness.Request) bool { return left.Add(-1) == 0 })
		step.do()
		w.awaitReason(step.reason, objects...)
		undo()
		w.await("the backends to agree that the objects are "+step.reason, step.check)
	}
	for _, object := range objects {
		w.remove(object)
	}
}

// haveNoAccess tries the credentials that some objects had.
func (w *world) haveNoAccess(objects []corev1alpha1.Object, had map[string]*corev1.Secret) error {
	var failures []error
	for _, o := range objects {
		var has bool
		switch sortOf(o) {
		case generatedUser, importedUser:
			has = w.Login(o.(*user).Spec.Username, string(had[secretOf(o)].Data["password"]), vhosts[0]) == nil
		case seat:
			has = slices.ContainsFunc(w.iam.Groups(), func(g strictiam.Group) bool { return slices.Contains(g.Members, o.GetName()) })
		case keyedUser:
			holder, _ := w.iam.User(defaultName(o))
			has = slices.ContainsFunc(holder.Keys, func(key strictiam.AccessKey) bool { return key.Active })
		case trustingRole:
			role, _ := w.iam.Role(defaultName(o))
			has = subject.MatchString(role.TrustPolicy)
		default:
			has = w.Get(had[secretOf(o)].DeepCopy()) == nil
		}
		if has {
			failures = append(failures, fmt.Errorf("%s still has access", describe(o)))
		}
	}
	return errors.Join(failures...)
}

// accessOnRecord requires a record for each object under mustCleanUp, and none for an object that is gone or is under no rule.
func (w *world) accessOnRecord(records []corev1.ConfigMap) error {
	var want, got []string
	for _, o := range w.declared {
		if mustCleanUp(o) {
			want = append(want, o.GetNamespace()+"/"+o.GetName())
		}
	}
	for _, configMap := range records {
		var record struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		}
		w.Must(json.Unmarshal([]byte(configMap.Data["record.json"]), &record))
		// A rival is granted, so it may be on record though it gets nothing.
		if fixture := record.Name == rival || record.Name == team; !fixture || !slices.Contains(w.tenants, record.Namespace) {
			got = append(got, record.Namespace+"/"+record.Name)
		}
	}
	return differ("records of access", want, got)
}
