package secretpush

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

const maxFieldName = 253

var errNoSecret = errors.New("does not exist")

// source is what a push takes from its Secret: either fields, or one whole value.
type source struct {
	fields map[string]string
	value  []byte
	// version is the Secret's resource version.
	version string
}

func checkFields(fields map[string]string) error {
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if field == "" || len(field) > maxFieldName || strings.ContainsFunc(field, unicode.IsControl) {
			return invalid("fields has the name %.64q; a field's name is 1 to %d bytes, with no control character", field, maxFieldName)
		}
		if key := fields[field]; len(validation.IsConfigMapKey(key)) > 0 {
			return invalid("fields.%s is %.64q, which cannot be a key of a Secret; write <field in the store>: <key of the Secret>", field, key)
		}
	}
	return nil
}

func readSource(ctx context.Context, p *pass) (source, error) {
	secret, err := p.Secrets.Get(ctx, p.Object.Spec.SecretRef.Name)
	if err != nil {
		return source{}, err
	}
	return take(&p.Object.Spec, secret)
}

// take picks a push's values out of its Secret, which may be nil. It says nothing of the content
// of one that is not exportable.
func take(spec *secretsv1alpha1.SecretPushSpec, secret *corev1.Secret) (source, error) {
	name := spec.SecretRef.Name
	if secret == nil {
		return source{}, lacking(name, errNoSecret)
	}
	if secret.Annotations[secretsv1alpha1.ExportableAnnotation] != "true" {
		return source{}, failure.New(corev1alpha1.ReasonDenied,
			"Secret %q is not exportable, so the store is left as it is; annotate it %s=true, or set exportable on the SecretDefinition that writes it",
			name, secretsv1alpha1.ExportableAnnotation)
	}

	keys := spec.Fields
	if spec.Value != "" {
		keys = map[string]string{"": spec.Value}
	} else if len(keys) == 0 {
		keys = map[string]string{}
		for key := range secret.Data {
			keys[key] = key
		}
	}
	var missing, binary []string
	empty := true
	for _, key := range slices.Compact(slices.Sorted(maps.Values(keys))) {
		value, ok := secret.Data[key]
		if empty = empty && len(value) == 0; !ok {
			missing = append(missing, fmt.Sprintf("%q", key))
		} else if !utf8.Valid(value) {
			binary = append(binary, key)
		}
	}
	switch {
	case len(missing) > 0:
		return source{}, lacking(name, errors.New("has no key "+text.Sample(missing, ", ")))
	case empty:
		return source{}, lacking(name, errors.New("holds nothing to push"))
	case spec.Value != "":
		return source{value: secret.Data[spec.Value], version: secret.ResourceVersion}, nil
	case len(binary) > 0:
		return source{}, invalid("key %q of Secret %q is binary, and a field holds only UTF-8 text; leave it out with fields, keep it as base64, or push it alone to Secrets Manager with value", binary[0], name)
	}
	taken := source{fields: map[string]string{}, version: secret.ResourceVersion}
	for field, key := range keys {
		taken.fields[field] = string(secret.Data[key])
	}
	return taken, nil
}

func lacking(name string, what error) error {
	return failure.New(corev1alpha1.ReasonNotFound, "Secret %q %w, so the store is left as it is", name, what)
}
