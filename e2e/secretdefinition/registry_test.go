package secretdefinition

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestRegistryTokens(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"an image pull Secret":     imagePullSecret,
		"replaced before they end": registryTokenReplaced,
		"inputs":                   registryTokenAsInputs,
		"a failed fetch":           registryTokenRefused,
		"in a fanout":              registryTokenFannedOut,
		"beside other keys":        registryTokenInSharedSecret,
		"grants and Backends":      registryTokenGuards,
	})
}

// registry is a shared Backend on an imitation of ECR, which grants nothing but tokens.
type registry struct {
	*issuing
	ecr *strictiam.Registry
}

func (f *fixture) ecr(life time.Duration) *registry {
	name, ecr := harness.Name("aws"), strictiam.Start(f.t).StartRegistry(life)
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.operator.Namespace, name), Spec: corev1alpha1.BackendSpec{
		AWS:    &corev1alpha1.AWS{Region: "eu-west-1", Endpoint: corev1alpha1.URL(ecr.URL), SecretRef: &corev1alpha1.SecretRef{Name: name}},
		Grants: []corev1alpha1.Grant{{Namespaces: []string{f.ns}, Secrets: &corev1alpha1.SecretsGrant{RegistryTokens: true}}},
	}}
	f.Create(&corev1.Secret{
		ObjectMeta: harness.Meta(f.operator.Namespace, name),
		StringData: texts{"AWS_ACCESS_KEY_ID": strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY": strictiam.SecretAccessKey},
	}, backend)
	return &registry{issuing: &issuing{fixture: f, backend: backend, since: time.Now()}, ecr: ecr}
}

// pull logs in as the kubelet would with a Secret, and returns the password.
func (r *registry) pull(secret *corev1.Secret) (string, error) {
	var config struct {
		Auths map[string]struct {
			Username, Password string
			Auth               []byte
		}
	}
	if err := json.Unmarshal(secret.Data[corev1.DockerConfigJsonKey], &config); err != nil || secret.Type != corev1.SecretTypeDockerConfigJson {
		return "", fmt.Errorf("no image pull Secret: type %s, %w", secret.Type, err)
	}
	host := r.ecr.Host(r.backend.Spec.AWS.Region)
	login := config.Auths[host]
	if string(login.Auth) != login.Username+":"+login.Password {
		return "", fmt.Errorf("the Secret has no entry for %s whose auth fits its username and password", host)
	}
	return login.Password, r.ecr.Login(host, login.Username, login.Password)
}

func (r *registry) mustPull(d *definition) string {
	r.t.Helper()
	password, err := r.pull(r.secret(d.Name))
	r.Must(err)
	return password
}

func (r *registry) checkTokens(want int) {
	r.t.Helper()
	if got := r.ecr.Issued(); got != want {
		r.t.Errorf("%d tokens were issued, want %d", got, want)
	}
}

func imagePullSecret(f *fixture) {
	const spec = "registryToken: {type: ECR}"
	r := f.ecr(12 * time.Hour)
	d := r.define(spec)
	f.WaitReady(d)
	first, secret := r.mustPull(d), f.secret(d.Name)
	if s := d.Status; s.ExpiresAt.Sub(s.RenewAt.Time).Round(time.Minute) != 4*time.Hour || len(secret.Data) != 1 || len(d.Finalizers) > 0 {
		f.t.Errorf("want one key, due 4 hours before its end, and no finalizer; got %+v, %q", s, d.Finalizers)
	}
	f.Reconcile(d)
	f.checkUntouched(secret)
	r.checkPreview("plan", d.Name, spec, "")
	r.checkPreview("plan", "new", spec, "issue a registry token from ECR")
	r.checkPreview("validate", "new", spec, "")
	r.checkTokens(1)
	f.checkUnseen(d, first)

	if f.request(d, rotateAt); r.mustPull(d) == first {
		f.t.Error("rotate-at did not replace the token")
	}
	f.Update(r.backend, func() { r.backend.Spec.AWS.Region = "eu-north-1" })
	r.waitPull(d.Name, "")
	r.checkTokens(3)
}

func registryTokenReplaced(f *fixture) {
	const life = 12 * time.Second
	r := f.ecr(life)
	d := r.define("registryToken: {type: ECR}")
	f.WaitReady(d)
	first := r.mustPull(d)
	// Each look at the Secret must find a token that works.
	f.Eventually(func() error {
		if r.mustPull(d) == first {
			return fmt.Errorf("the Secret of %s still has the first token", d.Name)
		}
		return nil
	})
	if got, most := r.ecr.Issued(), 1+int(time.Since(r.since)/(life*2/3)); got > most {
		f.t.Errorf("%d tokens were issued, want at most %d", got, most)
	}
}

func registryTokenAsInputs(f *fixture) {
	r := f.ecr(12 * time.Hour)
	d := r.define("registryToken: {type: ECR}\ntemplate: {data: {url: 'oci://{{ .registry }}'}}")
	f.WaitReady(d)
	data := f.data(d)
	f.Must(r.ecr.Login(data["registry"], data["username"], data["password"]))
	if len(data) != 4 || data["url"] != "oci://"+r.ecr.Host("eu-west-1") || f.secret(d.Name).Type != corev1.SecretTypeOpaque {
		f.t.Errorf("want an Opaque Secret with the three inputs and url, got %d keys and url %q", len(data), data["url"])
	}
	f.Update(d, func() { d.Spec.Template.Data["url"] = "https://{{ .registry }}" })
	f.waitOther(d, "url", data["url"])
	r.checkTokens(1)
	r.checkPreview("validate", "new", "registryToken: {type: ECR}, template: {data: {url: '{{ .proxy_endpoint }}'}}", "proxy_endpoint")

	f.Update(d, func() { d.Spec.Template = nil })
	f.WaitReady(d)
	r.mustPull(d)
}

