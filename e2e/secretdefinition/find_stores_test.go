package secretdefinition

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	smtypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	vault "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/stack"
	"github.com/credkeel/credkeel/e2e/internal/strictstores"
)

// listable is one store, in which a name is a secret with the one field v.
type listable struct {
	spec  corev1alpha1.BackendSpec
	login texts
	// A path is root, an owner, separator and a name.
	root, separator string
	// many is more secrets than one page holds.
	many   int
	put    func(name, value string, tags texts)
	remove func(name string)
	// breakListing fails each request of a listing but the first.
	breakListing func() (undo func())
	// asked counts the requests that name part.
	asked func(part string) int
}

var loginRef = corev1alpha1.SecretRef{Name: "login"}

func asJSON(value string) string { return fmt.Sprintf(`{"v":%q}`, value) }

func listableVault(f *fixture) listable {
	proxy, kv := f.Proxy(f.Stack.Vault.URL), f.Vault().KVv2("secret")
	return listable{
		spec: corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{
			URL: corev1alpha1.URL(proxy.URL), Auth: corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: loginRef}},
		}},
		login: texts{"token": f.Stack.Vault.Token},
		root:  "secret/data/", separator: "/", many: 3,
		put: func(name, value string, tags texts) {
			f.PutKV(name, fields{"v": value})
			custom := fields{}
			for key, value := range tags {
				custom[key] = value
			}
			f.Must(kv.PutMetadata(f.Context(), name, vault.KVMetadataPutInput{CustomMetadata: custom}))
		},
		// This leaves the name in the listing.
		remove: func(name string) { f.Must(kv.Delete(f.Context(), name)) },
		// Vault has no pages, but lists each folder by itself.
		breakListing: func() func() {
			return proxy.Fail(http.StatusServiceUnavailable, "", harness.Path("/metadata/"), harness.Path("/eu"))
		},
		asked: func(part string) int { return proxy.Count(harness.Path(part)) },
	}
}

func listableAWS(f *fixture, server stack.AWS) listable {
	proxy := f.Proxy(server.URL)
	return listable{
		spec: corev1alpha1.BackendSpec{
			AWS: &corev1alpha1.AWS{Region: server.Region, Endpoint: corev1alpha1.URL(proxy.URL), SecretRef: &loginRef},
			QPS: new(int32(0)),
		},
		login:        texts{"AWS_ACCESS_KEY_ID": server.AccessKeyID, "AWS_SECRET_ACCESS_KEY": server.SecretAccessKey},
		separator:    "/",
		breakListing: func() func() { return proxy.Fail(http.StatusServiceUnavailable, "", harness.Body(`"NextToken"`)) },
		asked:        func(part string) int { return proxy.Count(harness.Body(part)) },
	}
}

func listableSecretsManager(f *fixture, server stack.AWS) listable {
	s, client := listableAWS(f, server), secretsmanager.NewFromConfig(server.Config())
	s.many = 101
	s.put = func(name, value string, tags texts) {
		input := &secretsmanager.CreateSecretInput{Name: &name, SecretString: new(asJSON(value))}
		for key, value := range tags {
			input.Tags = append(input.Tags, smtypes.Tag{Key: &key, Value: &value})
		}
		_, err := client.CreateSecret(f.Context(), input)
		f.Must(err)
	}
	s.remove = func(name string) {
		_, err := client.DeleteSecret(f.Context(), &secretsmanager.DeleteSecretInput{SecretId: &name})
		f.Must(err)
	}
	return s
}

func listableParameterStore(f *fixture) listable {
	s, client := listableAWS(f, f.Stack.AWS), ssm.NewFromConfig(f.Stack.AWS.Config())
	s.root, s.many = "ssm:/", 51
	s.put = func(name, value string, tags texts) {
		input := &ssm.PutParameterInput{Name: new("/" + name), Value: new(asJSON(value)), Type: ssmtypes.ParameterTypeSecureString}
		for key, value := range tags {
			input.Tags = append(input.Tags, ssmtypes.Tag{Key: &key, Value: &value})
		}
		_, err := client.PutParameter(f.Context(), input)
		f.Must(err)
	}
	s.remove = func(name string) {
		_, err := client.DeleteParameter(f.Context(), &ssm.DeleteParameterInput{Name: new("/" + name)})
		f.Must(err)
	}
	return s
}

func listableKeyVault(azure *fakeazure.Server) listable {
	return listable{
		spec: corev1alpha1.BackendSpec{AzureKeyVault: &corev1alpha1.AzureKeyVault{
			URL: corev1alpha1.URL(azure.URL), TenantID: fakeazure.TenantID, ClientID: fakeazure.ClientID, SecretRef: &loginRef,
		}},
		login:     texts{"AZURE_CLIENT_SECRET": fakeazure.ClientSecret},
		separator: "--", many: 26,
		put: func(name, value string, tags texts) {
			azure.PutVersion(name, fakeazure.Version{Value: asJSON(value), Tags: tags})
		},
		remove: azure.Delete,
		breakListing: func() func() {
			azure.FailLaterPages(true)
			return func() { azure.FailLaterPages(false) }
		},
		asked: func(part string) int { return strings.Count(fmt.Sprint(azure.Paths()), part) },
	}
}

