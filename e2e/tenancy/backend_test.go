package tenancy

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestChangedCredentialsTakeEffectAndWakeObjects(t *testing.T) {
	c := start(t)
	own := c.operator.Namespace
	vault, broker := c.vault(own, "vault", c.Stack.Vault.URL), c.rabbitMQ(own, "broker", c.Stack.RabbitMQ.URL)
	db, app := through(vault, definition(c.shop, "db", c.stored(c.shop, "v"))), through(broker, user(c.shop, "app"))
	c.Create(db, app)
	c.wantFailure(db, corev1alpha1.ReasonBackendNotFound, "Backend "+own+"/vault does not exist")

	all := []client.Object{c.share(vault), c.share(broker), db, app}
	waitAll := func(reason string) {
		for _, object := range all {
			c.WaitReason(object, reason)
		}
	}
	waitAll(corev1alpha1.ReasonSynced)
	c.setKey(own, "vault", "token", "wrong")
	c.setKey(own, "broker", "password", "wrong")
	waitAll(corev1alpha1.ReasonBackendRejected)
	c.Must(c.operator.MetricIs(0, "credkeel_object_ready", "kind=Backend", "name=vault", "reason=BackendRejected"))

	c.setKey(own, "vault", "token", c.Stack.Vault.Token)
	c.setKey(own, "broker", "password", c.Stack.RabbitMQ.Password)
	waitAll(corev1alpha1.ReasonSynced)

	c.setKey(own, "vault", "token", "")
	c.wantFailure(vault, corev1alpha1.ReasonBackendUnavailable, `has no key "token"`)
}

func TestPrivateAuthoritiesAndClientCertificates(t *testing.T) {
	c := start(t)
	own, ca := c.operator.Namespace, c.CA()
	pair, err := ca.Issue("credkeel")
	c.Must(err)
	certificate := c.secret(own, "client", map[string]string{"tls.crt": string(pair.CertPEM), "tls.key": string(pair.KeyPEM)})
	guarded := func(url string) string { return c.Proxy(url, harness.ServeMutualTLS(ca)).URL }

	for _, system := range []struct {
		backend *corev1alpha1.Backend
		tls     func(*corev1alpha1.BackendSpec) *corev1alpha1.TLS
		object  corev1alpha1.Object
	}{
		{c.vault(own, "vault", guarded(c.Stack.Vault.URL)), func(s *corev1alpha1.BackendSpec) *corev1alpha1.TLS { return &s.Vault.TLS }, definition(c.shop, "db", c.stored(c.shop, "v"))},
		{c.rabbitMQ(own, "broker", guarded(c.Stack.RabbitMQ.URL)+"/"), func(s *corev1alpha1.BackendSpec) *corev1alpha1.TLS { return &s.RabbitMQ.TLS }, user(c.shop, "app")},
		{c.aws(own, "aws", guarded(c.Stack.AWS.URL)), func(s *corev1alpha1.BackendSpec) *corev1alpha1.TLS { return &s.AWS.TLS }, group(c.shop, "team")},
	} {
		backend := c.share(system.backend)
		c.wantFailure(backend, corev1alpha1.ReasonBackendUnavailable, "caBundle")
		c.Update(backend, func() { system.tls(&backend.Spec).CABundle = "bm90IFBFTQ==" })
		c.wantFailure(backend, corev1alpha1.ReasonInvalidSpec, "no PEM certificate")
		c.Update(backend, func() { system.tls(&backend.Spec).CABundle = string(ca.CertPEM) })
		c.WaitReason(backend, corev1alpha1.ReasonBackendUnavailable)
		c.Update(backend, func() { system.tls(&backend.Spec).ClientCertSecretRef = certificate })
		c.WaitReady(backend)
		c.createReady(through(backend, system.object))
	}
}

