package secretdefinition

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
)

// The reasons of warnings.
const (
	reasonUnknownType     = "UnknownType"
	reasonNothingIncluded = "NothingIncluded"
	reasonUnusableValue   = "UnusableValue"
)

// review says what can be said without the store, and has later warnings go to the pass too.
// Only a preview is stopped by it: the operator has leases to renew whatever is wrong with the rest.
func (r *request) review(p *pass) error {
	r.warn = p.Warn
	if doubt := typed.Misspelling(r.secret.Type); doubt != "" {
		r.warn(reasonUnknownType, doubt)
	}
	if !p.Preview {
		return nil
	}
	return r.certainFailure()
}

// certainFailure returns an error only if nothing in the store could make the definition work.
func (r *request) certainFailure() error {
	if len(r.reads) == 0 && r.order == nil {
		_, err := r.content(nil)
		return err
	}
	if r.templates != nil {
		if err := r.templates.Check(r.mayTakeIn); err != nil {
			return invalid("%w", err)
		}
	}
	for _, keys := range typed.Needs(r.secret.Type) {
		if !slices.ContainsFunc(keys, r.mayHold) {
			return invalid("a Secret of type %s needs the key %s, which %s", r.secret.Type, strings.Join(keys, " or "), r.whyAbsent(keys))
		}
	}
	return nil
}

// mayTakeIn reports whether some content of the store would give the templates this key.
func (r *request) mayTakeIn(name string) bool {
	switch {
	case r.order == nil:
	case r.order.Certificate == nil, name == corev1.TLSCertKey, name == corev1.TLSPrivateKeyKey, name == corev1.ServiceAccountRootCAKey:
		return true
	}
	return slices.ContainsFunc(r.keys, func(from key) bool { return from.name == name }) ||
		slices.ContainsFunc(r.imports, func(from fieldImport) bool {
			// In that format, the key does not tell what the field is called.
			return from.mayImport(name) || r.format == decode.ExternalSecrets && strings.HasPrefix(name, from.prefix)
		})
}

// mayHold reports whether some content of the store would give the Secret this key.
func (r *request) mayHold(name string) bool {
	_, rendered := r.templateText[name]
	return rendered || r.includeInputs && r.mayTakeIn(name)
}

func (r *request) whyAbsent(keys []string) string {
	if slices.ContainsFunc(keys, r.mayTakeIn) {
		return "includeInputs: false leaves out; add it to template.data"
	}
	return fmt.Sprintf("no entry gives it; name a key of keysMap or template.data %q", keys[0])
}
