package secretdefinition

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestValues(t *testing.T) {
	runAll(t, map[string]func(*fixture){
		"KV v1 and v2 in one read each": bothEngines,
		"base64 and binary":             base64AndBinary,
		"nested fields":                 nestedFields,
		"dataFrom":                      dataFrom,
		"unfit field names":             unfitFieldNames,
		"pinned versions":               pinnedVersions,
		"optional keys":                 optionalKeys,
		"missing key":                   missingKey,
		"path without data":             pathWithoutData,
		"mount that is not KV":          mountThatIsNotKV,
		"always denied paths":           alwaysDeniedPaths,
		"past 1 MiB":                    pastOneMiB,
		"refused by the schema":         refusedBySchema,
	})
}

func bothEngines(f *fixture) {
	values := fields{
		"data": "unnamed", "text": planted, "big": json.Number("9007199254740991"), "ratio": 0.5, "on": true,
		"object": fields{"url": "a?b&c", "list": []int{1, 2}},
	}
	v1 := f.mount("kv", texts{"version": "1"}) + "/app"
	_, err := f.Vault().Logical().Write(v1, values)
	f.Must(err)

	for _, path := range []string{v1, f.put(values)} {
		name := harness.Name("named")
		d := f.define(`
name: %s
type: example.com/custom
keysMap:
  default: {path: %[2]s}
  text: {path: /%[2]s, key: text, encoding: text}
  big: {path: %[2]s/, key: big}
  ratio: {path: %[3]s, key: ratio}
  "on": {path: %[2]s, key: "on"}
  object: {path: %[2]s, key: object}`, name, path, strings.ReplaceAll(path, "/", "//"))
		f.WaitReady(d)
		f.waitData(name, texts{
			"default": "unnamed", "text": planted, "big": "9007199254740991", "ratio": "0.5", "on": "true",
			"object": `{"list":[1,2],"url":"a?b&c"}`,
		})
		if got := f.secret(name).Type; got != "example.com/custom" {
			f.t.Errorf("type = %s", got)
		}
		if got := f.reads(path); got != 1 {
			f.t.Errorf("%s was read %d times, want once", path, got)
		}
		if d.Status.SecretName != name || d.Status.KeyCount != 6 {
			f.t.Errorf("status = %+v", d.Status)
		}
	}
}

func base64AndBinary(f *fixture) {
	binary := make([]byte, 256)
	for i := range binary {
		binary[i] = byte(i)
	}
	padded := base64.StdEncoding.EncodeToString(binary)
	values := fields{
		"padded": padded, "wrapped": padded[:64] + "\r\n" + padded[64:] + "\n",
		"unpadded": base64.RawStdEncoding.EncodeToString(binary), "url": base64.URLEncoding.EncodeToString(binary),
	}
	path := f.put(values)
	d := f.define(`{dataFrom: [{path: %s, encoding: base64}], keysMap: {one: {path: %[1]s, key: url, encoding: base64}}}`, path)
	want := string(binary)
	f.waitData(d.Name, texts{"padded": want, "wrapped": want, "unpadded": want, "url": want, "one": want})

	before := f.secret(d.Name)
	values["wrapped"] = planted + "!"
	f.overwrite(path, values)
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, `"wrapped"`, "not base64")
	f.checkUntouched(before)
}

func nestedFields(f *fixture) {
	path := f.put(fields{"db": fields{"hosts": []string{"a", "b"}}, "config.json": `{"login": {"token": "t", "id": 7}}`})
	d := f.define(`
dataFrom: [{path: %s, key: config.json.login}]
keysMap: {host: {path: %[1]s, key: db.hosts.1}}`, path)
	f.waitData(d.Name, texts{"host": "b", "token": "t", "id": "7"})
}

func dataFrom(f *fixture) {
	first := f.put(fields{"DB_USER": "first", "DB_HOST": "first", "DB_PORT": 1, "DB_ADMIN_PASSWORD": planted, "OTHER": "x"})
	second := f.put(fields{"APP_DB_USER": "second", "APP_DB_HOST": "second"})
	d := f.define(`
dataFrom:
- {path: %s, prefix: APP_, include: ["DB_*"], exclude: ["*ADMIN*"]}
- {path: %s}
- {path: %[1]s, include: []}
keysMap: {APP_DB_HOST: {path: %[1]s, key: OTHER}}`, first, second)
	f.waitData(d.Name, texts{"APP_DB_USER": "second", "APP_DB_HOST": "x", "APP_DB_PORT": "1"})

	f.overwrite(first, fields{"DB_NAME": "new", "OTHER": "x"})
	f.Reconcile(d)
	f.waitData(d.Name, texts{"APP_DB_USER": "second", "APP_DB_HOST": "x", "APP_DB_NAME": "new"})
}

func unfitFieldNames(f *fixture) {
	d := f.define(`dataFrom: [{path: %s}]`, f.put(fields{"fine": "1", "not fine": planted}))
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, `"not fine"`, "exclude")
	f.checkAbsent(d.Name)

	f.Update(d, func() { d.Spec.DataFrom[0].Exclude = secretsv1alpha1.FieldPatterns{"* *"} })
	f.waitData(d.Name, texts{"fine": "1"})
}

