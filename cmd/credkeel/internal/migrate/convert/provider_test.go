package convert

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	secretsManager = "service: SecretsManager, region: eu-west-1"
	parameterStore = "service: ParameterStore, region: eu-west-1"
	withKeys       = ", auth: {secretRef: {accessKeyIDSecretRef: {name: k, key: id}, secretAccessKeySecretRef: {name: k, key: key}}}"
	withAccount    = ", auth: {jwt: {serviceAccountRef: {name: s}}}"
	shopRole       = "arn:aws:iam::111111111111:role/shop"
	someGUID       = "22222222-2222-2222-2222-222222222222"
)

func tenantStore(provider, settings string) string {
	return manifestOf("external-secrets.io/v1", "SecretStore", "local", "provider: {"+provider+": {"+settings+"}}")
}

func wideStore(provider, settings string) string {
	return "---\n{apiVersion: external-secrets.io/v1, kind: ClusterSecretStore, metadata: {name: all}, spec: {provider: {" + provider + ": {" + settings + "}}}}\n"
}

// accountIn is the ServiceAccount s, and an ExternalSecret beside it that uses the ClusterSecretStore.
func accountIn(namespace, annotations string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: s, namespace: %s, annotations: {%s}}}\n", namespace, annotations) +
		fmt.Sprintf("---\n{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: b, namespace: %s}, spec: {secretStoreRef: %s, %s}}\n", namespace, everywhere, extract)
}

func TestATenantsStoreNeverGetsTheOperatorsIdentity(t *testing.T) {
	cases := map[string]conversion{}
	for _, store := range []string{
		tenantStore("aws", secretsManager),
		tenantStore("aws", parameterStore+", role: '"+shopRole+"'"),
		tenantStore("azurekv", "vaultUrl: 'https://v', authType: ManagedIdentity, identityId: x"),
		tenantStore("azurekv", "vaultUrl: 'https://v', authType: WorkloadIdentity"),
		tenantStore("gcpsm", "projectID: p"),
		tenantStore("gcpsm", "projectID: p, auth: {workloadIdentityFederation: {gcpServiceAccountEmail: a@b}}"),
		tenantStore("kubernetes", "remoteNamespace: other, auth: {serviceAccount: {name: s}}"),
	} {
		cases[store] = conversion{in: store, want: "lends to no tenant"}
	}
	checkAll(t, cases)
}

