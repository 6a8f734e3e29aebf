package compat

import (
	"cmp"
	"fmt"
	"regexp"
)

// schemas compares JSON schemas. The later one must accept all that the earlier one did, and
// store it in the same way. What cannot be proved, as of two patterns, counts as a break.
type schemas struct {
	*breaks
	// pruned is set for a CRD, whose objects hold no fields but the listed ones unless it says so.
	pruned bool
}

func (s schemas) compare(path string, before, after object) {
	for _, keyword := range keys(before, after) {
		was, is := before[keyword], after[keyword]
		switch keyword {
		case "description", "title", "example", "examples", "externalDocs", "$comment":
		case "properties":
			s.properties(path, before, after)
		case "definitions":
			for name, definition := range asObject(was) {
				s.nested(path+"#"+name, keyword, definition, asObject(is)[name])
			}
		case "items":
			s.nested(path+"[]", keyword, was, is)
		case "additionalProperties":
			s.additional(path, s.others(before), s.others(after))
		case "required":
			for _, name := range missing(is, was) {
				s.add(fmt.Sprint(path, ".", name), "became required")
			}
		case "type", "enum":
			if is != nil && (was == nil || len(missing(was, is)) > 0) {
				s.changed(path, keyword, was, is)
			}
		case "maximum", "maxLength", "maxItems", "maxProperties":
			if is != nil && !atMost(was, is) {
				s.changed(path, keyword, was, is)
			}
		case "minimum", "minLength", "minItems", "minProperties":
			if is != nil && !atMost(is, was) {
				s.changed(path, keyword, was, is)
			}
		case "pattern", "format", "multipleOf", "uniqueItems", "exclusiveMinimum", "exclusiveMaximum":
			if is != nil && is != false {
				s.same(path, keyword, was, is)
			}
		case "nullable", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string":
			if was == true {
				s.same(path, keyword, was, is)
			}
		case "x-kubernetes-list-type":
			s.same(path, keyword, cmp.Or(was, "atomic"), cmp.Or(is, "atomic"))
		case "x-kubernetes-validations":
			for _, rule := range missing(rules(is), rules(was)) {
				if !onlyForNewField(fmt.Sprint(rule), before, after) {
					s.add(path, "has the new or changed rule %s", rule)
				}
			}
		default:
			s.same(path, keyword, was, is)
		}
	}
}

// guardedRule matches a rule that holds wherever one field is absent. It has no ?, which binds less tightly than ||.
var guardedRule = regexp.MustCompile(`^!has\(self\.(\w+)\) \|\| [^?]*$`)

// onlyForNewField reports whether a rule can refuse only objects with a field that no earlier one can have.
func onlyForNewField(rule string, before, after object) bool {
	guard := guardedRule.FindStringSubmatch(rule)
	if guard == nil || before["x-kubernetes-preserve-unknown-fields"] == true {
		return false
	}
	was, is := asObject(before["properties"])[guard[1]], asObject(asObject(after["properties"])[guard[1]])
	return was == nil && is != nil && is["default"] == nil
}

// nested compares two schemas, of which an absent one allows anything.
func (s schemas) nested(path, keyword string, was, is any) {
	if was != nil && asObject(was) == nil || is != nil && asObject(is) == nil {
		s.same(path, keyword, was, is)
		return
	}
	s.compare(path, asObject(was), asObject(is))
}

func (s schemas) properties(path string, before, after object) {
	had, has := asObject(before["properties"]), asObject(after["properties"])
	for _, name := range keys(had, has) {
		switch field := path + "." + name; {
		case has[name] == nil:
			s.add(field, "was removed")
		case had[name] != nil:
			s.nested(field, "schema", had[name], has[name])
		case s.others(before) != false:
			// The name was in use already, as one of any.
			s.compare(field, asObject(s.others(before)), asObject(has[name]))
		}
	}
}

// others returns what an object's unlisted fields may be: a schema, true or false.
func (s schemas) others(schema object) any {
	if others := schema["additionalProperties"]; others != nil {
		return others
	}
	return !s.pruned || schema["x-kubernetes-preserve-unknown-fields"] == true
}

func (s schemas) additional(path string, was, is any) {
	switch {
	case was == false, is == true:
	case is == false:
		s.add(path, "takes only the listed fields")
	default:
		s.compare(path+".*", asObject(was), asObject(is))
	}
}

func atMost(low, high any) bool {
	a, first := low.(float64)
	b, second := high.(float64)
	return first && second && a <= b
}

// rules returns what decides the verdict of each CEL rule, without how a refusal is worded.
func rules(validations any) []any {
	var all []any
	for _, validation := range asList(validations) {
		text := ""
		for _, key := range keys(asObject(validation), nil) {
			switch value := asObject(validation)[key]; key {
			case "message", "messageExpression", "reason", "fieldPath":
			case "rule":
				text = fmt.Sprint(value) + text
			default:
				text += fmt.Sprintf(" (%s: %v)", key, value)
			}
		}
		all = append(all, text)
	}
	return all
}
