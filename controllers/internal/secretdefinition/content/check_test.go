package content

import (
	"strings"
	"testing"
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
		r, err := specFor(spec)
		if err != nil {
			t.Fatalf("%s: %v", spec, err)
		}
		if got := message(r.CertainFailure()); !says(got, want) {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}

func TestWhatWorksIsNoCertainFailure(t *testing.T) {
	for _, test := range contents {
		r, err := specFor(test.spec)
		if err == nil {
			err = r.CertainFailure()
		}
		if err != nil {
			t.Errorf("%s: %v", test.why, err)
		}
	}
}
