// Package principal tests IAMUser and IAMRole through the built binary. No test here reaches AWS:
// moto is the independent check, and strictiam enforces what moto does not.
package principal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	document = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::a+b/100%25 c"}]}`
	readOnly = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	admin    = "arn:aws:iam::aws:policy/AdministratorAccess"

	rotateAt, revokeAt = "credkeel.io/rotate-at", "credkeel.io/revoke-at"
)

// world is a tenant and an operator, whose shared Backend leads to an account of their own.
type world struct {
	*harness.Harness
	t        *testing.T
	iam      *strictiam.Server
	ns, home string
	boundary string
	op       *harness.Operator
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	h := harness.New(t)
	w := &world{Harness: h, t: t, iam: strictiam.Start(t), ns: h.Namespace(), home: h.Namespace()}
	w.boundary = w.iam.AddPolicy("boundary")
	return w
}

// start runs an operator that checks for drift only when told to, so that no timer can stand in for a watch.
func (w *world) start(endpoint string, opts ...harness.Option) {
	w.Must(w.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: %[1]s}
stringData: {AWS_ACCESS_KEY_ID: %[2]q, AWS_SECRET_ACCESS_KEY: %[3]q}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: aws, namespace: %[1]s}
spec:
  defaultFor: [Group]
  qps: 0
  aws:
    region: us-east-1
    endpoint: %[4]q
    secretRef: {name: login}
    oidcProviderARN: arn:aws:iam::111122223333:oidc-provider/oidc.example/id/A
    podIdentityClusterARN: arn:aws:eks:us-east-1:111122223333:cluster/prod
  grants:
  - namespaces: ["*"]
    groups: {names: ["{namespace}.*"], members: ["{namespace}.*"]}
    iamUsers:
      {names: ["{namespace}.*", administrator], paths: [/teams/], tags: {team: ["*"]}, policies: [%[6]q], inlinePolicies: true, permissionsBoundary: %[5]q, accessKeys: true, adopt: true}
    iamRoles:
      {names: ["{namespace}.*"], tags: {team: ["*"]}, policies: [%[6]q], inlinePolicies: true, permissionsBoundary: %[5]q, maxSessionDuration: 2h, adopt: true}
`, w.home, strictiam.AccessKeyID, strictiam.SecretAccessKey, endpoint, w.boundary, readOnly)))
	w.op = w.Operator(harness.Controllers("group"), harness.Watch(w.ns), harness.InNamespace(w.home), harness.Flags("--refresh-interval=1h"), harness.Options(opts...))
}

// run runs a subtest beside the others, on the same operator.
func (w *world) run(name string, test func(w *world)) {
	w.t.Run(name, func(t *testing.T) {
		t.Parallel()
		own := *w
		own.Harness, own.t = w.For(t), t
		test(&own)
	})
}

// decode fills in $NS and $DOCUMENT.
func (w *world) decode(spec string, into any) {
	w.t.Helper()
	w.Must(yaml.UnmarshalStrict([]byte(strings.NewReplacer("$NS", w.ns, "$DOCUMENT", "'"+document+"'").Replace(spec)), into))
}

// user returns an object that has yet to be created, and its default name in IAM.
func (w *world) user(spec string) (*iamv1alpha1.IAMUser, string) {
	w.t.Helper()
	u := &iamv1alpha1.IAMUser{ObjectMeta: harness.Meta(w.ns, harness.Name("u"))}
	w.decode(spec, &u.Spec)
	return u, w.ns + "." + u.Name
}

func (w *world) readyUser(spec string) (*iamv1alpha1.IAMUser, string) {
	w.t.Helper()
	u, name := w.user(spec)
	w.Create(u)
	w.WaitReady(u)
	return u, name
}

func (w *world) respec(u *iamv1alpha1.IAMUser, spec string) {
	w.t.Helper()
	w.Update(u, func() {
		u.Spec = iamv1alpha1.IAMUserSpec{}
		w.decode(spec, &u.Spec)
	})
}

func (w *world) annotate(u *iamv1alpha1.IAMUser, key, value string) {
	w.t.Helper()
	w.Update(u, func() { metav1.SetMetaDataAnnotation(&u.ObjectMeta, key, value) })
}

func (w *world) remove(object client.Object) {
	w.t.Helper()
	w.Delete(object)
	w.WaitGone(object)
}

// refused waits for a reason whose message holds a text.
func (w *world) refused(object client.Object, reason, text string) {
	w.t.Helper()
	w.Eventually(func() error {
		if message := w.WaitReason(object, reason).Message; !strings.Contains(message, text) {
			return fmt.Errorf("message %q lacks %q", message, text)
		}
		return nil
	})
}

func differ(what string, want, got any) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(func(a, b string) bool { return a < b })); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

func (w *world) equal(what string, want, got any) {
	w.t.Helper()
	w.Must(differ(what, want, got))
}

func (w *world) inIAM(name string) strictiam.Principal {
	found, _ := w.iam.User(name)
	return found
}

func (w *world) keysOf(name string) (ids []string) {
	for _, key := range w.inIAM(name).Keys {
		ids = append(ids, key.ID)
	}
	return ids
}

// writes lists the requests for a change to one user or role.
func (w *world) writes(name string) (actions []string) {
	for _, call := range w.iam.Writes() {
		if strings.EqualFold(call.Params.Get("UserName")+call.Params.Get("RoleName"), name) {
			actions = append(actions, call.Action)
		}
	}
	return actions
}

func (w *world) secretOf(u *iamv1alpha1.IAMUser) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: harness.Meta(w.ns, u.Name+"-access-key")}
}

// published returns the key in a user's Secret, and whether IAM takes it.
func (w *world) published(u *iamv1alpha1.IAMUser) strictiam.AccessKey {
	data, _ := w.Secret(w.ns, u.Name+"-access-key") // A Secret that is missing holds no key that works.
	key := strictiam.AccessKey{ID: data["AWS_ACCESS_KEY_ID"], Secret: data["AWS_SECRET_ACCESS_KEY"]}
	key.Active = w.works(key)
	return key
}

func (w *world) works(key strictiam.AccessKey) bool { return w.iam.Accepts(key.ID, key.Secret) }

// replaced waits until the Secret holds a working key other than old, and the user has only that and these others.
func (w *world) replaced(u *iamv1alpha1.IAMUser, old strictiam.AccessKey, others ...string) (key strictiam.AccessKey) {
	w.t.Helper()
	w.Eventually(func() error {
		if key = w.published(u); !key.Active || key.ID == old.ID {
			return fmt.Errorf("the Secret holds %q, which is the old key or does not work", key.ID)
		}
		return differ("keys", append([]string{key.ID}, others...), w.keysOf(w.ns+"."+u.Name))
	})
	return key
}