func pinnedVersions(f *fixture) {
	path := f.put(fields{"data": "one"})
	f.overwrite(path, fields{"data": "two"})
	d := f.define(`keysMap: {pinned: {path: %s, version: "1"}, current: {path: %[1]s}}`, path)
	f.waitData(d.Name, texts{"pinned": "one", "current": "two"})

	before := f.secret(d.Name)
	f.Must(f.Vault().KVv2("secret").Destroy(f.Context(), strings.TrimPrefix(path, "secret/data/"), []int{1}))
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonNotFound, path)
	f.checkUntouched(before)
}

func optionalKeys(f *fixture) {
	path, later := f.put(fields{"data": "always"}), "secret/data/"+harness.Name("later")
	d := f.define(`
keysMap:
  always: {path: %s}
  field: {path: %[1]s, key: field, optional: true}
  path: {path: %s, optional: true}`, path, later)
	f.waitData(d.Name, texts{"always": "always"})

	f.overwrite(path, fields{"data": "always", "field": "f"})
	f.overwrite(later, fields{"data": "p"})
	f.Reconcile(d)
	f.waitData(d.Name, texts{"always": "always", "field": "f", "path": "p"})

	// A read that fails says nothing about whether the key exists.
	before := f.secret(d.Name)
	f.proxy.Fail(403, `{"errors": ["permission denied"]}`, harness.Path(later))
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonBackendRejected)
	f.checkUntouched(before)
}

func missingKey(f *fixture) {
	path := f.put(fields{"user": "old", "password": planted})
	d := f.define(`keysMap: {user: {path: %s, key: user}, password: {path: %[1]s, key: password}}`, path)
	f.WaitReady(d)
	before := f.secret(d.Name)

	f.overwrite(path, fields{"user": "new"})
	f.Reconcile(d)
	f.waitFailure(d, corev1alpha1.ReasonNotFound, `"password"`, path)
	f.checkUntouched(before)
	f.WaitEvent(d, corev1alpha1.ReasonNotFound)
}

func pathWithoutData(f *fixture) {
	path := f.put(fields{"data": planted})
	// Even an optional entry is told: it would otherwise stay empty for ever.
	d := f.define(`keysMap: {a: {path: %s, optional: true}}`, strings.Replace(path, "/data/", "/", 1))
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, path)
}

func mountThatIsNotKV(f *fixture) {
	path := f.mount("rabbitmq", nil) + "/creds/app"
	f.waitFailure(f.define(`dataFrom: [{path: %s}]`, path), corev1alpha1.ReasonDenied, "KV")
	if got := f.reads(path); got != 0 {
		f.t.Errorf("the path was read %d times", got)
	}
}

func alwaysDeniedPaths(f *fixture) {
	allowed := f.put(fields{"data": planted})
	for _, path := range []string{"auth/token/lookup-self", "/sys//policy/default", "identity/entity/id", "Cubbyhole/mine"} {
		d := f.define(`{dataFrom: [{path: %s}], keysMap: {a: {path: %s, key: id}}}`, allowed, path)
		f.waitFailure(d, corev1alpha1.ReasonDenied, "never reads")
		f.checkAbsent(d.Name)
	}
	if got := f.reads(allowed) + f.reads("sys/policy") + f.reads("identity"); got != 0 {
		f.t.Errorf("denied definitions caused %d reads", got)
	}
}

func pastOneMiB(f *fixture) {
	value := strings.Repeat("x", 600<<10)
	d := f.define(`keysMap: {a: {path: %s}}`, f.put(fields{"data": value}))
	f.waitData(d.Name, texts{"a": value})
	before := f.secret(d.Name)

	f.Update(d, func() {
		for i := range 1000 {
			d.Spec.KeysMap[fmt.Sprint("copy", i)] = d.Spec.KeysMap["a"]
		}
	})
	f.waitFailure(d, corev1alpha1.ReasonInvalidSpec, "1 MiB")
	f.checkUntouched(before)
}

func refusedBySchema(f *fixture) {
	const keys = "\nkeysMap: {a: {path: secret/data/a}}"
	for spec, want := range (texts{
		`name: empty`: "at least one of",
		`type: kubernetes.io/service-account-token` + keys: "always denied",
		`name: Upper` + keys:                              "spec.name",
		`labels: {credkeel.io/owner: x}` + keys:           "label keys",
		`labels: {a: "has space"}` + keys:                 "spec.labels.a",
		`annotations: {credkeel.io/adopt: "true"}` + keys: "annotation keys",
		`refreshInterval: 1s` + keys:                      "5s",
		`keysMap: {"a/b": {path: secret/data/a}}`:         "a Secret key is",
		`keysMap: {a: {path: secret/data/a/../b}}`:        "segment",
		`keysMap: {a: {path: "secret/data/a%2fb"}}`:       "segment",
		`keysMap: {a: {path: a, encoding: hex}}`:          "base64",
		`dataFrom: [{path: a, prefix: "a b"}]`:            "prefix",
		`template: {data: {"..a": b}}`:                    "a Secret key is",
	}) {
		if err := f.Client.Create(f.Context(), f.draft("%s", spec)); err == nil || !strings.Contains(err.Error(), want) {
			f.t.Errorf("%s: got %v, want a refusal with %q", spec, err, want)
		}
	}
}
