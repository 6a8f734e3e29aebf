package faults

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// asDeclared returns nil if every system holds what the test has declared, and nothing else.
func (w *world) asDeclared() error {
	if err := w.objectsSettled(); err != nil {
		return err
	}
	var list corev1.SecretList
	if err := w.Client.List(w.Context(), &list); err != nil {
		return err
	}
	secrets := byName(list)
	if err := w.secretsAsDeclared(secrets); err != nil {
		return err
	}
	return errors.Join(w.brokerAsDeclared(secrets), w.vhostsAsDeclared(), w.iamAsDeclared(), w.leasesAsDeclared(secrets), w.recordsAsDeclared(),
		w.pushesAsDeclared(secrets), w.seedsAsDeclared(secrets), w.principalsAsDeclared(secrets))
}

func byName(list corev1.SecretList) map[string]*corev1.Secret {
	secrets := map[string]*corev1.Secret{}
	for i, secret := range list.Items {
		secrets[secret.Namespace+"/"+secret.Name] = &list.Items[i]
	}
	return secrets
}

func differ(what string, want, got any) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(func(a, b string) bool { return a < b })); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

func describe(o client.Object) string {
	return fmt.Sprintf("%T %s/%s", o, o.GetNamespace(), o.GetName())
}

// objectsSettled requires the declared objects to be Ready, and the deleted ones and their
// namespaces to be gone.
func (w *world) objectsSettled() error {
	want, got := map[string]string{}, map[string]string{}
	for _, o := range w.declared {
		want[describe(o)] = corev1alpha1.ReasonSynced
		if o.GetName() == rival {
			want[describe(o)] = corev1alpha1.ReasonConflict
		}
	}
	for _, list := range []client.ObjectList{
		&brokerv1alpha1.UserList{}, &brokerv1alpha1.VhostList{}, &iamv1alpha1.GroupList{}, &iamv1alpha1.MembershipList{}, &secretsv1alpha1.SecretDefinitionList{},
		&secretsv1alpha1.SecretPushList{}, &secretsv1alpha1.SecretFanoutList{}, &iamv1alpha1.IAMUserList{}, &iamv1alpha1.IAMRoleList{}, &corev1.NamespaceList{},
	} {
		if err := w.Client.List(w.Context(), list); err != nil {
			return err
		}
		w.Must(meta.EachListItem(list, func(item runtime.Object) error {
			if o, ok := item.(corev1alpha1.Object); ok {
				got[describe(o)] = verdict(o, want[describe(o)])
			} else if ns := item.(*corev1.Namespace); ns.DeletionTimestamp != nil {
				got[describe(ns)] = "terminating"
			}
			return nil
		}))
	}
	return differ("objects", want, got)
}

// verdict is want if the object has come to rest with that reason, and otherwise says what it is doing.
func verdict(o corev1alpha1.Object, want string) string {
	ready := meta.FindStatusCondition(o.SyncStatus().Conditions, corev1alpha1.ConditionReady)
	switch {
	case ready == nil:
		return "no status"
	case ready.Reason != want:
		return ready.Reason + ": " + ready.Message
	case o.SyncStatus().ObservedGeneration != o.GetGeneration():
		return "behind its spec"
	}
	if request := o.GetAnnotations()[brokerv1alpha1.RotateAtAnnotation]; request != "" && !rotated(o, request) {
		return "rotating for " + request
	}
	return want
}

// rotated reports whether status says that a request has been carried out to its end.
func rotated(object corev1alpha1.Object, request string) bool {
	switch o := object.(type) {
	case *user:
		return o.Status.Rotation.Request == request && o.Status.Rotation.PreviousUsername == ""
	case *iamUser:
		return o.Status.Rotation.Request == request && o.Status.Rotation.PreviousAccessKeyID == ""
	case *definition:
		return o.Status.Rotation != nil && o.Status.Rotation.Request == request
	case *fanout:
		return o.Status.Rotation != nil && o.Status.Rotation.Request == request
	default:
		return false
	}
}

func kvNameOf(d *definition) string { return path.Base(d.Spec.KeysMap["password"].Path) }