// share makes the store the shared Backend "store". It may list all of an owner's names, and read those
// that start with db or eu.
func (f *fixture) share(s listable) {
	own := s.root + "{namespace}" + s.separator
	s.spec.Grants = []corev1alpha1.Grant{{Namespaces: []string{f.ns}, Secrets: &corev1alpha1.SecretsGrant{
		FindPaths: []string{own + "**"}, Paths: []string{own + "db*", own + "eu**"},
	}}}
	f.Create(
		&corev1.Secret{ObjectMeta: harness.Meta(f.operator.Namespace, loginRef.Name), StringData: s.login},
		&corev1alpha1.Backend{ObjectMeta: harness.Meta(f.operator.Namespace, "store"), Spec: s.spec},
	)
}

func TestFindInEachStore(t *testing.T) {
	t.Parallel()
	azure := fakeazure.Start(t)
	for name, open := range map[string]func(*fixture) listable{
		"Vault":           listableVault,
		"Secrets Manager": func(f *fixture) listable { return listableSecretsManager(f, f.Stack.AWS) },
		"Parameter Store": listableParameterStore,
		"Key Vault":       func(*fixture) listable { return listableKeyVault(azure) },
	} {
		t.Run(name, func(t *testing.T) {
			f := alone(t, harness.Env(azure.Env()...))
			findIn(f, open(f))
		})
	}
}

func findIn(f *fixture, s listable) {
	f.share(s)
	own, prod := f.ns+s.separator, texts{"env": "prod"}
	define := func(path, more string) *definition {
		return f.define("{backendRef: {name: store}, dataFrom: [{path: %q, %s}]}", s.root+path, more)
	}
	nested := "eu" + strings.ReplaceAll(s.separator, "/", "_") + "db"
	want := texts{"db-tagged": planted, nested: planted + "-eu"}
	s.put(own+"db-tagged", planted, prod)
	s.put(own+"eu"+s.separator+"db", planted+"-eu", texts{"env": "test", "other": "prod"})
	s.put(own+"ungranted", planted, prod)
	s.put(f.ns+"ping"+s.separator+"db-ungranted", planted, prod)
	for i := range s.many {
		name := fmt.Sprint("db-", i)
		want[name] = planted + name
		s.put(own+name, want[name], nil)
	}

	all := define(own, "find: {}, key: v")
	f.WaitReady(all)
	f.waitData(all.Name, want)
	tagged := define(own, `find: {tags: {env: prod}}, rewrite: [{regexp: "^db-(.*)", with: "${1}.json"}], prefix: X_`)
	f.waitData(tagged.Name, texts{"X_tagged.json": asJSON(planted)})
	f.waitFailure(define(own, "find: {name: ungranted}"), corev1alpha1.ReasonNotFound, "selects no secret")
	f.waitFailure(define(own, `find: {name: "^db-[01]$"}, rewrite: [{regexp: "-.*"}]`), corev1alpha1.ReasonInvalidSpec, `"db-0" and "db-1"`)
	f.waitFailure(define(f.ns+"ping"+s.separator, "find: {}"), corev1alpha1.ReasonDenied, "listing of")
	if s.root == "" {
		// Without folders, the owner's bare name also starts the neighbour's.
		f.waitFailure(define(f.ns, "find: {}"), corev1alpha1.ReasonDenied, "listing of")
	}

	// While the listing is cut short, not even a real deletion is acted on.
	before, undo := f.secret(all.Name), s.breakListing()
	s.remove(own + "db-0")
	s.put(own+"db-later", planted, nil)
	f.Update(all, func() { all.Spec.DataFrom[0].Optional = true })
	f.waitFailure(all, corev1alpha1.ReasonBackendUnavailable)
	f.checkUntouched(before)

	undo()
	delete(want, "db-0")
	want["db-later"] = planted
	f.Reconcile(all)
	f.waitData(all.Name, want)

	f.NotShown(f.operator, all, "ungranted")
	if wanted, ungranted := s.asked("db-tagged"), s.asked("ungranted"); wanted == 0 || ungranted > 0 {
		f.t.Errorf("the store was asked %d times about a granted secret, and %d times about others", wanted, ungranted)
	}
}

func TestAListingThatLagsTakesNoKeyAway(t *testing.T) {
	f := alone(t)
	strict, server := strictstores.Start(t), f.Stack.AWS
	server.URL = strict.URL
	s := listableSecretsManager(f, server)
	f.share(s)
	s.put(f.ns+"/db-old", planted, nil)
	s.put(f.ns+"/db-young", planted, nil)
	d := f.define("{backendRef: {name: store}, dataFrom: [{path: %s/, find: {}, key: v}]}", f.ns)
	f.waitData(d.Name, texts{"db-old": planted, "db-young": planted})

	before := f.secret(d.Name)
	strict.Unlist(f.ns + "/db-young")
	f.Reconcile(d)
	f.checkUntouched(before)

	s.remove(f.ns + "/db-young")
	f.Reconcile(d)
	f.waitData(d.Name, texts{"db-old": planted})
}
