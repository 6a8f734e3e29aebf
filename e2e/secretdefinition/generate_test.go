package secretdefinition

import (
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

const (
	drawPassword = "generate: {password: {type: Password}}\n"
	drawnFor     = "credkeel.io/drawn-for"
)

func TestGenerate(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"the sample":          generatedSample,
		"through edits":       generatedThroughEdits,
		"drawn again":         generatedAgain,
		"restored":            generatedAndRestored,
		"deletion":            generatedAndDeleted,
		"Observe":             generatedInObserve,
		"names":               generatedNames,
		"with a certificate":  generatedWithCertificate,
		"exportable":          declaredExportable,
		"a Backend that went": generatedOutlivesBackend,
	})
}

func keeperOf(d *definition) string { return secretsv1alpha1.GeneratedSecretName(d.Name) }

// drawn defines a generated password with any further spec, and returns the Secret's data.
func (f *fixture) drawn(more string) (*definition, texts) {
	f.t.Helper()
	d := f.define("%s", drawPassword+more)
	f.WaitReady(d)
	return d, f.data(d)
}

func generatedSample(f *fixture) {
	_, err := f.Kubectl("apply", "--namespace="+f.ns, "--filename=config/samples/secretdefinition-generate.yaml")
	f.Must(err)
	d := &definition{ObjectMeta: harness.Meta(f.ns, "app")}
	f.WaitReady(d)
	data := f.data(d)
	for key, pattern := range (texts{"session": `^[A-Za-z0-9]{48}$`, "instance": `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`}) {
		if !regexp.MustCompile(pattern).MatchString(data[key]) {
			f.t.Errorf("%s is %q", key, data[key])
		}
	}
	signer, err := ssh.ParsePrivateKey([]byte(data["deploy"]))
	f.Must(err)
	if public := string(ssh.MarshalAuthorizedKey(signer.PublicKey())); data["deploy.pub"] != public || !strings.HasPrefix(public, "ssh-ed25519 ") {
		f.t.Errorf("the public key is %q, want %q", data["deploy.pub"], public)
	}
	f.waitData("app-generated", data)
	if d.Status.Backend != nil {
		f.t.Errorf("it has the Backend %v", d.Status.Backend)
	}
	f.NoLeak(f.operator, d, data["session"], data["instance"])
}

func generatedThroughEdits(f *fixture) {
	d, first := f.drawn("")
	keeper, secret := f.secret(keeperOf(d)), f.secret(d.Name)
	f.Reconcile(d)
	f.checkUntouched(secret)
	f.Delete(secret)
	f.waitData(d.Name, first)

	generators, renamed := d.Spec.Generate, harness.Name("renamed")
	f.Update(d, func() {
		d.Spec.Generate = map[string]secretsv1alpha1.Generator{"password": {Type: secretsv1alpha1.GeneratorUUID}}
		d.Spec.Template = &secretsv1alpha1.Template{IncludeInputs: new(false), Data: texts{"url": "//{{ .password }}"}}
	})
	f.waitData(d.Name, texts{"url": "//" + first["password"]})
	f.Update(d, func() { d.Spec.Name, d.Spec.Generate, d.Spec.Template.Data = renamed, nil, texts{"url": "none"} })
	f.waitData(renamed, texts{"url": "none"})
	f.Update(d, func() { d.Spec.Generate, d.Spec.Template = generators, nil })
	f.waitData(renamed, first)
	f.checkUntouched(keeper)
}

func generatedAgain(f *fixture) {
	d := f.draft(drawPassword)
	d.Annotations = texts{rotateAt: "before"}
	f.Create(d)
	first := f.waitAnswered(d, rotateAt)
	f.Reconcile(d)
	f.waitData(d.Name, first)

	second := f.request(d, rotateAt)
	if cmp.Equal(first, second) {
		f.t.Error("rotate-at drew nothing")
	}
	f.WaitEvent(d, "Rotated")
	f.Update(d, func() { d.Annotations[rotateAt] = "before" })
	f.waitAnswered(d, rotateAt)
	f.waitData(d.Name, second)

	f.Delete(f.secret(keeperOf(d)))
	f.waitData(keeperOf(d), f.waitOther(d, "password", second["password"]))
}

