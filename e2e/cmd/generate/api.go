package main

import (
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// apiReference lists every field by its path, from the schemas that the API server enforces.
func (out output) apiReference(crds []crd) {
	var links []string
	for _, c := range crds {
		links = append(links, fmt.Sprintf("[%s](#%s)", c.Spec.Names.Kind, strings.ToLower(c.Spec.Names.Kind)))
	}
	p := newPage("API reference", "apis/", "The kinds are "+strings.Join(links, ", ")+
		". All are namespaced, and `kubectl get credkeel` lists them. `kubectl explain` shows the same text.")
	for _, c := range crds {
		p.paragraph("## " + c.Spec.Names.Kind)
		p.paragraph(fmt.Sprintf("`%s/%s`, short name `%s`. %s",
			c.Spec.Group, c.Spec.Versions[0].Name, strings.Join(c.Spec.Names.ShortNames, "`, `"), plain(c.schema().Description)))
		p.table("Field", "Type", "Meaning", "Rules")
		for _, part := range []string{"spec", "status"} {
			describeField(p, part, c.schema().Properties[part], slices.Contains(c.schema().Required, part))
		}
	}
	out["docs/reference/api.md"] = p.Bytes()
}

func describeField(p *page, path string, s apiextensionsv1.JSONSchemaProps, required bool) {
	kind, element, inside := s.Type, s, path
	switch {
	case s.Items != nil:
		element, inside = *s.Items.Schema, path+"[]"
		kind = "list of " + element.Type
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		element, inside = *s.AdditionalProperties.Schema, path+".*"
		kind = "map of " + element.Type
	}
	var rules []string
	if required {
		rules = append(rules, "required")
	}
	rules = append(rules, describeRules(s)...)
	if each := describeRules(element); inside != path && len(each) > 0 {
		rules = append(rules, "each: "+strings.Join(each, "; "))
	}
	p.row(code(path), kind, plain(s.Description), strings.Join(rules, "; "))
	if path == "status.conditions" { // Kubernetes' own type
		return
	}
	for _, name := range sortedKeys(element.Properties) {
		describeField(p, inside+"."+name, element.Properties[name], slices.Contains(element.Required, name))
	}
}

func describeRules(s apiextensionsv1.JSONSchemaProps) []string {
	var rules []string
	value := func(v apiextensionsv1.JSON) string { return code(strings.Trim(string(v.Raw), `"`)) }
	if s.Default != nil {
		rules = append(rules, "default "+value(*s.Default))
	}
	var choices []string
	for _, choice := range s.Enum {
		choices = append(choices, value(choice))
	}
	if choices != nil {
		rules = append(rules, "one of "+strings.Join(choices, ", "))
	}
	rules = slices.Concat(rules, limit("at least %.0f", s.Minimum), limit("at most %.0f", s.Maximum),
		limit("at most %d characters", s.MaxLength), limit("at most %d items", s.MaxItems), limit("at most %d keys", s.MaxProperties))
	if s.Pattern != "" {
		rules = append(rules, "matches "+code(s.Pattern))
	}
	for _, validation := range s.XValidations {
		rules = append(rules, plain(validation.Message))
	}
	return rules
}

func limit[T int64 | float64](format string, bound *T) []string {
	if bound == nil {
		return nil
	}
	return []string{fmt.Sprintf(format, *bound)}
}
