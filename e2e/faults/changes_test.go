package faults

import (
	"crypto/rand"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

type (
	user       = brokerv1alpha1.User
	vhost      = brokerv1alpha1.Vhost
	group      = iamv1alpha1.Group
	membership = iamv1alpha1.Membership
	iamUser    = iamv1alpha1.IAMUser
	iamRole    = iamv1alpha1.IAMRole
	definition = secretsv1alpha1.SecretDefinition
	push       = secretsv1alpha1.SecretPush
	fanout     = secretsv1alpha1.SecretFanout
)

const (
	readOnly    = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	listBuckets = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:ListAllMyBuckets","Resource":"*"}]}`
	// rival names the objects that must stay in Conflict, and team the Group that Memberships join.
	rival, team = "rival", "team"
	everyTenant = "tenant-*"
)

// A sort is a kind, or one use of a kind. It is also the label that its objects carry.
//
// A further one needs a case in create, drawName, drawContent, rotate and tamper, a rival in fixtures,
// its list in objectsSettled, a check in asDeclared, and a planted fault for that check.
type sort string

const (
	generatedUser sort = "generated"
	importedUser  sort = "imported"
	ownVhost      sort = "vhost"
	ownGroup      sort = "group"
	seat          sort = "seat"
	storedSecret  sort = "stored"
	leasedSecret  sort = "leased"
	// drawnSecret generates in the cluster, and seededSecret in the store.
	drawnSecret  sort = "drawn"
	seededSecret sort = "seeded"
	pushedSecret sort = "pushed"
	// fannedSecret has a username from the store, and generates its password.
	fannedSecret sort = "fanned"
	keyedUser    sort = "keyed"
	trustingRole sort = "trusting"
	// lodger is not among sorts. It is one adopted IAMUser, whose own key has to share the user with a foreign one.
	lodger sort = "lodger"
)

func sorts() []sort {
	return []sort{generatedUser, importedUser, ownVhost, ownGroup, seat, storedSecret, leasedSecret, drawnSecret, seededSecret, pushedSecret, fannedSecret, keyedUser, trustingRole}
}

func sortOf(object metav1.Object) sort { return sort(object.GetLabels()["sort"]) }

// fixtures last as long as their namespace.
func fixtures(ns string) []corev1alpha1.Object {
	return []corev1alpha1.Object{
		&user{ObjectMeta: harness.Meta(ns, rival), Spec: brokerv1alpha1.UserSpec{Username: bystander}},
		&vhost{ObjectMeta: harness.Meta(ns, rival), Spec: brokerv1alpha1.VhostSpec{Name: bystander}},
		&group{ObjectMeta: harness.Meta(ns, rival), Spec: iamv1alpha1.GroupSpec{Name: bystander, Users: []string{}}},
		&definition{ObjectMeta: harness.Meta(ns, rival), Spec: secretsv1alpha1.SecretDefinitionSpec{Name: bystander, KeysMap: keys(kvNames[0])}},
		&push{ObjectMeta: harness.Meta(ns, rival), Spec: pushSpec(rival, bystander)},
		&iamUser{ObjectMeta: harness.Meta(ns, rival), Spec: iamv1alpha1.IAMUserSpec{PrincipalSpec: iamv1alpha1.PrincipalSpec{Name: bystander}, AccessKey: &iamv1alpha1.AccessKey{}}},
		&iamRole{ObjectMeta: harness.Meta(ns, rival), Spec: iamv1alpha1.IAMRoleSpec{PrincipalSpec: iamv1alpha1.PrincipalSpec{Name: bystander}}},
		&group{ObjectMeta: harness.Meta(ns, team), Spec: iamv1alpha1.GroupSpec{Name: ns + "." + team, Users: []string{}}},
	}
}

func keys(kvName string) map[string]secretsv1alpha1.KeySource {
	source := secretsv1alpha1.Source{Path: "secret/data/" + kvName}
	return map[string]secretsv1alpha1.KeySource{"username": {Source: source, Key: "username"}, "password": {Source: source, Key: "password"}}
}

func loginTemplate() *secretsv1alpha1.Template {
	return &secretsv1alpha1.Template{Data: map[string]string{"uri": "{{ .username }}:{{ .password }}"}}
}

func (w *world) declare(objects ...corev1alpha1.Object) {
	for _, object := range objects {
		w.Create(object)
		w.declared = append(w.declared, object)
	}
}

func (w *world) create(s sort, ns string) corev1alpha1.Object {
	meta := harness.Meta(ns, w.name(string(s)))
	meta.Labels = map[string]string{"sort": string(s), "tenant": ns}
	login := loginTemplate()
	var object corev1alpha1.Object
	switch s {
	case generatedUser:
		object = &user{ObjectMeta: meta, Spec: brokerv1alpha1.UserSpec{Rotation: &brokerv1alpha1.Rotation{Overlap: duration(overlap)}}}
	case importedUser:
		w.Create(&corev1.Secret{ObjectMeta: harness.Meta(ns, meta.Name), StringData: map[string]string{"password": w.plant()}})
		object = &user{ObjectMeta: meta, Spec: brokerv1alpha1.UserSpec{ImportCredentialsSecret: &corev1alpha1.SecretRef{Name: meta.Name}}}
	case ownVhost:
		object = &vhost{ObjectMeta: meta}
	case ownGroup:
		object = &group{ObjectMeta: meta}
	case keyedUser:
		object = &iamUser{ObjectMeta: meta, Spec: iamv1alpha1.IAMUserSpec{Rotation: &iamv1alpha1.KeyRotation{Overlap: duration(overlap)}}}
	case trustingRole:
		object = &iamRole{ObjectMeta: meta}
	case seat:
		w.iam.AddUsers(meta.Name)
		object = &membership{ObjectMeta: meta, Spec: iamv1alpha1.MembershipSpec{User: meta.Name}}
	case storedSecret:
		object = &definition{ObjectMeta: meta, Spec: secretsv1alpha1.SecretDefinitionSpec{Template: login}}
	case leasedSecret:
		object = &definition{ObjectMeta: meta, Spec: secretsv1alpha1.SecretDefinitionSpec{Template: login, Dynamic: &secretsv1alpha1.Dynamic{Path: leasedPath}}}
	case drawnSecret:
		w.witness.allowDraw(meta.Name)
		object = &definition{ObjectMeta: meta, Spec: secretsv1alpha1.SecretDefinitionSpec{Template: login}}
	case seededSecret:
		w.witness.allowDraw(meta.Name)
		seeded := seededKeys(pick(w, []string{bystander, meta.Name}), meta.Name)
		object = &definition{ObjectMeta: meta, Spec: secretsv1alpha1.SecretDefinitionSpec{Template: login, KeysMap: seeded}}
	case pushedSecret:
		w.Create(w.exportable(ns, meta.Name))
		object = &push{ObjectMeta: meta, Spec: pushSpec(meta.Name, meta.Name)}
	case fannedSecret:
		w.witness.allowDraw(meta.Name)
		meta.Namespace = w.home
		object = &fanout{ObjectMeta: meta, Spec: secretsv1alpha1.SecretFanoutSpec{Secret: secretsv1alpha1.FanoutSecret{Template: login}}}
	}
	w.drawName(object)
	w.drawContent(object)
	w.declare(object)
	return object
}

func (w *world) drawName(object corev1alpha1.Object) {
	switch o := object.(type) {
	case *user:
		o.Spec.Username = w.name(o.Name)
	case *group:
		o.Spec.Name = w.name(o.Name)
	case *definition:
		o.Spec.Name = w.name(o.Name)
	case *fanout:
		o.Spec.Secret.Name = w.name(o.Name)
	case *iamUser:
		o.Spec.AccessKey = &iamv1alpha1.AccessKey{SecretName: w.name(o.Name)}
	case *membership, *push, *iamRole, *vhost:
		w.drawContent(o)
	}
}

func (w *world) drawContent(object corev1alpha1.Object) {
	switch o := object.(type) {
	case *user:
		o.Spec.Tags = some(w, []string{"management", "monitoring"})
		o.Spec.Limits = &brokerv1alpha1.Limits{Connections: new(100 + w.random.Int32N(100))}
		o.Spec.Permissions = nil
		for _, vhost := range append(some(w, vhosts[1:]), vhosts[0]) {
			o.Spec.Permissions = append(o.Spec.Permissions, brokerv1alpha1.Permission{VHost: brokerv1alpha1.Name(vhost), Read: w.name("^queue"), Write: ".*"})
		}
	case *vhost:
		w.drawVhost(o)
	case *group:
		o.Spec.Users, o.Spec.Policies = some(w, people), some(w, []string{readOnly})
		o.Spec.InlinePolicies = map[string]iamv1alpha1.PolicyDocument{w.name("policy"): listBuckets}
	case *iamUser:
		w.drawRights(&o.Spec.PrincipalSpec)
	case *iamRole:
		w.drawRights(&o.Spec.PrincipalSpec)
		o.Spec.ServiceAccounts = append(some(w, people), w.name("account"))
	case *membership:
		own := o.Namespace + "." + team
		o.Spec.Groups = pick(w, [][]string{{readers}, {own}, {readers, own}})
	case *definition:
		switch sortOf(o) {
		case storedSecret:
			o.Spec.KeysMap = keys(pick(w, kvNames))
		case drawnSecret:
			o.Spec.Generate = map[string]secretsv1alpha1.Generator{"username": password(8), "password": password(32 + w.random.Int32N(32))}
		case seededSecret:
			o.Spec.KeysMap["password"].Generate.Length = 32 + w.random.Int32N(32)
		default:
		}
	case *push:
		o.Spec.Fields = map[string]string{w.name("field"): "password"}
	case *fanout:
		o.Spec.Namespaces = pick(w, []corev1alpha1.Patterns{{everyTenant}, {o.Labels["tenant"]}})
		o.Spec.Secret.KeysMap = map[string]secretsv1alpha1.KeySource{"username": keys(pick(w, kvNames))["username"]}
		o.Spec.Secret.Generate = map[string]secretsv1alpha1.Generator{"password": password(32 + w.random.Int32N(32))}
	}
}

// patch has no resource version to conflict on, so a seed draws the same changes on every run.
func (w *world) patch(object corev1alpha1.Object, change func(corev1alpha1.Object)) {
	before := object.DeepCopyObject().(client.Object)
	change(object)
	w.Must(w.Client.Patch(w.Context(), object.DeepCopyObject().(client.Object), client.MergeFrom(before)))
}

func (w *world) edit(object corev1alpha1.Object)   { w.patch(object, w.drawContent) }
func (w *world) rename(object corev1alpha1.Object) { w.patch(object, w.drawName) }

// rotate replaces an object's credentials, or edits one that has none to replace.
func (w *world) rotate(object corev1alpha1.Object) {
	switch sortOf(object) {
	case drawnSecret, fannedSecret:
		w.witness.allowDraw(object.GetName())
		fallthrough
	case generatedUser, keyedUser:
		w.patch(object, func(o corev1alpha1.Object) {
			o.SetAnnotations(map[string]string{brokerv1alpha1.RotateAtAnnotation: w.name("request")})
		})
	case importedUser, pushedSecret:
		secret := &corev1.Secret{ObjectMeta: harness.Meta(object.GetNamespace(), object.GetName())}
		w.Update(secret, func() { secret.Data["password"] = []byte(w.plant()) })
	case storedSecret:
		w.store(kvNameOf(object.(*definition)))
	default:
		w.edit(object)
	}
}

func (w *world) remove(object corev1alpha1.Object) {
	if mustCleanUp(object) {
		w.dodgeCleanUp(object)
	}
	w.undeclare(object)
}

func (w *world) undeclare(object corev1alpha1.Object) {
	w.Must(client.IgnoreNotFound(w.Client.Delete(w.Context(), object)))
	w.declared = slices.DeleteFunc(w.declared, func(o corev1alpha1.Object) bool { return o == object })
}

// tamper undoes some of the operator's work behind its back. What is not there yet, or cannot
// be reached, is spared.
func (w *world) tamper(object corev1alpha1.Object) {
	switch o := object.(type) {
	case *user:
		_ = closed(w.Broker().ClearPermissionsIn(vhosts[0], o.Spec.Username))
	case *vhost:
		_ = closed(w.Broker().DeleteVhostLimits(defaultName(o), []string{"max-connections"}))
	case *group:
		w.iam.EditGroup(o.Spec.Name, func(g *strictiam.Group) { g.Members = []string{"intruder"} })
	case *definition:
		_ = w.Client.Delete(w.Context(), &corev1.Secret{ObjectMeta: harness.Meta(o.Namespace, o.Spec.Name)})
	case *iamUser:
		pick(w, []func(*iamUser){w.loseKey, w.deactivateKey, w.unboundUser})(o)
	case *iamRole:
		w.iam.EditRole(defaultName(o), pick(w, []func(*strictiam.Principal){unbound, trustElsewhere}))
	case *push:
		w.overwrite(o)
	case *fanout:
		_ = w.Client.Delete(w.Context(), &corev1.Secret{ObjectMeta: harness.Meta(o.Labels["tenant"], o.Spec.Secret.Name)})
	}
}

// store writes a username and a password that show, by their stamp, that they belong together.
func (w *world) store(kvName string) {
	if !w.sealed {
		w.stored[kvName] = w.plant()
		w.PutKV(kvName, map[string]any{"username": w.stored[kvName] + "-u", "password": w.stored[kvName] + "-p"})
	}
}

func (w *world) plant() string {
	value := "planted-" + rand.Text()
	w.witness.plant(value)
	return value
}

func (w *world) all(s sort) []corev1alpha1.Object {
	return slices.DeleteFunc(slices.Clone(w.declared), func(o corev1alpha1.Object) bool { return sortOf(o) != s })
}

// churn makes one change to an object of each sort, and neither removes the last nor adds a fifth.
func (w *world) churn() {
	w.loseKey(w.all(lodger)[0].(*iamUser))
	for _, s := range sorts() {
		objects := w.all(s)
		switch n := w.random.IntN(6); {
		case len(objects) == 0, n == 0 && len(objects) < 4:
			w.create(s, pick(w, w.tenants))
		case n == 1 && len(objects) > 1:
			w.remove(pick(w, objects))
		default:
			pick(w, []func(corev1alpha1.Object){w.edit, w.rename, w.rotate, w.tamper})(pick(w, objects))
		}
	}
}