func generatedAndRestored(f *fixture) {
	d, _ := f.drawn("")
	want, backup := f.request(d, rotateAt), f.secret(keeperOf(d))
	restore := func(object client.Object) {
		object.SetResourceVersion("")
		object.SetUID("")
		f.Create(object)
	}
	again := func() *definition {
		return &definition{ObjectMeta: metav1.ObjectMeta{Namespace: f.ns, Name: d.Name, Annotations: maps.Clone(d.Annotations)}, Spec: d.Spec}
	}
	lose := func(d *definition) {
		f.Delete(d)
		f.WaitGone(d)
		f.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(f.ns, d.Name)})
		f.checkAbsent(backup.Name)
	}
	lose(d.DeepCopy())

	// The Secret comes back just as it was saved, with whatever owner references it had.
	restore(backup.DeepCopy())
	restored := again()
	restore(restored)
	f.WaitReady(restored)
	f.waitData(d.Name, want)
	lose(restored)

	// In the other order, the definition waits for it. From then on its loss is a loss like any other.
	awaiting := func() *definition {
		restored := again()
		restore(restored)
		f.waitFailure(restored, corev1alpha1.ReasonNotFound, backup.Name, drawnFor)
		f.checkAbsent(backup.Name)
		f.checkAbsent(d.Name)
		return restored
	}
	restored = awaiting()
	restore(backup.DeepCopy())
	f.WaitReady(restored)
	f.waitData(d.Name, want)
	f.Delete(f.secret(backup.Name))
	f.waitOther(restored, "password", want["password"])
	lose(restored)

	// Without the annotation, as from Git, it draws, and the saved Secret has to be applied over what it drew.
	restored = awaiting()
	f.Update(restored, func() { delete(restored.Annotations, drawnFor) })
	f.WaitReady(restored)
	interim := f.secret(backup.Name)
	f.Update(interim, func() { interim.Annotations, interim.Data = backup.Annotations, backup.Data })
	f.waitData(d.Name, want)
}

func generatedAndDeleted(f *fixture) {
	comesBack := func(d *definition, want texts) {
		f.t.Helper()
		f.WaitGone(d)
		next := &definition{ObjectMeta: harness.Meta(f.ns, d.Name), Spec: secretsv1alpha1.SecretDefinitionSpec{Generate: d.Spec.Generate}}
		f.Create(next)
		f.WaitReady(next)
		f.waitData(d.Name, want)
	}
	d, data := f.drawn("deletionPolicy: Retain")
	f.waitFinalizers(d, 0)
	f.Delete(d)
	comesBack(d, data)

	d, data = f.drawn("")
	f.Update(d, func() { d.Spec.Mode = corev1alpha1.ModeObserve })
	f.WaitReady(d)
	f.Delete(d)
	comesBack(d, data)

	d, data = f.drawn("")
	f.Must(f.Client.Delete(f.Context(), d, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	comesBack(d, data)
}

func generatedOutlivesBackend(f *fixture) {
	d, _ := f.drawn("")
	f.Update(d, func() { d.Spec.BackendRef = &corev1alpha1.BackendRef{Name: "gone"} })
	f.waitFailure(d, corev1alpha1.ReasonBackendNotFound)
	f.Delete(d)
	f.WaitGone(d)
	f.checkAbsent(keeperOf(d))
}

func generatedInObserve(f *fixture) {
	d := f.define(drawPassword + "mode: Observe")
	f.waitFailure(d, corev1alpha1.ReasonDrifted, "generate password", keeperOf(d))
	f.checkAbsent(keeperOf(d))
	f.waitFinalizers(d, 0)
}

func generatedNames(f *fixture) {
	long := f.draft(drawPassword)
	long.Name = strings.Repeat("n", 253)
	f.Create(long)
	f.WaitReady(long)
	f.waitData(keeperOf(long), f.data(long))

	d := f.draft(drawPassword)
	theirs := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, keeperOf(d)), Data: map[string][]byte{"password": []byte(planted)}}
	f.Create(theirs, d)
	f.waitFailure(d, corev1alpha1.ReasonConflict, theirs.Name)
	f.checkAbsent(d.Name)
	f.Update(theirs, func() { theirs.Annotations = texts{corev1alpha1.AdoptAnnotation: "true"} })
	f.waitData(d.Name, texts{"password": planted})

	f.Update(d, func() { d.Spec.Name = keeperOf(d) })
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "another name")
	f.waitFailure(f.define("{name: %s, template: {data: {a: b}}}", theirs.Name), corev1alpha1.ReasonConflict)
	f.waitData(theirs.Name, texts{"password": planted})
}

