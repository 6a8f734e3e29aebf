package plans_test

import (
	"testing"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/shop"
)

const (
	definitions = "--controllers=secretdefinition"
	password    = `keysMap: {password: {path: secret/data/shop/db, key: password}}`
	everything  = `dataFrom: [{path: secret/data/shop/db}]`
	adopt       = `metadata: {annotations: {credkeel.io/adopt: "true"}}`
	dynamic     = `dynamic: {path: shop/rabbitmq/creds/app}`
	certificate = `certificate: {path: shop/pki/issue/app, commonName: a.example.com}`
)

func TestSecretDefinitionEdits(t *testing.T) {
	tell(t, definitions, func(s *story) {
		s.use(s.VaultBackend())
		s.store(`{username: app, password: first, port: 5432}`)
		s.declare("SecretDefinition/all", `{`+everything+`}`)
		s.declare("SecretDefinition/one", `{`+password+`, labels: {team: a, tier: a}, annotations: {note: a}}`)
		s.declare("SecretDefinition/fixed", `{`+password+`, immutable: true}`)
		s.declare("SecretDefinition/rendered", `{`+password+`, template: {includeInputs: false, data: {url: "db://{{ .password }}"}}}`)
		s.step("Create")
		s.step("Nothing has changed")

		s.store(`{username: app, password: second, a: 1, b: 2, c: 3, d: 4, e: 5, f: 6}`)
		s.step("The store changes")

		s.secret("all", `{data: {a: null}, stringData: {password: edited, extra: added}}`)
		s.secret("one", `{metadata: {labels: {team: b, tier: null, own: kept}}}`)
		s.deleteSecret("rendered")
		s.step("Drift")

		s.declare("SecretDefinition/all", `{dataFrom: [{path: secret/data/shop/db, include: [username, password]}]}`)
		s.declare("SecretDefinition/one", `{`+password+`, labels: {team: b}, annotations: {other: a}}`)
		s.declare("SecretDefinition/fixed", `{`+password+`}`)
		s.declare("SecretDefinition/rendered", `{`+password+`, template: {data: {url: "sql://{{ .password }}"}}}`)
		s.step("Edit")

		s.declare("SecretDefinition/all", `{dataFrom: [{path: secret/data/shop/db, include: [username, password]}], type: kubernetes.io/basic-auth}`)
		s.declare("SecretDefinition/one", `{`+password+`, name: renamed}`)
		s.declare("SecretDefinition/fixed", `{`+password+`, immutable: true}`)
		s.declare("SecretDefinition/rendered", `{`+password+`, mode: Observe}`)
		s.step("Change the type, the name, immutability and the mode")

		s.declare("SecretDefinition/all", `{dataFrom: [{path: secret/data/other/db}]}`)
		s.declare("SecretDefinition/one", `{keysMap: {password: {path: secret/data/shop/db, key: missing}}, name: renamed}`)
		s.declare("SecretDefinition/fixed", `{`+password+`, type: kubernetes.io/tls}`)
		s.declare("SecretDefinition/rendered", `{dataFrom: [{path: secret/data/shop/db, include: [pasword]}], mode: Observe}`)
		s.step("Refusals")

		s.remove("SecretDefinition/all", "SecretDefinition/one", "SecretDefinition/fixed", "SecretDefinition/rendered")
		s.step("Delete")
	})
}

