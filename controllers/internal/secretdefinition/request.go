package secretdefinition

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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

// request is a definition as its store understands it: every path canonical, and every
// template parsed.
type request struct {
	// secret lacks only its data.
	secret secret.Want
	// reads holds each secret once, in the order of first use.
	reads []read

	imports []fieldImport
	keys    []key
	order   *store.Order // nil without dynamic and certificate

	templates     *template.Set // nil without a template
	templateText  map[string]string
	includeInputs bool

	format decode.Format
	// keepEmptyRows imports the fields that have neither a name nor a value.
	keepEmptyRows bool
	// warn tells of what leaves the definition Ready.
	warn func(reason, message string)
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

type key struct {
	source
	name string
}

type fieldImport struct {
	source
	prefix           string
	include, exclude secretsv1alpha1.FieldPatterns
}

func newRequest(definition *secretsv1alpha1.SecretDefinition, naming store.Naming) (*request, error) {
	spec := &definition.Spec
	r := &request{includeInputs: true, warn: func(string, string) {}, secret: secret.Want{
		Name:        secretName(definition),
		Type:        spec.Type,
		Labels:      secretLabels(definition),
		Annotations: secretAnnotations(definition),
		Immutable:   spec.Immutable,
		Policy:      spec.DeletionPolicy,
	}}
	var err error
	if r.format, err = valueFormat(definition); err != nil {
		return nil, err
	}
	for i, from := range spec.DataFrom {
		s, err := r.addSource(fmt.Sprintf("dataFrom[%d]", i), from.Source, from.Key, naming)
		if err != nil {
			return nil, err
		}
		r.imports = append(r.imports, fieldImport{source: s, prefix: from.Prefix, include: from.Include, exclude: from.Exclude})
	}
	for _, name := range slices.Sorted(maps.Keys(spec.KeysMap)) {
		from := spec.KeysMap[name]
		s, err := r.addSource("keysMap."+name, from.Source, from.Key, naming)
		if err != nil {
			return nil, err
		}
		r.keys = append(r.keys, key{source: s, name: name})
	}
	if r.order, err = newOrder(spec, naming); err != nil {
		return nil, err
	}
	if spec.Certificate != nil {
		r.secret.Type = cmp.Or(spec.Type, corev1.SecretTypeTLS)
	}
	if spec.Template != nil {
		if r.templates, err = template.Parse(spec.Template.Data); err != nil {
			return nil, invalid("%w", err)
		}
		r.templates.LikeSprig = r.format != decode.Plain
		r.templateText, r.includeInputs = spec.Template.Data, ptr.Deref(spec.Template.IncludeInputs, true)
	}
	return r, nil
}

func (r *request) addSource(entry string, from secretsv1alpha1.Source, field string, naming store.Naming) (source, error) {
	path, err := naming.Canonical(from.Path)
	if err != nil {
		return source{}, fmt.Errorf("%s: %w", entry, err)
	}
	ref := store.Ref{Path: path, Version: strings.TrimSpace(from.Version)}
	switch i := slices.IndexFunc(r.reads, func(other read) bool { return other.ref == ref }); {
	case i >= 0:
		r.reads[i].optional = r.reads[i].optional && from.Optional
	case len(r.reads) == maxReads:
		return source{}, invalid("the definition reads more than %d different paths and versions; split it", maxReads)
	default:
		r.reads = append(r.reads, read{ref: ref, optional: from.Optional})
	}
	return source{entry: entry, ref: ref, field: field, base64: from.Encoding == secretsv1alpha1.EncodingBase64, optional: from.Optional}, nil
}

// needs returns all that the grant has to cover.
func (r *request) needs() (needs grant.Secrets) {
	for _, read := range r.reads {
		needs.Paths = append(needs.Paths, read.ref.Path)
	}
	switch {
	case r.order == nil:
	case r.order.Certificate != nil:
		needs.CertificatePaths = []string{r.order.Path}
	default:
		needs.DynamicPaths = []string{r.order.Path}
	}
	return needs
}

func secretName(definition *secretsv1alpha1.SecretDefinition) string {
	return cmp.Or(definition.Spec.Name, definition.Name)
}

func invalid(format string, args ...any) error {
	return failure.New(corev1alpha1.ReasonInvalidSpec, format, args...)
}
