package cli

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/oidc"
	"github.com/credkeel/credkeel/e2e/internal/strictstores"
)

func grantedBackend(name, spec string) string {
	return object("Backend", name+", namespace: $OWN", "{"+spec+", grants: [{namespaces: [$NS], secrets: {paths: ['**']}}]}")
}

func readerOf(backend string) string {
	return object("SecretDefinition", backend+", namespace: $NS", "{backendRef: {name: "+backend+"}, keysMap: {a: {path: db/a, key: a}}}")
}

func TestCommandsLogInAsATenantButNotAsThePod(t *testing.T) {
	t.Parallel()
	h, aws := harness.New(t), strictstores.Start(t)
	ns, vault := h.Namespace(), h.Proxy(h.Stack.Vault.URL)
	keys, err := h.Kubectl("get", "--raw=/openid/v1/jwks")
	h.Must(err)
	issuer, err := oidc.New(h.Stack.Kubernetes.URL, keys)
	h.Must(err)
	aws.AddRole(ns, strictstores.Role{Issuer: issuer, Subject: "system:serviceaccount:" + ns + ":app", Audience: "sts.amazonaws.com"})
	_, err = secretsmanager.NewFromConfig(aws.Config()).CreateSecret(h.Context(), &secretsmanager.CreateSecretInput{Name: new("db/a"), SecretString: new(`{"a": "planted"}`)})
	h.Must(err)

	s := newShell(t, h, "$NS", ns, "$OWN", h.Namespace(), "$AWS", aws.URL, "$VAULT", vault.URL)
	s.env = append(s.env, "AWS_ACCESS_KEY_ID=mine", "AWS_SECRET_ACCESS_KEY=mine", "GCE_METADATA_HOST="+vault.URL[len("http://"):])
	s.apply("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: app, namespace: $NS}\n---\n" +
		grantedBackend("tenants", "aws: {region: us-east-1, endpoint: '$AWS', serviceAccountName: app, roleARN: 'arn:aws:iam::"+strictstores.Account+":role/{namespace}'}") +
		grantedBackend("by-aws", "vault: {url: '$VAULT', auth: {aws: {role: r}}}") +
		grantedBackend("by-gcp", "vault: {url: '$VAULT', auth: {gcp: {role: r}}}"))

	const flags = " --operator-namespace $OWN --watch-namespaces $NS"
	s.pipe(readerOf("tenants"), "plan -f -"+flags).want(2, `create Secret "tenants"`).without("planted")
	s.pipe(readerOf("by-aws")+readerOf("by-gcp"), "plan -f - --service-account-token-file /dev/null"+flags).want(1, "its pod's AWS role", "its pod's Google identity")
	s.run("doctor --service-account credkeel"+flags).want(1, "unknown backend Backend $OWN/by-aws", "unknown backend Backend $OWN/by-gcp", "ok backend Backend $OWN/tenants")
	if vault.Count() > 0 {
		t.Errorf("a refused login still made requests: %v", vault.Requests())
	}
}

func TestDoctorAsksForTheRightsToLogInAsTenants(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	s := newShell(t, h, "$NS", h.Namespace(), "$OWN", h.Namespace())
	s.apply(`apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: credkeel, namespace: $NS}
rules:
- {apiGroups: [credkeel.io, secrets.credkeel.io, events.k8s.io], resources: ['*'], verbs: ['*']}
- {apiGroups: [''], resources: [secrets, configmaps, events], verbs: ['*']}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: credkeel, namespace: $NS}
roleRef: {kind: Role, name: credkeel}
subjects: [{kind: ServiceAccount, name: credkeel, namespace: $OWN}]
---
` + grantedBackend("aws", "mode: Suspend, aws: {region: us-east-1, endpoint: 'http://127.0.0.1:1', serviceAccountName: a, roleARN: 'arn:aws:iam::111122223333:role/r'}") +
		grantedBackend("azure", "mode: Suspend, azureKeyVault: {url: 'https://127.0.0.1:1', tenantID: t, serviceAccountName: z}"))
	s.run("doctor --service-account credkeel --controllers secretdefinition --operator-namespace $OWN --watch-namespaces $NS").
		want(1, "may not get serviceaccounts z; create serviceaccounts/token a; create serviceaccounts/token z;")
}
