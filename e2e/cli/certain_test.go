package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestValidateNamesWhatIsCertainToFail(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t))
	s.env = nil
	validate := func(kind, spec string) result { return s.pipe(object(kind, "a", spec), "validate -f -") }
	const keys, pasword = "keysMap: {password: {path: secret/data/a, key: p}}", "template: {data: {url: 'a:{{ .pasword }}'}}"

	validate("SecretDefinition", "{"+keys+", "+pasword+"}").want(1, "InvalidSpec", `template "url": line 1, in {{ .pasword }}`)
	validate("SecretDefinition", "{"+keys+", "+pasword+", dataFrom: [{path: secret/data/b}]}").want(0, "0 errors, 0 warnings")
	validate("SecretDefinition", "{"+keys+", type: kubernetes.io/tls}").want(1, "needs the key tls.crt")
	validate("SecretDefinition", "{"+keys+", type: kubernetes.io/dockerconfigjsn}").want(0, "warning", "write kubernetes.io/dockerconfigjson", "0 errors, 1 warning")
	validate("User", "{permissions: [{vhost: a, read: '*'}]}").want(1, `permissions[0].read: "*"`, "write .* for any text")
	validate("User", "{topicPermissions: [{vhost: a, exchange: e, write: '*.paid'}]}").want(1, `topicPermissions[0].write: "*.paid"`)
}

func TestValidateAgreesWithTheBrokerOnPatterns(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t))
	refused := strings.Fields(`* *.orders ^* +a ?a a|* (*) (?:+) (?i)* a** a$* a\1 (?.*) .*+* (a a) ^(a|b$ [a [] [^] [a\] [z-a] [_-.] a\ a{3,1} a{70000} [:alpha:] [[:alfa:]] \u0041 C:\Users`)
	accepted := strings.Fields(`.* ^$ orders.* ^(?!amq\.).* (?<=a)b (a)\1 a++ a*? (?>a) (?P<n>a) (?i)a \Q*(\E (?#*()a (?x)a#( (*UTF8)a []] [^]] [a-] [\]] [*(] [\x41-Z] [[:alpha:]-] \( \c( a{2000} {username} ^{vhost}-.* a{1 #`)

	name := harness.Name("patterns")
	reply, err := s.Broker().PutUserWithoutPassword(name, rabbithole.UserSettings{})
	s.Must(err)
	s.Must(reply.Body.Close())
	patterns := slices.Concat(refused, accepted)
	for i, pattern := range patterns {
		quoted, err := json.Marshal(pattern)
		s.Must(err)
		s.write(fmt.Sprint("all/", i, ".yaml"), object("User", fmt.Sprint("u", i), "{permissions: [{vhost: a, read: "+string(quoted)+"}]}"))
	}
	var report struct{ Findings []finding }
	s.run("validate -o json -f all").want(1).decode(&report)
	for i, pattern := range patterns {
		named := slices.ContainsFunc(report.Findings, func(f finding) bool { return f.File == fmt.Sprint("all/", i, ".yaml") })
		reply, err := s.Broker().UpdatePermissionsIn("/", name, rabbithole.Permissions{Read: pattern})
		if err == nil {
			s.Must(reply.Body.Close())
		}
		if want := i < len(refused); named != want || (err != nil) != want {
			t.Errorf("%s: validate names it: %t; the broker says %v", pattern, named, err)
		}
	}
}

func TestValidateWarnsOfAWorkloadThatItsInputLacks(t *testing.T) {
	t.Parallel()
	s := newShell(t, harness.New(t))
	s.env = nil
	const web = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, namespace: shop}\n"
	restarts := func(workload string) string { return object("User", "a", "{restart: ["+workload+"]}") }

	s.pipe(restarts("{kind: Deployment, name: wbe}")+web, "validate -n shop -f -").want(0, "warning", `Deployment "wbe"`, "0 errors, 1 warning")
	s.pipe(restarts("{kind: StatefulSet, name: web}")+web, "validate -n shop -f -").want(0, "warning", `StatefulSet "web"`)
	s.pipe(restarts("{kind: Deployment, name: web}")+web, "validate -n shop -f -").want(0, "0 warnings")
	s.pipe(restarts("{kind: Deployment, name: wbe}")+web, "validate -n other -f -").want(0, "0 warnings")
}
