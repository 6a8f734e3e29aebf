// Package content works out a Secret's data from a definition and the values in its store. It knows
// nothing of the loop, and only Spec.Read does I/O.
//
// Read the files in the order in which they are used. spec.go parses the definition, with the Secret's
// labels and annotations from metadata.go. read.go fetches the values, and find.go lists those of find.
// inputs.go picks the keys of keysMap out of them, and imports.go those of dataFrom, by patterns.go and
// rewrite.go. render.go adds issued values and templates, and checks the result. check.go tells what can
// never work, without the store.
package content

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/template"
	"github.com/credkeel/credkeel/providers/store"
)

// maxReads is how many different secrets one definition may read.
const maxReads = 256

// Spec is a definition as its store understands it: every path canonical, and every template parsed.
// It does not change once Parse has returned it.
type Spec struct {
	// Secret lacks only its data.
	Secret secret.Want
	// Order is what dynamic, certificate or registryToken has the store issue, or nil.
	Order *store.Order
	// Generators is what is drawn at random.
	Generators Generators

	// reads holds each secret once, in the order of first use.
	reads   []read
	imports []fieldImport
	keys    []key
	format  decode.Format
	// expressionSize is that of all the regular expressions.
	expressionSize int

	templates     *template.Set // nil without a template
	templateText  map[string]string
	includeInputs bool
	// templateErr is why the templates of template.from are unknown.
	templateErr error
}

// read is one version of one secret.
type read struct {
	ref store.Ref
	// optional is set if every entry that uses it is.
	optional bool
}

// source is what an entry of keysMap and one of dataFrom have in common.
type source struct {
	// entry is its place in the spec, for messages.
	entry    string
	ref      store.Ref
	field    string
	base64   bool
	optional bool
}

// key is an entry of keysMap.
type key struct {
	source
	name  string
	whole bool
}

// Parse checks a definition against the naming rules of its store.
func Parse(definition *secretsv1alpha1.SecretDefinition, naming store.Naming) (*Spec, error) {
	spec := &definition.Spec
	s := &Spec{includeInputs: true, Secret: secret.Want{
		Name:        SecretName(definition),
		Type:        spec.Type,
		Labels:      secretLabels(definition),
		Annotations: secretAnnotations(definition),
		Immutable:   spec.Immutable,
		Policy:      spec.DeletionPolicy,
	}}
	var err error
	if s.format, err = valueFormat(definition); err != nil {
		return nil, err
	}
	for i, from := range spec.DataFrom {
		if err := s.addImport(fmt.Sprintf("dataFrom[%d]", i), from, naming); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.KeysMap)) {
		from := spec.KeysMap[name]
		src, err := s.addSource("keysMap."+name, from.Source, from.Key, naming)
		if err != nil {
			return nil, err
		}
		s.keys = append(s.keys, key{source: src, name: name, whole: from.Whole})
	}
	if s.Generators, err = parseGenerators(spec, naming); err != nil {
		return nil, err
	}
	if s.Order, err = newOrder(spec, naming); err != nil {
		return nil, err
	}
	s.Secret.Type = cmp.Or(spec.Type, s.orderType())
	if spec.Template != nil {
		if s.templates, err = template.Parse(spec.Template.Data); err != nil {
			return nil, invalid("%w", err)
		}
		s.templates.LikeSprig = s.format != decode.Plain
		s.templateText, s.includeInputs = spec.Template.Data, ptr.Deref(spec.Template.IncludeInputs, true)
	}
	return s, nil
}

func (s *Spec) addSource(entry string, from secretsv1alpha1.Source, field string, naming store.Naming) (source, error) {
	ref, err := naming.Ref(from.Path, from.Version)
	if err != nil {
		return source{}, fmt.Errorf("%s: %w", entry, err)
	}
	switch i := slices.IndexFunc(s.reads, func(other read) bool { return other.ref == ref }); {
	case i >= 0:
		s.reads[i].optional = s.reads[i].optional && from.Optional
	case len(s.reads) == maxReads:
		return source{}, invalid("the definition reads more than %d different paths and versions; split it", maxReads)
	default:
		s.reads = append(s.reads, read{ref: ref, optional: from.Optional})
	}
	return newSource(entry, ref, from, field), nil
}

func newSource(entry string, ref store.Ref, from secretsv1alpha1.Source, field string) source {
	return source{entry: entry, ref: ref, field: field, base64: from.Encoding == secretsv1alpha1.EncodingBase64, optional: from.Optional}
}

func valueFormat(definition *secretsv1alpha1.SecretDefinition) (decode.Format, error) {
	switch format := definition.Annotations[secretsv1alpha1.ValueFormatAnnotation]; format {
	case "":
		return decode.Plain, nil
	case secretsv1alpha1.ValueFormatExternalSecrets:
		return decode.ExternalSecrets, nil
	case secretsv1alpha1.ValueFormatVaultSecretsOperator:
		return decode.VaultSecretsOperator, nil
	default:
		return decode.Plain, invalid("the annotation %s is %.64q; write %s or %s, or remove it",
			secretsv1alpha1.ValueFormatAnnotation, format, secretsv1alpha1.ValueFormatExternalSecrets, secretsv1alpha1.ValueFormatVaultSecretsOperator)
	}
}

// Needs returns all that the grant has to cover.
func (s *Spec) Needs() (needs grant.Secrets) {
	for _, read := range s.reads {
		needs.Paths = append(needs.Paths, read.ref.Path)
	}
	for _, from := range s.imports {
		if from.find != nil {
			needs.FindPaths = append(needs.FindPaths, from.find.under)
		}
	}
	needs.WritePaths = s.Generators.Paths()
	s.orderNeeds(&needs)
	return needs
}

// SecretName returns the name of a definition's Secret.
func SecretName(definition *secretsv1alpha1.SecretDefinition) string {
	return cmp.Or(definition.Spec.Name, definition.Name)
}

func invalid(format string, args ...any) error {
	return failure.New(corev1alpha1.ReasonInvalidSpec, format, args...)
}
