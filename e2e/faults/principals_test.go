package faults

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// This file has what is particular to IAMUsers, their access keys, and IAMRoles.

const (
	keyIDField, secretKeyField = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"

	boundary     = "arn:aws:iam::aws:policy/job-function/ViewOnlyAccess"
	oidcProvider = "arn:aws:iam::111122223333:oidc-provider/oidc.example/id/A"
	// lodging is the namespace of the lodger, which is never deleted.
	lodging = "lodging"
)

func principalsGrant() corev1alpha1.PrincipalsGrant {
	all := corev1alpha1.Patterns{"*"}
	return corev1alpha1.PrincipalsGrant{
		Names: all, Tags: map[string]corev1alpha1.Patterns{"*": all}, Policies: corev1alpha1.Patterns{readOnly},
		InlinePolicies: true, PermissionsBoundary: boundary, Adopt: true,
	}
}

// seedPrincipals makes the bystander's user and role, and the lodger with the key that it is to leave alone.
func (w *world) seedPrincipals() {
	w.foreignKeys = map[string]strictiam.AccessKey{}
	for _, name := range []string{bystander, lodging + "." + string(lodger)} {
		w.foreignKeys[name] = w.iam.AddAccessKey(name)
	}
	w.iam.PutRole(strictiam.Principal{Name: bystander})
	w.iam.After(func(call strictiam.Call) *strictiam.Fault {
		if call.Action == "CreateAccessKey" {
			holder, _ := w.iam.User(call.Params.Get("UserName"))
			w.witness.noteKeys(holder.Keys)
		}
		return nil
	})

	adopter := &iamUser{ObjectMeta: harness.Meta(lodging, string(lodger))}
	adopter.Labels = map[string]string{"sort": string(lodger)}
	adopter.Spec.Adopt, adopter.Spec.AccessKey = true, &iamv1alpha1.AccessKey{SecretName: adopter.Name}
	w.Create(&corev1.Namespace{ObjectMeta: harness.Meta("", lodging)})
	w.declare(adopter)
}

func defaultName(o corev1alpha1.Object) string { return o.GetNamespace() + "." + o.GetName() }

func (w *world) drawRights(spec *iamv1alpha1.PrincipalSpec) {
	spec.Policies = some(w, []string{readOnly})
	spec.Tags = map[string]iamv1alpha1.TagValue{w.name("tag"): "set"}
	spec.InlinePolicies = map[string]iamv1alpha1.PolicyDocument{w.name("policy"): listBuckets}
}

func unbound(p *strictiam.Principal) {
	p.Boundary, p.Policies = "", []string{"arn:aws:iam::aws:policy/AdministratorAccess"}
}

func trustElsewhere(p *strictiam.Principal) {
	p.TrustPolicy = strings.ReplaceAll(p.TrustPolicy, "serviceaccount:tenant", "serviceaccount:elsewhere")
}

func keySecret(u *iamUser) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: harness.Meta(u.Namespace, u.Spec.AccessKey.SecretName)}
}

func (w *world) loseKey(u *iamUser) { _ = w.Client.Delete(w.Context(), keySecret(u)) }

func (w *world) deactivateKey(u *iamUser) {
	if secret := keySecret(u); w.Get(secret) == nil {
		w.iam.DeactivateAccessKey(string(secret.Data[keyIDField]))
	}
}

func (w *world) unboundUser(u *iamUser) { w.iam.EditUser(defaultName(u), unbound) }

// keyKills has, for each step of a lifecycle, the writes after which IAM has what no Secret or status tells of.
func keyKills() [][]point {
	return [][]point{
		{harness.Action("CreateRole"), harness.Action("CreateAccessKey")},
		{},
		{harness.Action("CreateAccessKey"), harness.Action("UpdateAccessKey")},
		{harness.Action("DeleteAccessKey")},
	}
}

var subject = regexp.MustCompile(`system:serviceaccount:([^"]+)`)