func TestStoresAndTheirLogins(t *testing.T) {
	role := func(name string) string {
		return "eks.amazonaws.com/role-arn: 'arn:aws:iam::111111111111:role/" + name + "'"
	}
	principal := func(id string) string {
		return tenantStore("azurekv", "vaultUrl: 'https://v', tenantId: t, authSecretRef: {clientId: {name: k, key: id}, clientSecret: {name: k, key: key}}") +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: k, namespace: shop}, stringData: {id: '" + id + "'}}\n"
	}
	const (
		workload = "vaultUrl: 'https://v', tenantId: t, authType: WorkloadIdentity, serviceAccountRef: {name: s}"
		gke      = "projectID: p, auth: {workloadIdentity: {serviceAccountRef: {name: s}, clusterLocation: l, clusterName: c}}"
	)
	checkAll(t, map[string]conversion{
		"another provider": {in: tenantStore("doppler", "project: p"), want: "provider.doppler cannot be carried over"},
		"keys and a role": {
			in:   tenantStore("aws", secretsManager+withKeys+", role: '"+shopRole+"', externalID: x"),
			want: `"secretRef":{"name":"k"},"roleARN":"` + shopRole + `","externalID":"x"`, not: "grants",
		},
		"a tenant's ServiceAccount": {
			in:   tenantStore("aws", parameterStore+", prefix: /shop/"+withAccount) + accountIn("shop", role("shop")),
			want: `"serviceAccountName":"s","roleARN":"` + shopRole + `"},"grants":[{"namespaces":["shop"],"secrets":{"paths":["ssm:/shop/**"]}}]`,
		},
		"another namespace's ServiceAccount": {
			in: tenantStore("aws", secretsManager+", auth: {jwt: {serviceAccountRef: {name: s, namespace: bank}}}") + accountIn("bank", role("bank")), want: `"s" was not found`,
		},
		"a chain of roles":       {in: tenantStore("aws", secretsManager+withAccount+", role: r") + accountIn("shop", role("shop")), want: "takes one step"},
		"a role for each tenant": {in: wideStore("aws", secretsManager+withAccount) + accountIn("shop", role("eso-shop")) + accountIn("bank", role("eso-bank")), want: `role/eso-{namespace}"`},
		"one role for all":       {in: wideStore("aws", secretsManager+withAccount) + accountIn("shop", role("shop")) + accountIn("bank", role("shop")), want: `role/shop"`},
		"roles with no pattern":  {in: wideStore("aws", secretsManager+withAccount) + accountIn("shop", role("x")) + accountIn("bank", role("y")), want: "a Backend has one pattern"},
		"one fixed ServiceAccount": {
			in: wideStore("aws", secretsManager+", auth: {jwt: {serviceAccountRef: {name: s, namespace: shop}}}") + accountIn("shop", role("shop")), want: "assume " + shopRole, not: "serviceAccountName",
		},
		"a grant on both services": {in: wideStore("aws", secretsManager), want: "cover Parameter Store too"},
		"session tags":             {in: wideStore("aws", secretsManager+", sessionTags: [{key: a, value: b}]"), want: "sessionTags cannot be carried over"},
		"tags by policy":           {in: wideStore("aws", secretsManager+", sessionTagsPolicy: Simple"), want: "sends no session tags"},
		"a prefix is no pattern":   {in: wideStore("aws", secretsManager+", prefix: 'a*'"), want: "a plain name"},

		"a service principal":       {in: principal(someGUID), want: `"tenantID":"t","clientID":"` + someGUID + `","secretRef":{"name":"k"}`},
		"an id that is none":        {in: principal("planted"), want: "none was found", not: "planted"},
		"a tenant's client":         {in: tenantStore("azurekv", workload) + accountIn("shop", "azure.workload.identity/client-id: "+someGUID), want: someGUID + `","serviceAccountName":"s"`},
		"a client for each tenant":  {in: wideStore("azurekv", workload) + accountIn("shop", "azure.workload.identity/client-id: "+someGUID), want: "rbac.tenantAnnotations", not: someGUID},
		"the node's identity":       {in: wideStore("azurekv", "vaultUrl: 'https://v', authType: ManagedIdentity, identityId: x"), want: `"clientID":"x"`},
		"GKE's pool":                {in: tenantStore("gcpsm", gke) + accountIn("shop", "iam.gke.io/gcp-service-account: a@p"), want: `p.svc.id.goog:https://container.googleapis.com/v1/projects/p/locations/l/clusters/c","impersonate":"a@p"`},
		"an account for each":       {in: wideStore("gcpsm", gke) + accountIn("shop", "iam.gke.io/gcp-service-account: shop@shop.iam"), want: `"{namespace}@shop.iam"`},
		"a cluster that is unnamed": {in: tenantStore("gcpsm", strings.Replace(gke, ", clusterName: c", "", 1)) + accountIn("shop", ""), want: "clusterName"},
		"a fallback":                {in: wideStore("gcpsm", "projectID: p, secretVersionSelectionPolicy: LatestOrFetch"), want: "does not fall back"},

		"this cluster":           {in: wideStore("kubernetes", "remoteNamespace: bank, auth: {serviceAccount: {name: s}}"), want: `"kubernetes":{},"grants":[{"namespaces":["*"],"secrets":{"paths":["bank/*"]}}]`},
		"this cluster by token":  {in: tenantStore("kubernetes", "auth: {token: {bearerToken: {name: k}}}"), want: `{"url":"https://kubernetes.default","secretRef":{"name":"k"}}`, not: "grants"},
		"a token sent elsewhere": {in: wideStore("kubernetes", "server: {url: other}, auth: {serviceAccount: {name: s}}"), want: "no Backend does"},
		"every namespace":        {in: wideStore("kubernetes", "remoteNamespace: '*', auth: {serviceAccount: {name: s}}"), want: "name one namespace"},
	})
}

