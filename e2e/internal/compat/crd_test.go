package compat

import "testing"

func TestCRDs(t *testing.T) {
	const sample = `
== drop-in/other.yaml
{kind: CustomResourceDefinition, metadata: {name: others}, spec: {scope: Cluster}}
== bases/users.yaml
kind: CustomResourceDefinition
metadata: {name: users}
spec:
  scope: Namespaced
  names: {kind: User, shortNames: [u]}
  versions:
  - name: v1
    served: true
    subresources: {status: {}}
    additionalPrinterColumns: [{name: Ready}]
    schema:
      openAPIV3Schema:
        description: A user.
        required: [name]
        x-kubernetes-validations: [{rule: has(self.name), message: name it}]
        properties:
          name: {type: string, minLength: 2, maxLength: 9, pattern: ^a}
          mode: {enum: [A, B], default: A}
          count: {type: integer, nullable: true}
          tags: {type: array, items: {maxLength: 5}}
          rights: {x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [vhost]}
          labels: {additionalProperties: {maxLength: 7}}
          free: {x-kubernetes-preserve-unknown-fields: true}`
	plant(t, sample, []edit{
		{"new field with limits of its own", "  mode:", "  more: {required: [a], maxLength: 1, default: {}}\n          mode:", ""},
		{"rule on a new field", "it}]\n        properties:", "it}, {rule: '!has(self.more) || has(self.mode)'}]\n        properties:\n          more: {}", ""},
		{"new description", "A user.", "Someone.", ""},
		{"new message", "name it", "give a name", ""},
		{"new short name", "[u]", "[u, us]", ""},
		{"new version", "  versions:", "  versions:\n  - name: v2", ""},
		{"new column", "{name: Ready}", "{name: Ready}, {name: Age}", ""},
		{"wider enum", "[A, B]", "[C, B, A]", ""},
		{"wider bounds", "minLength: 2, maxLength: 9", "minLength: 1, maxLength: 10", ""},
		{"dropped limits", ", minLength: 2, maxLength: 9, pattern: ^a", "", ""},
		{"dropped rule", "[{rule: has(self.name), message: name it}]", "[]", ""},
		{"optional field", "[name]", "[]", ""},
		{"default list type spelled out", "type: array", "type: array, x-kubernetes-list-type: atomic", ""},

		{"removed kind", "{name: users}", "{name: people}", "users: was removed"},
		{"removed drop-in kind", "{name: others}", "{name: people}", "others: was removed"},
		{"renamed kind", "kind: User", "kind: Person", `users: kind lost "User"`},
		{"removed short name", "[u]", "[]", `users: shortNames lost "u"`},
		{"changed scope", "Namespaced", "Cluster", `users: scope changed from "Namespaced" to "Cluster"`},
		{"removed version", "name: v1", "name: v2", "users/v1: was removed"},
		{"version not served", "served: true", "served: false", "users/v1: served changed from true to false"},
		{"removed status", "{status: {}}", "{}", `users/v1: subresources changed from {"status":{}} to {}`},
		{"removed column", "{name: Ready}", "", "users/v1: lost the column Ready"},
		{"removed field", "count:", "number:", "users/v1 .count: was removed"},
		{"changed type", "integer", "string", `users/v1 .count: type changed from "integer" to "string"`},
		{"new required field", "[name]", "[name, mode]", "users/v1 .mode: became required"},
		{"narrower enum", "[A, B]", "[A]", `users/v1 .mode: enum changed from ["A","B"] to ["A"]`},
		{"new enum", "integer", "integer, enum: [1]", "users/v1 .count: enum changed from none to [1]"},
		{"lower maximum", "maxLength: 9", "maxLength: 8", "users/v1 .name: maxLength changed from 9 to 8"},
		{"higher minimum", "minLength: 2", "minLength: 3", "users/v1 .name: minLength changed from 2 to 3"},
		{"new maximum", "type: array", "type: array, maxItems: 99", "users/v1 .tags: maxItems changed from none to 99"},
		{"new minimum", "integer", "integer, minimum: 0", "users/v1 .count: minimum changed from none to 0"},
		{"changed pattern", "^a", "^b", `users/v1 .name: pattern changed from "^a" to "^b"`},
		{"new format", "integer", "integer, format: int32", `users/v1 .count: format changed from none to "int32"`},
		{"narrower items", "maxLength: 5", "maxLength: 4", "users/v1 .tags[]: maxLength changed from 5 to 4"},
		{"narrower map values", "maxLength: 7", "maxLength: 6", "users/v1 .labels.*: maxLength changed from 7 to 6"},
		{"map that is pruned", "additionalProperties: {maxLength: 7}", "", "users/v1 .labels: takes only the listed fields"},
		{"list that becomes a set", "type: array", "type: array, x-kubernetes-list-type: set", `users/v1 .tags: x-kubernetes-list-type changed from "atomic" to "set"`},
		{"changed list keys", "[vhost]", "[name]", `users/v1 .rights: x-kubernetes-list-map-keys changed from ["vhost"] to ["name"]`},
		{"changed default", "default: A", "default: B", `users/v1 .mode: default changed from "A" to "B"`},
		{"dropped default", ", default: A", "", `users/v1 .mode: default changed from "A" to none`},
		{"new default", "integer", "integer, default: 1", "users/v1 .count: default changed from none to 1"},
		{"null refused", ", nullable: true", "", "users/v1 .count: nullable changed from true to none"},
		{"unknown fields pruned", "x-kubernetes-preserve-unknown-fields: true", "", "users/v1 .free: x-kubernetes-preserve-unknown-fields changed from true to none"},
		{"type for a field that was free", "fields: true", "fields: true, properties: {a: {type: string}}", `users/v1 .free.a: type changed from none to "string"`},
		{"new rule", "integer", "integer, x-kubernetes-validations: [{rule: self > 0}]", "users/v1 .count: has the new or changed rule self > 0"},
		{"rule on an old field", "it}]", "it}, {rule: '!has(self.count) || has(self.mode)'}]", "users/v1 : has the new or changed rule !has(self.count) || has(self.mode)"},
		{
			"rule on a new field with a default", "it}]\n        properties:", "it}, {rule: '!has(self.more) || has(self.mode)'}]\n        properties:\n          more: {default: 1}",
			"users/v1 : has the new or changed rule !has(self.more) || has(self.mode)",
		},
		{"changed rule", "self.name", "self.mode", "users/v1 : has the new or changed rule has(self.mode)"},
		{"rule that runs more often", "message: name it", "optionalOldSelf: true", "users/v1 : has the new or changed rule has(self.name) (optionalOldSelf: true)"},
		{"unknown keyword", "integer", "integer, x-novel: 1", "users/v1 .count: x-novel changed from none to 1"},
		{"keyword that is not judged", "integer", "integer, not: {enum: [1]}", `users/v1 .count: not changed from none to {"enum":[1]}`},
	}, func(t *testing.T, before, after string) ([]string, error) {
		return CRDs(unpack(t, before), unpack(t, after))
	})
}