func TestOneEditParksEverythingOnABackend(t *testing.T) {
	c := start(t)
	proxy := c.Proxy(c.Stack.RabbitMQ.URL)
	broker := c.share(c.rabbitMQ(c.operator.Namespace, "broker", proxy.URL), corev1alpha1.KindUser)
	vault := c.share(c.vault(c.operator.Namespace, "vault", c.Stack.Vault.URL), corev1alpha1.KindSecretDefinition)
	setMode := func(mode corev1alpha1.Mode) {
		c.Update(broker, func() { broker.Spec.Mode = mode })
		c.Update(vault, func() { vault.Spec.Mode = mode })
	}
	edited, deleted, db := user(c.shop, "edited"), user(c.shop, "deleted"), definition(c.shop, "db", c.stored(c.shop, "v"))
	c.createReady(edited, deleted, db)

	setMode(corev1alpha1.ModeSuspend)
	for _, object := range []client.Object{broker, edited, deleted, db} {
		c.WaitReason(object, corev1alpha1.ReasonSuspended)
	}
	proxy.Reset()
	c.Update(edited, func() { edited.Spec.Tags = []string{"monitoring"} })
	c.Delete(deleted)
	c.Delete(db)
	c.wantFailure(edited, corev1alpha1.ReasonSuspended, "/broker has mode Suspend")
	c.wantFailure(deleted, corev1alpha1.ReasonSuspended, "deletion is held back")
	c.wantFailure(db, corev1alpha1.ReasonSuspended, "deletion is held back")
	if requests := proxy.Requests(); len(requests) > 0 {
		t.Errorf("a suspended Backend was sent %v", requests)
	}

	setMode(corev1alpha1.ModeObserve)
	c.wantFailure(edited, corev1alpha1.ReasonDrifted, "mode Enforce would")
	c.Reconcile(deleted)
	c.Reconcile(db)
	c.wantPassword(c.shop, "db", "v")
	if writes := proxy.Requests(harness.Writes); len(writes) > 0 {
		t.Errorf("an observing Backend was sent %v", writes)
	}

	setMode(corev1alpha1.ModeEnforce)
	c.WaitReady(edited)
	c.WaitGone(deleted)
	c.WaitGone(db)
	c.wantBrokerUser(c.shop+".deleted", false)
}

func TestGrantsThatCannotBeHonouredAreNamed(t *testing.T) {
	c := start(t)
	vault := c.share(c.vault(c.operator.Namespace, "vault", c.Stack.Vault.URL), corev1alpha1.KindSecretDefinition)
	c.Update(vault, func() {
		vault.Spec.Grants = append(vault.Spec.Grants, corev1alpha1.Grant{
			NamespaceSelector: tenantLabel(), Secrets: &corev1alpha1.SecretsGrant{Paths: patterns{"{namespace}/**"}},
		})
	})
	c.wantFailure(vault, corev1alpha1.ReasonInvalidSpec, "may not stand for a mount")
	c.wantFailure(vault, corev1alpha1.ReasonInvalidSpec, "namespaceSelector cannot be used with --watch-namespaces")
	c.createReady(definition(c.shop, "db", c.stored(c.shop, "v")))
}

func TestTheSchemaRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const vault = `vault: {url: "http://127.0.0.1:1", auth: {token: {secretRef: {name: s}}}}`
	for spec, want := range map[string]string{
		vault + `, aws: {region: eu-west-1}`:                                     "exactly one of vault",
		vault + `, defaultFor: [User]`:                                           "cannot serve",
		vault + `, timeout: 1d`:                                                  "from 1s to 1m",
		vault + `, grants: [{secrets: {}}]`:                                      "exactly one of namespaces and namespaceSelector",
		`rabbitmq: {url: "http://127.0.0.1"}`:                                    "set url and secretRef",
		`rabbitmq: {url: "http://a:b@127.0.0.1", secretRef: {name: s}}`:          "no credentials",
		`vault: {url: "http://127.0.0.1", auth: {}}`:                             "exactly one of appRole",
		`vault: {url: "http://127.0.0.1", auth: {jwt: {role: "a-{namespace}"}}}`: "need serviceAccountName",
	} {
		err := h.Apply("apiVersion: credkeel.io/v1alpha1\nkind: Backend\nmetadata: {name: b}\nspec: {"+spec+"}", "--dry-run=server")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

// One object that its Go type cannot hold would make its whole kind unlistable.
func TestNoTenantCanStoreAnObjectThatCannotBeRead(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	c := &cluster{Harness: h, t: t, shop: h.Namespace()}
	backend := c.vault(c.shop, "vault", c.Stack.Vault.URL)
	c.Create(backend)
	patch := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

	if err := c.Client.Patch(c.Context(), backend, patch(`{"spec": {"qps": 3000000000}}`)); !apierrors.IsInvalid(err) {
		t.Errorf("a number past int32: got %v", err)
	}
	for _, at := range []string{"2026-01-01t00:00:00z", "2026-01-01T00:00:00+25:99", "2026-02-30T00:00:00Z", "2026-01-01T24:00:00Z", "2026-01-01T23:59:60Z"} {
		status := `{"status": {"conditions": [{"type": "A", "status": "True", "reason": "A", "message": "", "lastTransitionTime": "` + at + `"}]}}`
		if err := c.Client.Status().Patch(c.Context(), backend, patch(status)); !apierrors.IsInvalid(err) {
			t.Errorf("%s: got %v", at, err)
		}
	}
}