func TestEachStoresReferences(t *testing.T) {
	var (
		known   = tenantStore("aws", secretsManager+withKeys+", role: '"+shopRole+"'")
		ssm     = tenantStore("aws", parameterStore+withKeys+", role: '"+shopRole+"'")
		keyed   = tenantStore("aws", secretsManager+withKeys+", prefix: shop/")
		azure   = wideStore("azurekv", "vaultUrl: 'https://v', authType: ManagedIdentity")
		gcp     = wideStore("gcpsm", "projectID: p")
		cluster = wideStore("kubernetes", "remoteNamespace: bank, auth: {serviceAccount: {name: s}}")
		read    = func(ref string) string { return external("dataFrom: [{extract: {" + ref + "}}]") }
		arn     = func(rest string) string { return read("key: 'arn:aws:secretsmanager:" + rest + "'") }
		wide    = func(from string) string {
			return manifestOf("external-secrets.io/v1", "ExternalSecret", "a", "secretStoreRef: "+everywhere+", dataFrom: ["+from+"]")
		}
		push = func(entries ...string) string { return pushing("a", "{name: local}", strings.Join(entries, ", ")) }
	)
	checkAll(t, map[string]conversion{
		"a prefix and an id":        {in: read("key: db, version: uuid/abc") + keyed, want: `"path":"shop/db","version":"abc"`},
		"a whole ARN":               {in: arn("eu-west-1:111111111111:secret:shop/db-a1B2c3") + known, want: `"path":"shop/db"`},
		"a partial ARN":             {in: arn("eu-west-1:111111111111:secret:shop/db-login") + known, want: `"path":"shop/db-login"`},
		"an ARN that may be either": {in: arn("eu-west-1:111111111111:secret:shop/db-secret") + known, want: `"shop/db" if the ARN is complete`},
		"another account":           {in: arn("eu-west-1:222222222222:secret:db-a1B2c3") + known, want: "is in account 111111111111"},
		"another region":            {in: arn("us-east-1:111111111111:secret:db-a1B2c3") + known, want: "is in region eu-west-1"},
		"an unknown account":        {in: arn("eu-west-1:111111111111:secret:db-a1B2c3") + tenantStore("aws", secretsManager+withKeys), want: "which account"},
		"a ServiceAccount's account": {
			in: arn("eu-west-1:111111111111:secret:db-a1B2c3") + tenantStore("aws", secretsManager+withAccount) + accountIn("shop", "eks.amazonaws.com/role-arn: '"+shopRole+"'"), want: `"path":"db"`,
		},
		"another service":         {in: arn("eu-west-1:111111111111:secret:db-a1B2c3") + ssm, want: "nothing in ParameterStore"},
		"a parameter's ARN":       {in: read("key: 'arn:aws:ssm:eu-west-1:111111111111:parameter/shop/db-a1B2c3:3'") + ssm, want: `"path":"ssm:/shop/db-a1B2c3","version":"3"`},
		"no way into parameters":  {in: read("key: 'ssm:/db'") + known, want: "no colon"},
		"a doubled slash":         {in: read("key: /db") + keyed, want: "would read another secret"},
		"find outside the prefix": {in: external("dataFrom: [{find: {name: {regexp: a}}}]") + keyed, want: "outside the store's prefix"},
		"find with no condition":  {in: external("dataFrom: [{find: {path: a}}]") + known, want: "neither a name nor tags"},
		"a certificate":           {in: wide("{extract: {key: cert/a}}") + azure, want: "not its certificates"},
		"a resource name":         {in: wide("{extract: {key: projects/p/secrets/a}}") + gcp, want: `path "projects/p/secrets/a"`},
		"the grant for a find":    {in: gcp + wide("{find: {path: app-, name: {regexp: a}}}"), want: `"findPaths":["app-**"]`},
		"an offer is the owner's": {in: wide("{extract: {key: db}}") + cluster, want: "the owner of Secret bank/db must first offer it, by adding shop"},
		"quoted strings":          {in: wide("{extract: {key: db, property: a}}") + cluster, want: "leaves the quotes"},

		"one key as the value":   {in: push(pushEntry("k", "db", "")) + keyed, want: `"path":"shop/db","value":"k"`},
		"text that was binary":   {in: push(pushEntry("k", "db", "")) + keyed, want: "SecretBinary"},
		"a nested property":      {in: push(pushEntry("k", "db", "a.b")) + keyed, want: "leads into JSON"},
		"two keys for one value": {in: push(pushEntry("k", "db", "a"), pushEntry("l", "db", "b")) + ssm, want: "a secret of its own"},
		"values in base64":       {in: push(pushEntry("", "db", "")) + ssm, want: "encodeAsDecoded"},
		"a push to a cluster":    {in: pushing("a", everywhere, pushEntry("", "db", "")) + cluster, want: "only read"},
	})
}

func TestACompleteARNGivesItsSecretsNameOrNone(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	store := &awsProvider{Service: "SecretsManager", Region: "eu-west-1", Role: shopRole}
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-zA-Z0-9/_+=.@-]{1,20}(-[a-zA-Z0-9]{6})?`).Draw(t, "name")
		suffix := rapid.StringMatching(`[a-zA-Z0-9]{6}`).Draw(t, "suffix")
		if got, err := store.nameIn("arn:aws:secretsmanager:eu-west-1:111111111111:secret:" + name + "-" + suffix); err == nil && got != name {
			t.Fatalf("got %q, want %q", got, name)
		}
	})
}
