package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// values derives the chart's schema and reference page from values.yaml.
func (out output) values(crds []crd) error {
	const source = chartDir + "values.yaml"
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	p := newPage("Chart values", source, "Helm refuses a value that is not listed here. [Install](../guides/install.md) shows them in use.")
	p.table("Value", "Default", "Meaning")
	schema, err := describeSection(p, "", document.Content[0])
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	out["docs/reference/values.md"] = p.Bytes()

	definitions := object{"namespace": object{"type": "string", "pattern": "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"}}
	for _, c := range crds {
		if c.Spec.Names.Kind == "Backend" {
			backend := strictSchema(c.schema().Properties["spec"])
			backend["type"] = []string{"object", "null"} // null drops a Backend that an earlier values file gave
			definitions["backend"] = backend
		}
	}
	// A parent chart passes global, and enabled if it has a condition.
	maps.Copy(schema["properties"].(object), object{"global": object{"type": "object"}, "enabled": object{"type": "boolean"}})
	maps.Copy(schema, object{"$schema": "http://json-schema.org/draft-07/schema#", "$comment": fmt.Sprintf(notice, source), "definitions": definitions})
	text, err := json.MarshalIndent(schema, "", "  ")
	out[chartDir+"values.schema.json"] = append(text, '\n')
	return err
}

// describeSection returns the schema of a mapping, and adds its values to the page. A key with
// a comment is a value, and one without is another section.
func describeSection(p *page, prefix string, section *yaml.Node) (object, error) {
	if section.Kind != yaml.MappingNode || len(section.Content) == 0 {
		return nil, fmt.Errorf("%s needs a comment that says what it does", strings.TrimSuffix(prefix, "."))
	}
	properties := object{}
	for i := 0; i < len(section.Content); i += 2 {
		key, value := section.Content[i], section.Content[i+1]
		var err error
		if key.HeadComment == "" {
			properties[key.Value], err = describeSection(p, prefix+key.Value+".", value)
		} else {
			properties[key.Value], err = describeValue(p, prefix+key.Value, key.HeadComment, value)
		}
		if err != nil {
			return nil, err
		}
	}
	return object{"type": "object", "properties": properties, "additionalProperties": false}, nil
}

func describeValue(p *page, name, comment string, node *yaml.Node) (object, error) {
	types := map[string]string{"!!str": "string", "!!int": "integer", "!!bool": "boolean", "!!seq": "array", "!!map": "object"}
	meaning, more, _ := strings.Cut(comment, "# schema:")
	meaning = oneLine(strings.ReplaceAll(meaning, "# ", ""))
	schema := object{}
	if err := yaml.Unmarshal([]byte(more), &schema); err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", name, err)
	}
	if schema["type"] == nil {
		schema["type"] = types[node.ShortTag()]
	}
	schema["description"] = meaning

	var value any
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	text, err := json.Marshal(value)
	p.row(code(name), code(string(text)), meaning)
	return schema, err
}

// strictSchema keeps the shape of a CRD's schema and refuses unknown fields. The rest is the API server's to check.
func strictSchema(s apiextensionsv1.JSONSchemaProps) object {
	schema := object{"type": s.Type}
	if len(s.Properties) > 0 {
		properties := object{}
		for name, property := range s.Properties {
			properties[name] = strictSchema(property)
		}
		schema["properties"], schema["additionalProperties"] = properties, false
	}
	if s.Items != nil {
		schema["items"] = strictSchema(*s.Items.Schema)
	}
	if len(s.Required) > 0 {
		schema["required"] = s.Required
	}
	if len(s.Enum) > 0 {
		schema["enum"] = s.Enum
	}
	return schema
}