func generatedWithCertificate(f *fixture) {
	e, _ := f.pkiEngine("1h")
	d := e.define(drawPassword+"certificate: {path: %s, commonName: a.example.com}", e.path)
	f.WaitReady(d)
	first := f.data(d)
	f.waitData(keeperOf(d), texts{"password": first["password"]})
	f.Update(d, func() { d.Spec.Certificate.CommonName = "b.example.com" })
	second := f.waitOther(d, "tls.crt", first["tls.crt"])
	third := f.request(d, rotateAt)
	if second["password"] != first["password"] || third["password"] == first["password"] || third["tls.crt"] == second["tls.crt"] {
		f.t.Error("want the password to last until rotate-at, which replaces both")
	}
	e.checkIssued(3)
}

func declaredExportable(f *fixture) {
	d, _ := f.drawn("exportable: true")
	exportable := func(name string) string { return f.secret(name).Annotations[secretsv1alpha1.ExportableAnnotation] }
	if exportable(d.Name) != "true" || exportable(keeperOf(d)) != "" {
		f.t.Error("want the Secret exportable, and not the one that keeps its values")
	}
	f.Update(d, func() { d.Spec.Exportable = false })
	if f.WaitReady(d); exportable(d.Name) != "" {
		f.t.Error("the Secret is still exportable")
	}
}

func TestAValueIsDrawnOnceThroughKillsAndLagWithNoBackend(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	api := h.KubernetesProxy()
	holdSecretWatch := api.Lag("secrets")
	f := &fixture{Harness: h, t: t, ns: h.Namespace()}
	f.operator = h.Operator(harness.Controllers("secretdefinition"), harness.Watch(f.ns), harness.Through(api))
	secrets := harness.Path("/namespaces/" + f.ns + "/secrets")

	d := f.draft(drawPassword)
	for _, cause := range []func(){func() { f.Create(d) }, func() { f.ask(d, rotateAt) }} {
		f.killAt(api, cause, secrets, harness.Writes)
		kept, err := f.Secret(f.ns, keeperOf(d))
		f.Must(err)
		f.operator.Restart()
		f.WaitReady(d)
		f.waitData(d.Name, kept)
	}

	// The watch tells of no Secret, though one has been restored.
	defer holdSecretWatch()()
	restored := f.draft(drawPassword)
	keeper := &corev1.Secret{ObjectMeta: harness.Meta(f.ns, keeperOf(restored)), StringData: texts{"password": planted}}
	keeper.Annotations = texts{corev1alpha1.OwnerAnnotation: "SecretDefinition/" + restored.Name + ":generated"}
	f.Create(keeper, restored)
	f.WaitReady(restored)
	f.waitData(restored.Name, texts{"password": planted})
	if got := api.Count(secrets, harness.Method(http.MethodPut), harness.Path(restored.Name)); got != 1 {
		t.Errorf("%d updates, want only the one that marks the restored Secret", got)
	}
}