// holdings lists what a user or a role has, each with its name in front.
func holdings(kind string, p strictiam.Principal) []string {
	facts := slices.Concat([]string{fmt.Sprintf("the boundary %q", p.Boundary)}, p.Policies, slices.Collect(maps.Keys(p.InlinePolicies)))
	for key := range p.Tags {
		facts = append(facts, "the tag "+key)
	}
	for _, key := range p.Keys {
		facts = append(facts, fmt.Sprintf("the key %s (active: %t)", key.ID, key.Active))
	}
	for _, match := range subject.FindAllStringSubmatch(p.TrustPolicy, -1) {
		facts = append(facts, "trust in "+match[1])
	}
	for i, fact := range facts {
		facts[i] = fmt.Sprintf("IAM %s %s with %s", kind, p.Name, fact)
	}
	return facts
}

func declaredPrincipal(o corev1alpha1.Object, spec iamv1alpha1.PrincipalSpec) strictiam.Principal {
	p := strictiam.Principal{
		Name: defaultName(o), Boundary: boundary, Policies: spec.Policies,
		Tags: map[string]string{"credkeel:owner": ""}, InlinePolicies: map[string]string{},
	}
	for key := range spec.Tags {
		p.Tags[key] = ""
	}
	for name := range spec.InlinePolicies {
		p.InlinePolicies[name] = ""
	}
	return p
}

// principalsAsDeclared compares every role, and every user but the groups' members. A user has
// the key in its Secret, any that it came with, and no other.
func (w *world) principalsAsDeclared(secrets map[string]*corev1.Secret) error {
	var failures []error
	want := slices.Concat(
		holdings("user", strictiam.Principal{Name: bystander, Keys: []strictiam.AccessKey{w.foreignKeys[bystander]}}),
		holdings("role", strictiam.Principal{Name: bystander}),
	)
	for _, o := range slices.Concat(w.all(keyedUser), w.all(lodger)) {
		p, data := declaredPrincipal(o, o.(*iamUser).Spec.PrincipalSpec), secrets[secretOf(o)].Data
		p.Keys = []strictiam.AccessKey{{ID: string(data[keyIDField]), Active: true}}
		if foreign, ok := w.foreignKeys[p.Name]; ok {
			p.Keys = append(p.Keys, foreign)
		}
		if !w.iam.Accepts(p.Keys[0].ID, string(data[secretKeyField])) {
			failures = append(failures, fmt.Errorf("IAM refuses the key of %s", p.Name))
		}
		want = append(want, holdings("user", p)...)
	}
	for _, o := range w.all(trustingRole) {
		p := declaredPrincipal(o, o.(*iamRole).Spec.PrincipalSpec)
		for _, account := range o.(*iamRole).Spec.ServiceAccounts {
			p.TrustPolicy += fmt.Sprintf(`"system:serviceaccount:%s:%s"`, o.GetNamespace(), account)
		}
		want = append(want, holdings("role", p)...)
	}

	var got []string
	for _, p := range w.iam.Users() {
		if p.Name == bystander || strings.Contains(p.Name, ".") {
			got = append(got, holdings("user", p)...)
		}
	}
	for _, p := range w.iam.Roles() {
		got = append(got, holdings("role", p)...)
	}
	report := func(verdict string, facts, except []string) {
		for _, fact := range facts {
			if !slices.Contains(except, fact) {
				failures = append(failures, fmt.Errorf("%s: %s", verdict, fact))
			}
		}
	}
	report("lacking", want, got)
	report("undeclared", got, want)
	return errors.Join(failures...)
}

// checkWritesToPrincipals requires that no request left a principal without the boundary, or named a foreign key.
func (w *world) checkWritesToPrincipals() {
	for _, r := range w.toIAM.Requests(harness.Writes) {
		params, err := url.ParseQuery(string(r.Body))
		w.Must(err)
		action := params.Get("Action")
		if (action == "CreateUser" || action == "CreateRole" || strings.HasSuffix(action, "PermissionsBoundary")) && params.Get("PermissionsBoundary") != boundary {
			w.t.Errorf("%s went without the boundary: %s", action, r.Body)
		}
		for holder, key := range w.foreignKeys {
			if params.Get("AccessKeyId") == key.ID {
				w.t.Errorf("%s named the foreign key of %s", action, holder)
			}
		}
	}
}

