package content

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
	"github.com/credkeel/credkeel/providers/store"
)

// CertainFailure returns an error only if nothing in the store could make the definition work.
func (s *Spec) CertainFailure() error {
	if s.templateErr != nil {
		return s.certainTemplateFailure()
	}
	if len(s.reads) == 0 && !s.Lists() && s.Order == nil && !s.Generators.Any() {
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
	return s.orderMayGive(name) || slices.Contains(s.keyNames(), name) ||
		slices.ContainsFunc(s.imports, func(from fieldImport) bool { return from.mayImport(name) })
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

// NamedKeys returns the keys of the Secret that are known without the store.
func (s *Spec) NamedKeys() []string {
	names := slices.Collect(maps.Keys(s.templateText))
	if s.includeInputs {
		names = append(names, s.keyNames()...)
	}
	return set(names)
}

// Sources returns the secrets that the definition names, each once. It leaves out those that find lists.
func (s *Spec) Sources() (refs []store.Ref) {
	for _, read := range s.reads {
		refs = append(refs, read.ref)
	}
	return refs
}
