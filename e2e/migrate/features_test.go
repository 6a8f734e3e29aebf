package migrate_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestWhatExternalSecretsWroteIsHandedOverUnchanged(t *testing.T) {
	f := newFixture(t)
	var recorded struct {
		Stored map[string]struct {
			Data    map[string]any
			Tags    map[string]string
			Deleted bool
		}
		Given string
		Cases map[string]struct {
			Spec  json.RawMessage
			Wrote map[string]string
		}
	}
	text, err := os.ReadFile(filepath.Join("testdata", "external-secrets-features.yaml"))
	f.Must(err)
	f.Must(yaml.UnmarshalStrict(text, &recorded))

	own := f.withClusterStore()
	for name, stored := range recorded.Stored {
		f.store(name, stored.Data)
		f.write(f.ns+"/metadata/"+name, map[string]any{"custom_metadata": stored.Tags})
		if stored.Deleted {
			f.Must(f.Vault().KVv2(f.ns).Delete(f.Context(), name))
		}
	}
	f.given(recorded.Given)
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "merged"), StringData: map[string]string{"theirs": "kept"}})
	relics := map[string]relic{}
	for name, c := range recorded.Cases {
		relics[name] = f.external(name, string(c.Spec[1:len(c.Spec)-1]), c.Wrote)
	}
	f.Operator(harness.Watch(f.ns), harness.InNamespace(own), harness.Controllers("secretdefinition"))

	args := []string{"--kinds=externalsecret", "--operator-namespace", own}
	f.applyBackends(args)
	f.migrate(0, apply(args...), fmt.Sprint(len(relics), " handed over, 0 left"))
	for _, r := range relics {
		f.wantHandedOver(r)
	}

	t.Log("the successors go on as their specs said")
	f.store("db", map[string]any{"user": "other"})
	f.store("apps/db-billing", map[string]any{"user": "renamed"})
	f.Must(f.Vault().KVv2(f.ns).Delete(f.Context(), "apps/cache"))
	for name, want := range map[string]map[string]string{
		"created-once": {"user": "app"}, "never-refreshed": {"user": "app"}, "immutable": {"user": "app"}, "on-change": {"user": "other"},
		"merged": {"theirs": "kept", "user": "renamed"}, "emptied-with-source": {},
	} {
		f.Reconcile(relics[name].successor)
		f.equal("Secret "+name, want, f.data(f.ns, name))
	}
	f.Must(f.Vault().KVv2(f.ns).Delete(f.Context(), "apps/db-billing"))
	f.Reconcile(relics["deleted-with-source"].successor)
	f.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "deleted-with-source")})

	t.Log("a generated value outlives its Secret, and a new one has the old form")
	encoded, old := relics["password-encoded"].successor, recorded.Cases["password-encoded"].Wrote
	f.Delete(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "password-encoded")})
	f.Reconcile(encoded)
	f.equal("the Secret that was written again", old, f.data(f.ns, "password-encoded"))
	f.Update(encoded, func() { encoded.GetAnnotations()[secretsv1alpha1.RotateAtAnnotation] = "1" })
	f.Reconcile(encoded)
	if drawn := f.data(f.ns, "password-encoded")["a"]; drawn == old["a"] || len(drawn) != len(old["a"]) || !strings.HasSuffix(drawn, "=") {
		t.Errorf("got %q, want another value of the form of %q", drawn, old["a"])
	}
}

func TestAHandOverDrawsNoPassword(t *testing.T) {
	f := newFixture(t)
	own := f.withClusterStore()
	const (
		generator = "{apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: plain}, spec: {}}"
		generated = "dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: plain}}}]"
	)
	f.given(generator)
	hashed := f.external("hashed", generated+`, target: {template: {data: {sum: "{{ .password | sha1sum }}"}}}`,
		map[string]string{"sum": "86f7e437faa5a7fce15d1ddcb9eaeaea377667b8"})
	early := f.external("early", generated, map[string]string{"password": "in use"})
	taken := f.external("taken", generated, map[string]string{"password": "in use"})
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, "taken-generated"), StringData: map[string]string{"password": "another's"}})
	f.Operator(harness.Watch(f.ns), harness.InNamespace(own), harness.Controllers("secretdefinition"))

	t.Log("a manifest that is converted and applied too early says so, and does not get the Secret")
	convert := exec.CommandContext(t.Context(), f.Binary, "migrate", "-f", "-")
	convert.Stdin = strings.NewReader("---\n" + generator + "\n---\n{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: early}, spec: {" + generated + "}}")
	var report strings.Builder
	convert.Stderr = &report
	manifest, err := convert.Output()
	if f.Must(err); !strings.Contains(report.String(), `copies it to Secret "early-generated"`) {
		t.Errorf("the report does not say how the value is kept:\n%s", &report)
	}
	f.Must(f.Apply(string(manifest), "-n", f.ns))
	f.WaitReason(early.successor, corev1alpha1.ReasonConflict)

	args := apply("--kinds=externalsecret", "--operator-namespace", own, "--allow-changes")
	f.migrate(2, args, "1 handed over, 2 left", `does not show the live value of "password"`, `Secret "taken-generated", which is somebody else's`)
	f.wantHandedOver(early)
	f.wantUntouched(hashed)
	f.wantUntouched(taken)

	t.Log("a value that the Secret does not show can be given by hand")
	given := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, "hashed-generated"), StringData: map[string]string{"password": "a"}}
	given.Annotations = map[string]string{corev1alpha1.AdoptAnnotation: "true"}
	f.Create(given)
	f.migrate(2, args, "1 handed over, 1 left")
	f.wantHandedOver(hashed)
}
