package convert

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

type externalTemplate struct {
	Type          corev1.SecretType `json:"type"`
	EngineVersion string            `json:"engineVersion"`
	MergePolicy   string            `json:"mergePolicy"`
	Data          map[string]string `json:"data"`
	TemplateFrom  []templateFrom    `json:"templateFrom"`
	Metadata      externalMetadata  `json:"metadata"`
}

type externalMetadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

type templateFrom struct {
	ConfigMap        *templateRef `json:"configMap"`
	Secret           *templateRef `json:"secret"`
	Literal          *string      `json:"literal"`
	Target           string       `json:"target"`
	DecodingStrategy string       `json:"valuesDecodingStrategy"`
}

type templateRef struct {
	Name  string `json:"name"`
	Items []struct {
		Key        string `json:"key"`
		TemplateAs string `json:"templateAs"`
	} `json:"items"`
}

func (e *externalConversion) template() error {
	t := e.old.Target.Template
	if t == nil {
		return nil
	}
	if version := cmp.Or(t.EngineVersion, "v2"); version != "v2" {
		return unsupported("engineVersion", version, "move to v2 first")
	}
	for _, entries := range []map[string]string{t.Metadata.Labels, t.Metadata.Annotations} {
		for key, value := range entries {
			if strings.Contains(key+value, "{{") {
				return errors.New("its Secret's labels or annotations are templates, and Credkeel puts no secret there")
			}
		}
	}
	e.spec.Type, e.templates = t.Type, map[string]string{}
	setMetadata(&e.spec, t.Metadata.Labels, t.Metadata.Annotations)
	if len(t.Data)+len(t.TemplateFrom) == 0 {
		return nil
	}
	e.spec.Template = &secretsv1alpha1.Template{Data: t.Data, IncludeInputs: new(t.MergePolicy == "Merge")}
	for _, from := range t.TemplateFrom {
		if err := e.templateFrom(from); err != nil {
			return err
		}
	}
	known := maps.Clone(e.templates)
	maps.DeleteFunc(known, func(_, text string) bool { return text == "" })
	maps.Copy(e.templates, t.Data)
	if len(known) == 0 {
		return nil
	}
	// The operator reads these only in a cluster, so it is shown them here as if they were in the spec.
	probe := newDefinition(e.item, secretsv1alpha1.SecretDefinitionSpec{
		Template: &secretsv1alpha1.Template{Data: known},
		DataFrom: []secretsv1alpha1.DataSource{{Source: secretsv1alpha1.Source{Path: "any"}}},
	})
	return e.Review(spelledLike(secretsv1alpha1.ValueFormatExternalSecrets, probe), nil)
}

func (e *externalConversion) templateFrom(from templateFrom) (err error) {
	switch {
	case from.Literal != nil:
		return errors.New("a literal in templateFrom computes the Secret's keys, and Credkeel's templates only their values; write each key in template.data")
	case !strings.EqualFold(cmp.Or(from.Target, "Data"), "Data"):
		return unsupported("the templateFrom target", from.Target, "templates write only a Secret's keys")
	case cmp.Or(from.DecodingStrategy, "None") != "None":
		return unsupported("valuesDecodingStrategy", from.DecodingStrategy, "call b64dec in the template")
	}
	var source secretsv1alpha1.TemplateSource
	if from.ConfigMap != nil {
		if source.ConfigMap, err = e.templateRef("ConfigMap", *from.ConfigMap); err != nil {
			return err
		}
	}
	if from.Secret != nil {
		source.Secret, err = e.templateRef("Secret", *from.Secret)
		e.item.Exports = append(e.item.Exports, from.Secret.Name)
	}
	e.spec.Template.From = append(e.spec.Template.From, source)
	return err
}

func (e *externalConversion) templateRef(kind string, old templateRef) (*secretsv1alpha1.TemplateRef, error) {
	ref, texts := &secretsv1alpha1.TemplateRef{Name: old.Name}, e.data(e.item, kind, e.item.Meta.Namespace, old.Name)
	for _, entry := range old.Items {
		if scope := cmp.Or(entry.TemplateAs, "Values"); scope != "Values" {
			return nil, unsupported("templateAs", scope, "a template gives one key's value; give each key a template of its own")
		}
		if e.templates[entry.Key] = texts[entry.Key]; !slices.Contains(ref.Keys, entry.Key) {
			ref.Keys = append(ref.Keys, entry.Key)
		}
	}
	if ref.Keys == nil {
		return nil, errors.New("an entry of templateFrom has no items; drop it")
	}
	if texts == nil {
		e.item.note("%s %q was not found, so its templates are unchecked", kind, old.Name)
	}
	return ref, nil
}

// setMetadata gives the Secret these entries alone, and none of the definition's.
func setMetadata(spec *secretsv1alpha1.SecretDefinitionSpec, labels, annotations map[string]string) {
	spec.Labels, spec.Annotations = map[string]secretsv1alpha1.LabelValue{}, map[string]string{}
	for key, value := range labels {
		spec.Labels[key] = secretsv1alpha1.LabelValue(value)
	}
	maps.Copy(spec.Annotations, annotations)
}
