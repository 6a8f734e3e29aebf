package migrate_test

import (
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

// pushed leaves a PushSecret, and the secrets in Vault as External Secrets 2.9.0 marks them.
func (f *fixture) pushed(name, successor, spec string, secrets map[string]map[string]any) relic {
	f.given(`{apiVersion: external-secrets.io/v1alpha1, kind: PushSecret, metadata: {name: ` + name + `, finalizers: [pushsecret.externalsecrets.io/finalizer]},
 spec: {secretStoreRefs: [STORE], deletionPolicy: Delete, ` + spec + `}}`)
	for path, data := range secrets {
		f.write(f.ns+"/metadata/"+path, map[string]any{"custom_metadata": map[string]string{"managed-by": "external-secrets"}})
		f.store(path, data)
	}
	state := func() any {
		state := map[string]any{}
		for path := range secrets {
			stored, err := f.Vault().KVv2(f.ns).Get(f.Context(), path)
			f.Must(err)
			state[path] = []any{stored.Data, stored.VersionMetadata.Version}
		}
		return state
	}
	return newRelic(&secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(f.ns, successor)}, state, f.old(originals.PushSecrets.WithKind("PushSecret"), f.ns, name))
}

func TestPushSecretsAreHandedOver(t *testing.T) {
	f := newFixture(t)
	own := f.withClusterStore()
	f.given(`{apiVersion: v1, kind: Secret, metadata: {name: tls}, stringData: {tls.crt: cert, tls.key: key}}
---
{apiVersion: v1, kind: Secret, metadata: {name: late}, stringData: {tls.crt: cert}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: plain}, spec: {}}`)
	field := func(key, path, property string) string {
		return "{match: {secretKey: " + key + ", remoteRef: {remoteKey: " + path + ", property: " + property + "}}}"
	}
	type secrets = map[string]map[string]any
	source := f.external("admin", "refreshInterval: 0s, dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: plain}}}]", map[string]string{"password": "in use"})
	whole := f.pushed("admin", "admin", "selector: {secret: {name: admin}}, data: [{match: {remoteRef: {remoteKey: admin}}}]", secrets{"admin": {"password": "in use"}})
	two := f.pushed("tls", "tls-private", "selector: {secret: {name: tls}}, data: ["+field("tls.crt", "public", "cert")+", "+field("tls.key", "private", "key")+"]",
		secrets{"public": {"cert": "cert"}, "private": {"key": "key"}})
	shared := f.pushed("shared", "shared-a", "selector: {secret: {name: tls}}, data: ["+field("tls.crt", "a", "cert")+", "+field("tls.crt", "b", "cert")+"]",
		secrets{"a": {"cert": "cert"}, "b": {"cert": "cert", "theirs": "by hand"}})
	early := f.pushed("early", "early", "selector: {secret: {name: late}}, data: ["+field("tls.crt", "early", "cert")+"]", secrets{"early": {"cert": "cert"}})
	drawn := f.pushed("drawn", "drawn", "selector: {generatorRef: {kind: Password, name: plain}}, data: ["+field("password", "drawn", "pw")+"]",
		secrets{"drawn": {"pw": "in use", "theirs": "by hand"}})
	drawn.successor = &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(f.ns, "drawn")}
	f.Operator(harness.Watch(f.ns), harness.InNamespace(own), harness.Controllers("secretdefinition"))

	args := []string{"--kinds=externalsecret,pushsecret", "--operator-namespace", own}
	f.Create(&corev1.Secret{ObjectMeta: harness.Meta(own, "login"), StringData: map[string]string{"token": f.Stack.Vault.Token}})
	f.applyBackends(args)

	t.Log("a converted manifest that writes single fields adopts nothing by itself")
	old, err := f.Kubectl("get", "-n", f.ns, "-o", "yaml", "clustersecretstore.external-secrets.io/"+f.ns, "pushsecret.external-secrets.io/early")
	f.Must(err)
	convert := exec.CommandContext(t.Context(), f.Binary, "migrate", "--operator-namespace", own, "-f", "-")
	convert.Stdin = strings.NewReader(old)
	manifests, err := convert.Output()
	f.Must(err)
	late := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, "late")}
	f.Update(late, func() { late.Annotations[secretsv1alpha1.ExportableAnnotation] = "true" })
	var converted struct{ Items []secretsv1alpha1.SecretPush }
	f.Must(yaml.Unmarshal(manifests, &converted))
	f.Create(&converted.Items[1])
	f.WaitReason(early.successor, corev1alpha1.ReasonConflict)

	f.migrate(2, apply(args...), "4 handed over, 2 left", "remove field theirs", `create Secret "drawn"`)
	f.migrate(2, apply(append(args, "--allow-changes")...), "1 handed over, 1 left", "as SecretPush "+f.ns+"/shared-b", "no flag removes what others wrote")
	for _, r := range []relic{source, whole, two, early, drawn} {
		f.wantHandedOver(r)
	}
	f.equal("the generated Secret", map[string]string{"password": "in use"}, f.data(f.ns, "drawn"))
	f.wantUntouched(shared)
	f.Must(f.Get(shared.successor))
	f.equal("the mode of the push beside the one that was refused", corev1alpha1.ModeObserve, shared.successor.(*secretsv1alpha1.SecretPush).Spec.Mode)

	t.Log("a successor follows its Secret, and deletes as the old one would have")
	tls := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, "tls")}
	f.Update(tls, func() { tls.Data["tls.key"] = []byte("renewed") })
	f.Reconcile(two.successor)
	stored, err := f.Vault().KVv2(f.ns).Get(f.Context(), "private")
	f.Must(err)
	f.equal("the secret in Vault", map[string]any{"key": "renewed"}, stored.Data)
	f.Delete(two.successor)
	f.WaitGone(two.successor)
	if stored, err := f.Vault().KVv2(f.ns).Get(f.Context(), "private"); err == nil && stored.Data != nil {
		t.Errorf("the secret is still in Vault: %v", stored.Data)
	}
}
