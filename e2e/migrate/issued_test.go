package migrate_test

import (
	"crypto/tls"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	vault "github.com/hashicorp/vault/api"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// The Vault logins are as a ServiceAccount, so the Backends are shared and the grants that were written have to suffice.
func TestWhatIsIssuedIsHandedOverOnRequest(t *testing.T) {
	f := newFixture(t)
	originals.InstallVaultKinds(f.Harness)
	type fields = map[string]any
	own, broker, cluster := f.Namespace(), f.Stack.RabbitMQ, f.Stack.Kubernetes
	for _, engine := range []string{"rabbitmq", "pki", "kubernetes"} {
		f.Must(f.Vault().Sys().Mount(f.ns+"-"+engine, &vault.MountInput{Type: engine}))
	}
	f.write(f.ns+"-rabbitmq/config/connection", fields{"connection_uri": broker.URL, "username": broker.Username, "password": broker.Password, "verify_connection": false})
	f.write(f.ns+"-rabbitmq/roles/app", fields{"vhosts": `{"` + f.vhost + `": {"read": ".*"}}`})
	root := f.write(f.ns+"-pki/root/generate/internal", fields{"common_name": "Root", "key_type": "ec", "ttl": "72h"}).Data["certificate"]
	f.write(f.ns+"-pki/roles/app", fields{"allow_any_name": true, "key_type": "ec"})
	f.write(f.ns+"-kubernetes/config", fields{"kubernetes_host": cluster.URL, "kubernetes_ca_cert": cluster.CAPEM, "service_account_jwt": cluster.Token})
	f.write(f.ns+"-kubernetes/roles/app", fields{"allowed_kubernetes_namespaces": f.ns, "service_account_name": "app"})
	f.write("sys/policies/acl/"+f.ns, fields{"policy": `path "` + f.ns + `-*" {capabilities = ["read", "update"]}`})
	f.write("sys/auth/"+f.ns, fields{"type": "kubernetes"})
	f.write("auth/"+f.ns+"/config", fields{"kubernetes_host": cluster.URL, "kubernetes_ca_cert": cluster.CAPEM, "token_reviewer_jwt": cluster.Token})
	f.write("auth/"+f.ns+"/role/app", fields{"bound_service_account_names": "app", "bound_service_account_namespaces": f.ns, "audience": "vault", "token_policies": f.ns})

	f.given(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultConnection, metadata: {name: vault}, spec: {address: VAULT}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultAuth, metadata: {name: auth},
 spec: {vaultConnectionRef: vault, method: kubernetes, mount: NAMESPACE, kubernetes: {role: app, serviceAccount: app}}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultDynamicSecret, metadata: {name: broker, finalizers: [vaultdynamicsecret.secrets.hashicorp.com/finalizer]},
 spec: {vaultAuthRef: auth, mount: NAMESPACE-rabbitmq, path: creds/app, renewalPercent: 67, destination: {name: broker, create: true}}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultDynamicSecret, metadata: {name: posted},
 spec: {vaultAuthRef: auth, mount: NAMESPACE-kubernetes, path: creds/app, params: {kubernetes_namespace: NAMESPACE},
  destination: {name: posted, create: true, transformation: {excludes: [".*"], templates: {account: {text: "{{ .Secrets.service_account_name }}"}}}}}}
---
{apiVersion: secrets.hashicorp.com/v1beta1, kind: VaultPKISecret, metadata: {name: pki},
 spec: {vaultAuthRef: auth, mount: NAMESPACE-pki, role: app, commonName: shop.example.com, altNames: [www.example.com], ttl: 1d, destination: {name: pki, create: true}}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: VaultDynamicSecret, metadata: {name: generator},
 spec: {path: /NAMESPACE-rabbitmq/creds/app, provider: {server: VAULT, auth: {kubernetes: {mountPath: NAMESPACE, role: app, serviceAccountRef: {name: app}}}}}}`)
	reply, err := f.Vault().Logical().Read(f.ns + "-rabbitmq/creds/app")
	f.Must(err)
	login := map[string]string{"username": reply.Data["username"].(string), "password": reply.Data["password"].(string)}
	leased := f.synced(originals.VaultOperator.WithKind("VaultDynamicSecret"), "broker", login)
	relics := []relic{
		leased,
		f.synced(originals.VaultOperator.WithKind("VaultDynamicSecret"), "posted", map[string]string{"account": "old"}),
		f.synced(originals.VaultOperator.WithKind("VaultPKISecret"), "pki", map[string]string{"certificate": "old"}),
		f.external("generated", "dataFrom: [{sourceRef: {generatorRef: {kind: VaultDynamicSecret, name: generator}}}]", login),
	}
	f.Operator(harness.Watch(f.ns), harness.InNamespace(own), harness.Controllers("secretdefinition"))

	args := []string{"--kinds=vaultdynamicsecret,vaultpkisecret,externalsecret", "--operator-namespace", own}
	f.applyBackends(args)
	f.migrate(2, apply(args...), "0 handed over, 4 left", "--allow-changes")
	f.wantUntouched(leased)
	f.migrate(0, apply(append(args, "--allow-changes")...), "4 handed over, 0 left")
	for _, r := range relics {
		f.WaitGone(r.old[0])
		f.WaitReady(r.successor)
	}

	f.Must(f.Login(login["username"], login["password"], f.vhost))
	for _, name := range []string{"broker", "generated"} {
		issued := f.data(f.ns, name)
		f.equal("that "+name+" has a login of its own", true, issued["username"] != login["username"])
		f.Must(f.Login(issued["username"], issued["password"], f.vhost))
	}
	f.equal("what the POST gave", map[string]string{"account": "app"}, f.data(f.ns, "posted"))
	pki := f.data(f.ns, "pki")
	f.equal("the certificate's keys", []string{"ca_chain", "certificate", "issuing_ca", "private_key"}, slices.Sorted(maps.Keys(pki)))
	f.equal("the issuer", root, pki["issuing_ca"])
	pair, err := tls.X509KeyPair([]byte(pki["certificate"]), []byte(pki["private_key"]))
	f.Must(err)
	f.equal("the names", []string{"shop.example.com", "www.example.com"}, slices.Sorted(slices.Values(pair.Leaf.DNSNames)))
}

func TestAStaticRoleKeepsItsPassword(t *testing.T) {
	f := newFixture(t)
	own, server, mount := f.withClusterStore(), f.PostgreSQL(), f.ns+"-database"
	_, err := server.Run(f.Context(), server.Username, server.Password, "CREATE ROLE app LOGIN")
	f.Must(err)
	f.Must(f.Vault().Sys().Mount(mount, &vault.MountInput{Type: "database"}))
	t.Cleanup(func() { f.Must(f.Vault().Sys().Unmount(mount)) })
	f.write(mount+"/config/main", map[string]any{
		"plugin_name": "postgresql-database-plugin", "allowed_roles": "*", "username": server.Username, "password": server.Password,
		"connection_url": "postgresql://{{username}}:{{password}}@" + server.Address + "/postgres?sslmode=disable",
	})
	f.write(mount+"/static-roles/app", map[string]any{"db_name": "main", "username": "app", "rotation_period": "1h"})
	login, err := f.Vault().Logical().Read(mount + "/static-creds/app")
	f.Must(err)
	f.given(`{apiVersion: generators.external-secrets.io/v1alpha1, kind: VaultDynamicSecret, metadata: {name: role},
 spec: {path: NAMESPACE-database/static-creds/app, provider: {server: VAULT, auth: {tokenSecretRef: {name: login, key: token}}}}}`)
	role := f.external("role", `dataFrom: [{sourceRef: {generatorRef: {kind: VaultDynamicSecret, name: role}}}],
 target: {template: {data: {dsn: "{{ .username }}:{{ .password }}"}}}`, map[string]string{"dsn": "app:" + login.Data["password"].(string)})
	f.Operator(harness.Watch(f.ns), harness.InNamespace(own), harness.Controllers("secretdefinition"))

	f.applyBackends([]string{"--kinds=externalsecret"})
	f.migrate(0, apply("--kinds=externalsecret"), "1 handed over, 0 left")
	f.wantHandedOver(role)
}

func TestARegistryTokenIsHandedOver(t *testing.T) {
	f := newFixture(t)
	originals.InstallVaultKinds(f.Harness)
	ecr := f.iam.StartRegistry(12 * time.Hour)
	f.given(`{apiVersion: v1, kind: Secret, metadata: {name: aws}, stringData: {id: "` + strictiam.AccessKeyID + `", key: "` + strictiam.SecretAccessKey + `"}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: ECRAuthorizationToken, metadata: {name: ecr},
 spec: {region: eu-west-1, auth: {secretRef: {accessKeyIDSecretRef: {name: aws, key: id}, secretAccessKeySecretRef: {name: aws, key: key}}}}}`)
	pull := f.external("pull", `dataFrom: [{sourceRef: {generatorRef: {kind: ECRAuthorizationToken, name: ecr}}}],
 target: {template: {data: {config: '{"{{ .proxy_endpoint }}": "{{ .username }}"}'}}}`, map[string]string{"config": "old"})

	// The generator has no field for an address, so the Backend gets the fake's before the operator sees it.
	dir, backend := t.TempDir(), &corev1alpha1.Backend{}
	f.migrate(0, []string{"--kinds=externalsecret", "-o", dir})
	f.Must(yaml.UnmarshalStrict([]byte(f.tree(dir)[f.ns+"/backend-ecr.yaml"]), backend))
	backend.Spec.AWS.Endpoint = corev1alpha1.URL(ecr.URL)
	f.Create(backend)
	f.Operator(harness.Watch(f.ns), harness.Controllers("secretdefinition"))

	f.migrate(0, apply("--kinds=externalsecret", "--allow-changes"), "added the key AWS_SECRET_ACCESS_KEY", "1 handed over, 0 left")
	f.WaitGone(pull.old[0])
	var config map[string]string
	f.Must(json.Unmarshal([]byte(f.data(f.ns, "pull")["config"]), &config))
	f.equal("the registries", 1, len(config))
	for address, username := range config {
		if !strings.HasPrefix(address, "https://") || !strings.Contains(address, ".dkr.ecr.eu-west-1.") || username != "AWS" {
			t.Errorf("got the user %q at %q", username, address)
		}
	}
}