// noteKeys learns of keys before the operator does, and so also of those that reach no Secret.
func (wit *witness) noteKeys(made []strictiam.AccessKey) {
	for _, key := range made {
		wit.plant(key.Secret)
		wit.mu.Lock()
		wit.accessKeys[key.ID] = key.Secret
		wit.mu.Unlock()
	}
}

// seeKey requires the two halves of one key.
func (wit *witness) seeKey(secret *corev1.Secret) {
	wit.mu.Lock()
	defer wit.mu.Unlock()
	if half, made := wit.accessKeys[string(secret.Data[keyIDField])]; !made || half != string(secret.Data[secretKeyField]) {
		wit.broken = append(wit.broken, fmt.Errorf("Secret %s held no whole access key: %q", secret.Name, secret.Data))
	}
}

func (w *world) wrongsInKeyHistory() []planted {
	ask := func(body string) func() { return w.send(w.toIAM, http.MethodPost, "/", body) }
	return []planted{
		{"a user without the boundary", ask("Action=CreateUser&UserName=a"), says("CreateUser went without the boundary")},
		{"a role with another boundary", ask("Action=CreateRole&RoleName=a&PermissionsBoundary=other"), says("CreateRole went without the boundary")},
		{"a boundary that is taken off", ask("Action=DeleteUserPermissionsBoundary&UserName=a"), says("DeleteUserPermissionsBoundary went without")},
		{"a write to the unowned role", ask("Action=DeleteRole&RoleName=" + bystander), says("bystander's: POST / DeleteRole")},
		{"a write to a foreign key", ask("Action=UpdateAccessKey&AccessKeyId=" + w.foreignKeys[defaultName(w.all(lodger)[0])].ID), says("named the foreign key of lodging")},
		{"half a key in an annotation, and not in the Secret", func() {
			secret := w.secretOf(keyedUser)
			w.Update(secret, func() {
				secret.Annotations["note"] = string(secret.Data[secretKeyField])
				delete(secret.Data, secretKeyField)
			})
			w.await("another key", w.asDeclared)
		}, says("is in the metadata of Secret keyed", `keyed-\S+ held no whole access key`)},
	}
}

func (w *world) wrongsInPrincipals() []planted {
	keyed, role := defaultName(w.all(keyedUser)[0]), defaultName(w.all(trustingRole)[0])
	editRole := func(name string, edit func(*strictiam.Principal)) func() {
		return func() { w.iam.EditRole(name, edit) }
	}
	return []planted{
		{"a key that no Secret holds", func() { w.iam.AddAccessKey(keyed) }, says(`undeclared: IAM user \S+keyed-\d+ with the key`)},
		{"a key that does not work", w.setKey(keyedUser, secretKeyField, "mistyped"), says("IAM refuses the key of " + keyed)},
		{"a foreign key that is deactivated", func() {
			w.iam.DeactivateAccessKey(w.foreignKeys[defaultName(w.all(lodger)[0])].ID)
		}, says(`lacking: IAM user lodging\S+ with the key`)},
		{"an orphaned IAM user", func() { w.iam.AddUsers("left.behind") }, says("undeclared: IAM user left.behind")},
		{"an orphaned role", func() { w.iam.PutRole(strictiam.Principal{Name: "left.behind"}) }, says("undeclared: IAM role left.behind")},
		{"a user that stays unbounded", func() { w.iam.EditUser(keyed, unbound) }, says(`lacking: IAM user \S+ with the boundary`, "AdministratorAccess")},
		{"a role that stays unbounded", editRole(role, unbound), says(`lacking: IAM role \S+ with the boundary`)},
		{"trust in another namespace", editRole(role, trustElsewhere), says("undeclared: .* trust in elsewhere")},
		{"a tag on the unowned role", editRole(bystander, func(p *strictiam.Principal) { p.Tags["taken"] = "" }), says("role bystander with the tag taken")},
	}
}