func registryTokenRefused(f *fixture) {
	r := f.ecr(12 * time.Hour)
	d := r.define("registryToken: {type: ECR}")
	f.WaitReady(d)
	first, secret := r.mustPull(d), f.secret(d.Name)

	r.ecr.Fail(&strictiam.Fault{Status: http.StatusBadRequest, Code: "AccessDeniedException", Message: "User is not authorized to perform: ecr:GetAuthorizationToken on resource: *"})
	f.ask(d, rotateAt)
	f.waitFailure(d, corev1alpha1.ReasonBackendRejected, "ecr:GetAuthorizationToken")
	r.ecr.Fail(&strictiam.Fault{Status: http.StatusInternalServerError, Code: "ServerException"})
	f.ask(d, corev1alpha1.ReconcileAtAnnotation)
	f.waitFailure(d, corev1alpha1.ReasonBackendUnavailable, "HTTP 500")
	f.checkUntouched(secret)

	r.ecr.Fail(nil)
	if f.waitAnswered(d, rotateAt); r.mustPull(d) == first {
		f.t.Error("the token was not replaced once ECR answered again")
	}
}

// fanOut has a SecretFanout keep an image pull Secret in the fixture's namespace.
func (r *registry) fanOut() *secretsv1alpha1.SecretFanout {
	r.t.Helper()
	fan := &secretsv1alpha1.SecretFanout{ObjectMeta: harness.Meta(r.operator.Namespace, harness.Name("pull"))}
	fan.Spec.BackendRef, fan.Spec.Namespaces = &corev1alpha1.BackendRef{Name: r.backend.Name}, []string{r.ns}
	fan.Spec.Secret.RegistryToken = &secretsv1alpha1.RegistryToken{Type: "ECR"}
	r.Create(fan)
	r.WaitReady(fan)
	return fan
}

// waitPull waits until a Secret logs in with another password than old, and returns it.
func (r *registry) waitPull(name, old string) (password string) {
	r.t.Helper()
	r.Eventually(func() (err error) {
		secret := &corev1.Secret{ObjectMeta: harness.Meta(r.ns, name)}
		if err = r.Get(secret); err != nil {
			return err
		}
		if password, err = r.pull(secret); err == nil && password == old {
			err = errors.New("the token is still the same")
		}
		return err
	})
	return password
}

func registryTokenFannedOut(f *fixture) {
	short := f.ecr(9 * time.Second)
	name := short.fanOut().Name
	defer short.waitPull(name, short.waitPull(name, ""))

	r := f.ecr(12 * time.Hour)
	fan := r.fanOut()
	first := r.waitPull(fan.Name, "")
	r.ecr.Fail(&strictiam.Fault{Status: http.StatusInternalServerError, Code: "ServerException"})
	f.Update(fan, func() { fan.Annotations = texts{rotateAt: "now"} })
	f.WaitReason(fan, corev1alpha1.ReasonBackendUnavailable)
	f.Delete(f.secret(fan.Name))
	if r.waitPull(fan.Name, "") != first {
		f.t.Error("a lost copy did not get the last token back")
	}
	r.ecr.Fail(nil)
	r.waitPull(fan.Name, first)
	r.checkTokens(2)
}

func registryTokenInSharedSecret(f *fixture) {
	r, shared := f.ecr(12*time.Hour), &corev1.Secret{ObjectMeta: harness.Meta(f.ns, harness.Name("shared")), StringData: texts{"theirs": "1"}}
	shared.Annotations = texts{secretsv1alpha1.MergeAnnotation: "true"}
	f.Create(shared)
	d := r.define("name: %s\nownership: Keys\nregistryToken: {type: ECR}\ngenerate: {session: {type: Password}}", shared.Name)
	f.WaitReady(d)
	f.Update(shared, func() { shared.Data["theirs"] = []byte("2") })
	f.Reconcile(d)
	data, err := f.Secret(f.ns, shared.Name)
	f.Must(err)
	f.Must(r.ecr.Login(data["registry"], data["username"], data["password"]))
	if data["theirs"] != "2" || data["session"] == "" {
		f.t.Errorf("the other keys are lost: the Secret has %d", len(data))
	}
	r.checkTokens(1)

	f.Delete(d)
	f.waitData(shared.Name, texts{"theirs": "2"})
}

func registryTokenGuards(f *fixture) {
	const spec = "registryToken: {type: ECR}"
	r, all := f.ecr(12*time.Hour), []string{"**"}
	r.grantOnly(corev1alpha1.SecretsGrant{Paths: all, DynamicPaths: all, UnleasedPaths: all, PostPaths: all})
	f.waitFailure(r.define(spec), corev1alpha1.ReasonDenied, "registry token")
	r.checkPreview("validate", "new", spec, "registry token")
	r.checkTokens(0)
	f.waitFailure(f.define(spec), corev1alpha1.ReasonInvalidSpec, "type aws")

	stale := f.ecr(-time.Minute)
	d := stale.define(spec)
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "already expired")
	f.checkAbsent(d.Name)
}