func TestSecretDefinitionAdoption(t *testing.T) {
	tell(t, definitions, func(s *story) {
		s.use(s.VaultBackend())
		s.store(`{password: first}`)
		s.secret("other", `{stringData: {password: by-hand, extra: lost}}`)
		s.secret("same", `{`+adopt+`, stringData: {password: first}}`)
		s.declare("SecretDefinition/other", `{`+password+`}`)
		s.declare("SecretDefinition/same", `{`+password+`, deletionPolicy: Delete}`)
		s.declare("SecretDefinition/kept", `{`+password+`}`)
		s.step("Only a Secret that is handed over is adopted")

		s.secret("other", `{`+adopt+`}`)
		s.declare("SecretDefinition/kept", `{`+password+`, deletionPolicy: Retain}`)
		s.step("Adopt, and retain")

		s.declare("SecretDefinition/kept", `{`+password+`, deletionPolicy: Retain, name: renamed}`)
		s.step("Rename what is retained")

		s.remove("SecretDefinition/other", "SecretDefinition/same", "SecretDefinition/kept")
		s.step("Delete: what was adopted is retained by default")

		s.declare("SecretDefinition/kept", `{`+password+`, name: renamed}`)
		s.step("Resume with what was retained")
	})
}

func TestLeases(t *testing.T) {
	tell(t, definitions, func(s *story) {
		s.use(s.VaultBackend())
		s.store(`{password: first}`)
		s.declare("SecretDefinition/lease", `{`+dynamic+`}`)
		s.declare("SecretDefinition/kept", `{`+dynamic+`, deletionPolicy: Retain}`)
		s.declare("SecretDefinition/rendered", `{`+dynamic+`, template: {includeInputs: false, data: {url: "amqp://{{ .username }}"}}}`)
		s.step("Issue")
		s.step("Nothing has changed")

		s.age("lease", 10*time.Minute)
		s.age("kept", -time.Minute)
		s.step("Renew, and replace what has run out")

		s.declare("SecretDefinition/lease", `{`+dynamic+`, template: {data: {url: "amqp://{{ .username }}"}}}`)
		s.declare("SecretDefinition/kept", `{`+dynamic+`, deletionPolicy: Retain, name: renamed}`)
		s.declare("SecretDefinition/rendered", `{`+dynamic+`, template: {includeInputs: false, data: {url: "amqps://{{ .username }}"}}}`)
		s.step("Render again, and rename")

		s.secret("lease", `{stringData: {password: edited}}`)
		s.deleteSecret("rendered")
		s.step("Drift")

		s.note("every lease is revoked in Vault")
		s.WriteVault("sys/leases/revoke-prefix/shop/rabbitmq/creds/app", shop.Fields{"sync": true})
		s.step("Vault ends the leases")

		s.annotate("SecretDefinition/lease", rotateAt, "1")
		s.annotate("SecretDefinition/rendered", revokeAt, "1")
		s.step("Rotate, and revoke")

		s.declare("SecretDefinition/rendered", `{`+password+`}`)
		s.step("A definition stops issuing")

		s.remove("SecretDefinition/lease", "SecretDefinition/kept", "SecretDefinition/rendered")
		s.step("Delete")
	})
}

func TestCertificates(t *testing.T) {
	tell(t, definitions, func(s *story) {
		s.use(s.VaultBackend())
		s.declare("SecretDefinition/a", `{`+certificate+`}`)
		s.declare("SecretDefinition/b", `{`+certificate+`}`)
		s.declare("SecretDefinition/kept", `{`+certificate+`, deletionPolicy: Retain, mode: Observe}`)
		s.step("Issue")

		s.declare("SecretDefinition/a", `{certificate: {path: shop/pki/issue/app, commonName: a.example.com, dnsNames: [b.example.com]}}`)
		s.age("b", 10*time.Minute)
		s.declare("SecretDefinition/kept", `{`+certificate+`, deletionPolicy: Retain}`)
		s.step("The request changes, and a certificate falls due")

		s.deleteSecret("a")
		s.declare("SecretDefinition/b", `{`+certificate+`, labels: {team: a}}`)
		s.step("Drift, and an edit that needs no new certificate")

		s.annotate("SecretDefinition/a", rotateAt, "1")
		s.annotate("SecretDefinition/b", revokeAt, "1")
		s.step("Rotate, and revoke")

		s.remove("SecretDefinition/a", "SecretDefinition/b", "SecretDefinition/kept")
		s.step("Delete")
	})
}