// secretOf is the namespace and name of the Secret that holds an object's credentials, if it has any.
func secretOf(object corev1alpha1.Object) string {
	switch prefix := object.GetNamespace() + "/"; sortOf(object) {
	case generatedUser:
		return prefix + object.GetName() + "-user-credentials"
	case keyedUser, lodger:
		return prefix + object.(*iamUser).Spec.AccessKey.SecretName
	case importedUser, pushedSecret:
		return prefix + object.GetName()
	case fannedSecret:
		return prefix + object.GetName() + "-original"
	case storedSecret, leasedSecret, drawnSecret, seededSecret:
		return prefix + object.(*definition).Spec.Name
	default:
		return ""
	}
}

func (w *world) secretsAsDeclared(secrets map[string]*corev1.Secret) error {
	want, got := map[string]string{w.home + "/" + rival + "-original": "present"}, map[string]string{}
	valueOf := func(secret, key string) string {
		if secrets[secret] == nil {
			return "missing"
		}
		return string(secrets[secret].Data[key])
	}
	expect := func(secret, key, value string) {
		if want[secret] = value; secrets[secret] != nil {
			got[secret] = valueOf(secret, key)
		}
	}
	for key, secret := range secrets {
		if secret.Annotations[corev1alpha1.OwnerAnnotation] != "" {
			got[key] = "present"
		}
	}
	for _, ns := range w.tenants {
		if secret := secrets[ns+"/"+bystander]; secret == nil || secret.ResourceVersion != w.unowned[ns] {
			w.t.Fatalf("the bystander's Secret in %s was touched: %v", ns, secret)
		}
	}
	for _, o := range w.declared {
		switch key := secretOf(o); sortOf(o) {
		case generatedUser, leasedSecret, keyedUser, lodger:
			want[key] = "present"
		case storedSecret:
			expect(key, "password", w.stored[kvNameOf(o.(*definition))]+"-p")
		case seededSecret:
			want[key], want[keeperOf(o)] = "present", "present"
		case drawnSecret:
			want[keeperOf(o)] = "present"
			expect(key, "password", valueOf(keeperOf(o), "password"))
		case fannedSecret:
			want[keeperOf(o)] = "present"
			username := w.stored[path.Base(o.(*fanout).Spec.Secret.KeysMap["username"].Path)] + "-u"
			for _, secret := range append(w.copiesOf(o.(*fanout)), key) {
				expect(secret, "uri", username+":"+valueOf(keeperOf(o), "password"))
			}
		}
	}
	return differ("Secrets", want, got)
}

// brokerAsDeclared compares every broker user, each as a list of facts, and logs in as each User.
func (w *world) brokerAsDeclared(secrets map[string]*corev1.Secret) error {
	admin := w.Broker()
	users, noUsers := admin.ListUsers()
	permissions, noPermissions := admin.ListPermissions()
	limits, noLimits := admin.GetAllUserLimits()
	failures := []error{noUsers, noPermissions, noLimits}

	want, got := map[string][]string{bystander: {"tag management"}}, map[string][]string{}
	for _, u := range users {
		got[u.Name] = nil
		for _, tag := range u.Tags {
			tag, _, _ = strings.Cut(tag, ":")
			got[u.Name] = append(got[u.Name], "tag "+tag)
		}
	}
	for _, p := range permissions {
		got[p.User] = append(got[p.User], fmt.Sprintf("in %s %q %q %q", p.Vhost, p.Configure, p.Write, p.Read))
	}
	for _, l := range limits {
		for name, value := range l.Value {
			got[l.User] = append(got[l.User], fmt.Sprint(name, " ", value))
		}
	}
	delete(got, w.Stack.RabbitMQ.Username)

	for _, o := range slices.Concat(w.all(generatedUser), w.all(importedUser)) {
		spec, login := o.(*user).Spec, secrets[secretOf(o)].Data
		name := spec.Username
		if string(login["username"]) == name+"~alt" {
			name += "~alt"
		} else if given := login["username"]; given != nil {
			failures = append(failures, differ("the username of "+describe(o), name, string(given)))
		}
		want[name] = []string{"tag credkeel", fmt.Sprint("max-connections ", *spec.Limits.Connections)}
		for _, tag := range spec.Tags {
			want[name] = append(want[name], "tag "+tag)
		}
		for _, p := range spec.Permissions {
			want[name] = append(want[name], fmt.Sprintf("in %s %q %q %q", p.VHost, p.Configure, p.Write, p.Read))
		}
		if err := w.Login(name, string(login["password"]), vhosts[0]); err != nil {
			failures = append(failures, fmt.Errorf("logging in as %s: %w", name, err))
		}
	}
	return errors.Join(append(failures, differ("broker users", want, got))...)
}

