package content

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
)

// CertainFailure returns an error only if nothing in the store could make the definition work.
func (s *Spec) CertainFailure() error {
	if len(s.reads) == 0 && s.Order == nil {
		_, err := s.render(map[string][]byte{}, nil)
		return err
	}
	if s.templates != nil {
		if err := s.templates.Check(s.mayTakeIn); err != nil {
			return invalid("%w", err)
		}
	}
	for _, keys := range typed.Needs(s.Secret.Type) {
		if !slices.ContainsFunc(keys, s.mayHold) {
			return invalid("a Secret of type %s needs the key %s, which %s", s.Secret.Type, strings.Join(keys, " or "), s.whyAbsent(keys))
		}
	}
	return nil
}

// mayTakeIn reports whether some content of the store would give the templates this key.
func (s *Spec) mayTakeIn(name string) bool {
	switch {
	case s.Order == nil:
	case s.Order.Certificate == nil, name == corev1.TLSCertKey, name == corev1.TLSPrivateKeyKey, name == corev1.ServiceAccountRootCAKey:
		return true
	}
	return slices.ContainsFunc(s.keys, func(from key) bool { return from.name == name }) ||
		slices.ContainsFunc(s.imports, func(from fieldImport) bool {
			// In that format, the key does not tell what the field is called.
			return from.mayImport(name) || s.format == decode.ExternalSecrets && strings.HasPrefix(name, from.prefix)
		})
}

// mayHold reports whether some content of the store would give the Secret this key.
func (s *Spec) mayHold(name string) bool {
	_, rendered := s.templateText[name]
	return rendered || s.includeInputs && s.mayTakeIn(name)
}

func (s *Spec) whyAbsent(keys []string) string {
	if slices.ContainsFunc(keys, s.mayTakeIn) {
		return "includeInputs: false leaves out; add it to template.data"
	}
	return fmt.Sprintf("no entry gives it; name a key of keysMap or template.data %q", keys[0])
}
