package compat

import "testing"

func TestChart(t *testing.T) {
	const sample = `
== values.yaml
rbac: {create: true}
podLabels: {}
== values.schema.json
{"additionalProperties": false,
 "definitions": {"backend": {"required": ["url"]}},
 "properties": {
  "rbac": {"additionalProperties": false, "properties": {"create": {"type": "boolean"}}},
  "podLabels": {"type": ["object", "null"]},
  "backends": {"additionalProperties": {"$ref": "#/definitions/backend"}}}}`
	plant(t, sample, []edit{
		{"new value", "{create: true}", "{create: true, more: 1}", ""},
		{"new value in the schema", `{"create":`, `{"more": {"type": "string"}, "create":`, ""},
		{"further type", `"boolean"`, `["boolean", "string"]`, ""},
		{"renamed value", "create", "make", "values.schema.json .rbac.create: was removed\nvalues.yaml .rbac.create: was removed"},
		{"changed default", "create: true", "create: false", "values.yaml .rbac.create: default changed from true to false"},
		{"default in an empty map", "podLabels: {}", "podLabels: {a: b}", `values.yaml .podLabels: default changed from {} to {"a":"b"}`},
		{"dropped type", `["object", "null"]`, `"object"`, `values.schema.json .podLabels: type changed from ["object","null"] to "object"`},
		{"closed map", `"null"]`, `"null"], "additionalProperties": false`, "values.schema.json .podLabels: takes only the listed fields"},
		{"type for a free key", `"null"]`, `"null"], "properties": {"a": {"type": "string"}}`, `values.schema.json .podLabels.a: type changed from none to "string"`},
		{"narrower definition", `["url"]`, `["url", "name"]`, "values.schema.json #backend.name: became required"},
		{"other definition", "s/backend", "s/other", `values.schema.json .backends.*: $ref changed from "#/definitions/backend" to "#/definitions/other"`},
	}, func(t *testing.T, before, after string) ([]string, error) {
		return Chart(unpack(t, before), unpack(t, after))
	})
}
