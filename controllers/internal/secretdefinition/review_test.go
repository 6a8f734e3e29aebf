package secretdefinition

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

// says reports whether text has part in it, or both are empty.
func says(text, part string) bool {
	return strings.Contains(text, part) && (text == "") == (part == "")
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func TestCertainFailures(t *testing.T) {
	const pasword = `template: {data: {a: "{{ .pasword }}"}}`
	for spec, want := range map[string]string{
		`{keysMap: {password: {path: p}}, ` + pasword + `}`:                      "does not exist",
		`{dataFrom: [{path: p, prefix: DB_}], ` + pasword + `}`:                  "does not exist",
		`{dataFrom: [{path: p, include: ["pass*"]}], ` + pasword + `}`:           "does not exist",
		`{dataFrom: [{path: p, exclude: ["*word"]}], ` + pasword + `}`:           "does not exist",
		`{certificate: {path: pki/issue/a}, ` + pasword + `}`:                    "does not exist",
		`{dataFrom: [{path: p}], ` + pasword + `}`:                               "",
		`{dataFrom: [{path: p, prefix: pas, include: [word]}], ` + pasword + `}`: "",
		`{dynamic: {path: db/creds/a}, ` + pasword + `}`:                         "",
		`{keysMap: {pasword: {path: p, optional: true}}, ` + pasword + `}`:       "",
		`template: {data: {a: '{{ b64dec "!" }}'}}`:                              "not in the encoding",

		`{type: kubernetes.io/tls, keysMap: {tls.crt: {path: p}, tls.pem: {path: p}}}`:                "needs the key tls.key",
		`{type: kubernetes.io/dockerconfigjson, keysMap: {dockerconfigjson: {path: p}}}`:              "needs the key .dockerconfigjson",
		`{type: kubernetes.io/ssh-auth, dataFrom: [{path: p, prefix: GIT_}]}`:                         "needs the key ssh-privatekey",
		`{type: kubernetes.io/basic-auth, keysMap: {user: {path: p}}}`:                                "username or password",
		`{certificate: {path: pki/issue/a}, template: {includeInputs: false, data: {a: b}}}`:          "includeInputs",
		`{type: kubernetes.io/basic-auth, keysMap: {password: {path: p}}}`:                            "",
		`{type: kubernetes.io/tls, dataFrom: [{path: p, prefix: tls.}]}`:                              "",
		`{certificate: {path: pki/issue/a}, template: {data: {a: '{{ index . "ca.crt" }}'}}}`:         "",
		`{type: kubernetes.io/dockercfg, keysMap: {a: {path: p}}, template: {data: {.dockercfg: b}}}`: "",
	} {
		r, err := requestFor(spec)
		if err != nil {
			t.Fatalf("%s: %v", spec, err)
		}
		if got := message(r.certainFailure()); !says(got, want) {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestWhatWorksIsNoCertainFailure(t *testing.T) {
	for _, test := range contents {
		r, err := requestFor(test.spec)
		if err == nil {
			err = r.certainFailure()
		}
		if err != nil {
			t.Errorf("%s: %v", test.why, err)
		}
	}
}

func TestWhatASecretAlreadyHoldsDecides(t *testing.T) {
	owner := secret.Owner{Kind: secretsv1alpha1.GroupVersion.WithKind("SecretDefinition"), Namespace: "shop", Name: "db", UID: "1"}
	const misspelt = `dataFrom: [{path: kv/db, include: [usr]}]`
	for _, test := range []struct {
		why, spec, heldAs   string
		held                map[string]string
		steps, err, warning string
	}{
		{why: "a new Secret loses nothing", spec: misspelt, steps: "create", warning: `include "usr" matches no field of "kv/db"`},
		{why: "nor does an empty one", spec: misspelt, heldAs: "db", warning: `"usr"`},
		{why: "keys are not lost to a slip", spec: misspelt, heldAs: "db", held: map[string]string{"user": "app"}, err: "would lose user", warning: `"usr"`},
		{why: "nor in a move", spec: misspelt, heldAs: "former", held: map[string]string{"user": "app"}, err: "would lose user", warning: `"usr"`},
		{why: "optional lets them go", spec: `dataFrom: [{path: kv/db, include: [usr], optional: true}]`, heldAs: "db", held: map[string]string{"user": "app"}, steps: "remove key user"},
		{why: "so does an empty include", spec: `dataFrom: [{path: kv/db, include: []}]`, heldAs: "db", held: map[string]string{"user": "app"}, steps: "remove key user"},
		{why: "and exclude", spec: `dataFrom: [{path: kv/db, include: [user], exclude: [user]}]`, heldAs: "db", held: map[string]string{"user": "app"}, steps: "remove key user"},
		{why: "patterns do not see the prefix", spec: `dataFrom: [{path: kv/db, prefix: X_, include: [X_user]}]`, steps: "create", warning: "without the prefix"},
		{why: "one idle pattern is harmless", spec: `dataFrom: [{path: kv/db, include: [usr, port]}]`, steps: "create"},
		{
			why: "until a key goes", spec: `dataFrom: [{path: kv/db, include: [usr, port]}]`, heldAs: "db", held: map[string]string{"user": "app", "port": "5432"},
			steps: "remove key user", warning: "loses user",
		},
		{why: "an empty row is no reason to write", spec: `dataFrom: [{path: rows, prefix: X_, exclude: [" "]}]`, heldAs: "db", held: map[string]string{"X_A": "1", "X_": ""}},
		{
			why: "but goes with the next change", spec: `dataFrom: [{path: rows, prefix: X_, exclude: [" "]}]`, heldAs: "db", held: map[string]string{"X_A": "0", "X_": ""},
			steps: "remove key X_",
		},
	} {
		r, err := requestFor(test.spec)
		if err != nil {
			t.Fatalf("%s: %v", test.why, err)
		}
		var steps, warning string
		r.warn = func(_, message string) { warning += message }
		seen := observed{store: stocked()}
		if test.heldAs != "" {
			want := secret.Want{Name: test.heldAs, Data: map[string][]byte{}}
			for key, value := range test.held {
				want.Data[key] = []byte(value)
			}
			write, err := owner.Diff(nil, want)
			if err != nil {
				t.Fatal(err)
			}
			if seen.owned = []*corev1.Secret{write.Result()}; test.heldAs == "db" {
				seen.target = write.Result()
			}
		}
		plan, err := diff(owner, r, seen)
		for _, step := range plan.Steps {
			steps += step.Change.String()
		}
		if !says(steps, test.steps) || !says(message(err), test.err) || !says(warning, test.warning) {
			t.Errorf("%s: got steps %q, error %v and warning %q", test.why, steps, err, warning)
		}
	}
}

func TestValueFormats(t *testing.T) {
	found := states{
		{Path: "odd"}:   fields(`{"none": null, "huge": 1e21, "list": ["\u003c"]}`),
		{Path: "clash"}: fields(`{"a b": "1", "a/b": "2"}`),
	}
	for _, test := range []struct{ format, path, want string }{
		{"", "odd", `map[huge:1e21 list:["<"]]`},
		{"external-secrets", "odd", `map[huge:1000000000000000000000 list:["\u003c"] none:]`},
		{"vault-secrets-operator", "odd", `map[huge:1e21 list:["\u003c"] none:null]`},
		{"external-secrets", "clash", `dataFrom[0]: the fields "a b" and "a/b" would both be the key "a_b"; exclude one`},
		{"eso", "odd", `the annotation credkeel.io/value-format is "eso"; write external-secrets or vault-secrets-operator, or remove it`},
	} {
		var data map[string][]byte
		r, err := requestIn(test.format, "dataFrom: [{path: "+test.path+"}]")
		if err == nil {
			data, err = r.content(found)
		}
		got := message(err)
		if err == nil {
			got = fmt.Sprintf("%s", data)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.format, diff)
		}
	}
}
