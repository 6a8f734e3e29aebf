package secretdefinition

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers/store"
)

const registryToken = "registryToken: {type: ECR}\n"

func TestWhichEditsIssueAnew(t *testing.T) {
	// The orders of one row are the same, and differ from those of every other.
	rows := [][]string{
		{"dynamic: {path: db/creds/app}", "dynamic: {path: /db/creds/app, method: GET, parameters: {}}"},
		{"dynamic: {path: db/creds/app, method: POST}", "dynamic: {path: db/creds/app, method: POST, parameters: {}}"},
		{"dynamic: {path: db/creds/app, method: POST, parameters: {a: '1', b: '2'}}", "dynamic: {path: db/creds/app, method: POST, parameters: {b: '2', a: '1'}}"},
		{"dynamic: {path: db/creds/app, method: POST, parameters: {a: '1', b: '3'}}"},
		{`dynamic: {path: db/creds/app, method: POST, parameters: {a: '1" "b":"2'}}`},
		{registryToken, registryToken + "type: kubernetes.io/dockerconfigjson\nkeysMap: {a: {path: kv/db}}"},
		{registryToken + "type: Opaque", registryToken + "template: {data: {a: b}}"},
	}
	var seen []string
	for _, row := range rows {
		digest := ledger.Digest(observed(t, row[0]).spec.Order)
		if slices.Contains(seen, digest) {
			t.Errorf("%s would keep the credentials of another order", row[0])
		}
		seen = append(seen, digest)
		for _, same := range row[1:] {
			if ledger.Digest(observed(t, same).spec.Order) != digest {
				t.Errorf("%s would issue anew after %s", same, row[0])
			}
		}
	}
}

func TestWhenARegistryTokenMakesAnImagePullSecret(t *testing.T) {
	for more, want := range map[string]corev1.SecretType{
		"":                                     corev1.SecretTypeDockerConfigJson,
		"type: kubernetes.io/dockerconfigjson": corev1.SecretTypeDockerConfigJson,
		"type: kubernetes.io/basic-auth":       corev1.SecretTypeBasicAuth,
		"keysMap: {a: {path: kv/db}}":          "",
		"template: {data: {a: b}}":             "",
	} {
		spec := observed(t, registryToken+more).spec
		if spec.Secret.Type != want || spec.Order.Registry.DockerConfig != (want == corev1.SecretTypeDockerConfigJson) {
			t.Errorf("%q: got the type %q and %+v", more, spec.Secret.Type, spec.Order.Registry)
		}
	}
}

func TestOrdersThatAreRefused(t *testing.T) {
	const post = "dynamic: {path: aws/sts/app, method: POST, parameters: "
	for spec, want := range map[string]string{
		"dynamic: {path: aws/sts/app, parameters: {ttl: 1h}}": "set method: POST",
		post + "{'a b': c}}":                                    `names "a b"`,
		post + "{role: admin}}":                                 "only the path chooses the role",
		post + "{a: " + strings.Repeat("x", 64<<10+1) + "}}":    "64 KiB",
		dynamic + registryToken:                                 "registryToken is set beside",
		dynamic + "refreshPolicy: Once":                         "credentials of dynamic run out",
		registryToken + "refreshPolicy: OnChange":               "credentials of registryToken run out",
		"certificate: {path: pki/issue/a}\nwhenMissing: Delete": "does not go with certificate",
	} {
		definition := &secretsv1alpha1.SecretDefinition{}
		if err := yaml.UnmarshalStrict([]byte(spec), &definition.Spec); err != nil {
			t.Fatal(err)
		}
		_, err := content.Parse(definition, store.NamingOf(corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}}))
		if reasonOf(err) != corev1alpha1.ReasonInvalidSpec || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %q", spec, err, want)
		}
	}
}

func TestPlansForTokensThatOnlyExpire(t *testing.T) {
	const issue = `issue a registry token from ECR `
	one := ledger.NewRequest("1")
	for _, test := range []struct {
		why     string
		minute  int
		asked   ledger.Requests
		account string
		step    string
		warning string
	}{
		{why: "a young one is left alone", minute: 39},
		{why: "it is replaced at two thirds", minute: 40, step: issue + "(the last are due)"},
		{why: "or for another account", account: "other", step: issue + "(the request or the Backend changed)"},
		{why: "or on request", asked: ledger.Requests{Rotate: one}, step: issue + "(rotate-at asks for it)"},
		{why: "revoke-at can do no more", asked: ledger.Requests{Revoke: one}, step: issue + "(revoke-at asks for it)", warning: "works until 2030-01-01T01:00:00Z"},
	} {
		o := issuedOnce(t, registryToken+"type: Opaque")
		e := &o.record.Entries[0]
		e.LeaseID, e.Renewable, e.Login = "", false, ledger.Login{}
		o.asked, o.backend.Account = test.asked, test.account
		o.findCredentials(after(test.minute))
		plan, err := planned(t, o, after(test.minute))
		var want []string
		if test.step != "" {
			want = []string{test.step, `write Secret "db"`}
		}
		warned := len(plan.Warnings) == 1 && strings.Contains(plan.Warnings[0].Message, test.warning)
		if err != nil || plan.Unmet != nil || !slices.Equal(plan.Changes(), want) || warned != (test.warning != "") {
			t.Errorf("%s: got %q, %v, %v, %v", test.why, plan.Changes(), plan.Warnings, err, plan.Unmet)
		}
	}
}

func TestAFanoutsRecordLastsAsLongAsItsToken(t *testing.T) {
	p := observed(t, registryToken).pass
	own := recordKey(p)
	p.Owner.Kind.Kind = "SecretFanout"
	record := &ledger.Record{Name: recordKey(p).Name, Entries: []ledger.Entry{{Expires: after(60)}}}
	if own.Name != "db" || record.Name == own.Name {
		t.Errorf("a definition's record is %q, and that of a fanout of its name %q", own.Name, record.Name)
	}
	if gone := (lookup{gone: true}); !needed(record, gone, after(59)) || needed(record, gone, after(60)) {
		t.Error("the record is swept up too soon, or never")
	}
}

// Records hold these, so another spelling would have every lease and certificate issued anew at an upgrade.
func TestTheDigestsOfReleasedOrdersStay(t *testing.T) {
	for spec, want := range map[string]string{
		dynamic: "6320a427869dc1e5b6154b86d2b2fa5a",
		"certificate: {path: pki/issue/app, commonName: a, ttl: 1h}": "3685e0be126e52540f2e565b41995963",
	} {
		if got := ledger.Digest(observed(t, spec).spec.Order); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}
