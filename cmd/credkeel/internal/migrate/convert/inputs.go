package convert

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// inputs says how the values that Credkeel draws or is issued differ from the old operator's, so
// that templates can give the Secret the keys it had.
type inputs struct {
	// computed has, for each of the old names that Credkeel lacks, the template expression that gives its value.
	computed map[string]string
	// same, added and lost are the names that both have, that only Credkeel has, and that nothing gives.
	same, added, lost []string
	// hidden are old names that templates could read, and that the Secret did not hold.
	hidden []string
}

// names returns the old names.
func (in *inputs) names() []string {
	return slices.Concat(slices.Sorted(maps.Keys(in.computed)), in.same, in.lost)
}

// keep has the Secret hold these of Credkeel's names.
func (in *inputs) keep(names ...string) {
	in.same = append(in.same, names...)
	in.added = slices.DeleteFunc(slices.Clone(in.added), func(name string) bool { return slices.Contains(in.same, name) })
}

// give records that the old name is Credkeel's name own, passed through a pipeline such as " | b64enc", or through none.
func (in *inputs) give(old, own, pipeline string) {
	if old == own && pipeline == "" {
		in.same = append(in.same, old)
		return
	}
	in.compute(old, field(own)+pipeline)
	if old != own {
		in.added = append(in.added, own)
	}
}

func (in *inputs) compute(old, expression string) {
	if in.computed == nil {
		in.computed = map[string]string{}
	}
	in.computed[old] = expression
}

// apply rewrites spec's templates for Credkeel's names, and adds those that it takes to keep the Secret's keys.
func (in *inputs) apply(item *Item, spec *secretsv1alpha1.SecretDefinitionSpec) error {
	template := spec.Template
	if template == nil {
		template = &secretsv1alpha1.Template{IncludeInputs: new(true)}
	}
	if len(template.From) > 0 && len(in.computed) > 0 {
		return errors.New("its templateFrom reads values that have other names here; move those templates to template.data")
	}
	data := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(template.Data)) {
		var problem error
		data[key] = replaceInputs(template.Data[key], func(name string) string {
			if slices.Contains(in.lost, name) {
				problem = fmt.Errorf("template %q reads %s, which Credkeel does not give", key, name)
			}
			return in.computed[name]
		})
		if problem != nil {
			return problem
		}
	}
	if *template.IncludeInputs {
		template.IncludeInputs = new(in.write(item, spec, data))
	}
	if len(data) > 0 {
		template.Data, spec.Template = data, template
	}
	return nil
}

// write adds to data the templates for the old names, and reports whether the Secret can hold Credkeel's inputs too.
func (in *inputs) write(item *Item, spec *secretsv1alpha1.SecretDefinitionSpec, data map[string]string) (includeInputs bool) {
	shown := func(name string) bool { _, taken := data[name]; return !taken && !slices.Contains(in.hidden, name) }
	if lost := slices.DeleteFunc(slices.Clone(in.lost), func(name string) bool { return !shown(name) }); len(lost) > 0 {
		item.note("the Secret loses %s", keysNamed(lost))
	}
	for name, expression := range in.computed {
		if shown(name) {
			data[name] = "{{ " + expression + " }}"
		}
	}
	switch {
	case len(in.added) == 0:
		return true
	case len(spec.DataFrom) > 0 || spec.Dynamic != nil:
		// The other inputs are not known, so none can be left out.
		item.note("the Secret gains %s", keysNamed(in.added))
		return true
	}
	for _, name := range slices.AppendSeq(slices.Clone(in.same), maps.Keys(spec.KeysMap)) {
		if shown(name) {
			data[name] = "{{ " + field(name) + " }}"
		}
	}
	return false
}

func keysNamed(names []string) string {
	if len(names) == 1 {
		return "the key " + names[0]
	}
	return "the keys " + strings.Join(names, ", ")
}