func (w *world) iamAsDeclared() error {
	facts := func(g strictiam.Group) []string {
		return slices.Concat(g.Members, g.Policies, slices.Collect(maps.Keys(g.InlinePolicies)))
	}
	want, got := map[string][]string{}, map[string][]string{}
	for _, g := range w.iam.Groups() {
		got[g.Name] = facts(g)
	}
	for name, seeded := range w.unownedGroups {
		if g, _ := w.iam.Group(name); g.ID != seeded.ID || !slices.Contains(g.Members, bystander) {
			w.t.Fatalf("the unowned group %s was touched: %+v", name, g)
		}
		want[name] = facts(seeded)
	}
	for _, o := range w.declared {
		if g, ok := o.(*group); ok && g.Name != rival {
			want[g.Spec.Name] = slices.Concat(g.Spec.Users, g.Spec.Policies, slices.Collect(maps.Keys(g.Spec.InlinePolicies)))
		}
	}
	for _, o := range w.all(seat) {
		for _, name := range o.(*membership).Spec.Groups {
			want[name] = append(want[name], o.(*membership).Spec.User)
		}
	}
	return differ("IAM groups", want, got)
}

// leasesAsDeclared requires leased credentials to log in, and those that a deleted definition
// ever had to be revoked.
func (w *world) leasesAsDeclared(secrets map[string]*corev1.Secret) error {
	var failures []error
	declared := map[string]bool{}
	for _, o := range w.all(leasedSecret) {
		declared["SecretDefinition/"+o.GetName()] = true
		login := secrets[secretOf(o)].Data
		if conn, err := w.leasing.Dial(string(login["username"]), string(login["password"]), "/"); err != nil {
			failures = append(failures, fmt.Errorf("logging in for %s: %w", describe(o), err))
		} else {
			_ = conn.Close()
		}
	}
	admin, err := w.leasing.Client()
	w.Must(err)
	users, err := admin.ListUsers()
	for _, u := range users {
		if owner := w.witness.holderOf(u.Name); owner != "" && !declared[owner] {
			failures = append(failures, fmt.Errorf("%s is gone, and its leased user %s is not", owner, u.Name))
		}
	}
	return errors.Join(append(failures, err)...)
}

// recordsAsDeclared requires one record for each IAM group in use, each IAMUser and IAMRole, and each leased definition.
func (w *world) recordsAsDeclared() error {
	var records corev1.ConfigMapList
	if err := w.Client.List(w.Context(), &records, client.InNamespace(w.home), client.HasLabels{"credkeel.io/record"}); err != nil {
		return err
	}
	isAccess := func(record corev1.ConfigMap) bool { return record.Labels["credkeel.io/record"] == "access" }
	access := w.accessOnRecord(slices.DeleteFunc(slices.Clone(records.Items), func(record corev1.ConfigMap) bool { return !isAccess(record) }))
	records.Items = slices.DeleteFunc(records.Items, isAccess)
	want := len(w.tenants) + len(w.all(ownGroup)) + len(w.all(leasedSecret)) + len(w.all(keyedUser)) + len(w.all(lodger)) + len(w.all(trustingRole))
	if slices.ContainsFunc(w.all(seat), func(o corev1alpha1.Object) bool { return slices.Contains(o.(*membership).Spec.Groups, readers) }) {
		want++
	}
	if len(records.Items) == want {
		return access
	}
	var contents []string
	for _, record := range records.Items {
		contents = append(contents, fmt.Sprint(record.Name, record.Data))
	}
	return errors.Join(access, fmt.Errorf("want %d records, got %d:\n%s", want, len(contents), strings.Join(contents, "\n")))
}
