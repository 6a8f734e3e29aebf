package content

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/providers/store"
)

// maxFound is how many different secrets one definition may find.
const maxFound = 1024

// search is dataFrom[].find.
type search struct {
	// under is spelled as store.Naming.Folder spells it.
	under string
	name  expression
	tags  map[string]string
}

func (s *Spec) parseSearch(entry string, from secretsv1alpha1.DataSource, naming store.Naming) (*search, error) {
	if strings.TrimSpace(from.Version) != "" {
		return nil, invalid("%s: version cannot be set with find, since each secret has versions of its own; pin one secret in keysMap", entry)
	}
	if strings.Contains(from.Path, "*") {
		return nil, invalid("%s: path %q has a *, but with find it is a folder or the start of a name; end it before the *, and select with find.name", entry, from.Path)
	}
	under, err := naming.Folder(from.Path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entry, err)
	}
	name, err := s.compile(entry+".find.name", from.Find.Name)
	return &search{under: under, name: name, tags: from.Find.Tags}, err
}

// Lists reports whether an entry has find.
func (s *Spec) Lists() bool {
	return slices.ContainsFunc(s.imports, func(from fieldImport) bool { return from.find != nil })
}

// nameOf returns the name that the entry's patterns and rewrites see.
func (s *Spec) nameOf(listed store.Listed) string {
	if s.format == decode.ExternalSecrets {
		return listed.Full
	}
	return listed.Name
}

// list returns what each entry with find selects, by the entry's place in the spec, and the reads of
// all that. A secret may have gone since it was listed, so each read is optional.
func (s *Spec) list(ctx context.Context, provider store.Provider, grants grant.Set) (listed map[string][]store.Listed, reads []read, err error) {
	if !s.Lists() {
		return nil, nil, nil
	}
	lister, ok := provider.(store.Lister)
	if !ok {
		return nil, nil, invalid("the Backend's store cannot list its secrets, which find needs; name each secret in keysMap")
	}
	listed = map[string][]store.Listed{}
	needs, budget, seen := s.Needs(), decode.MaxWork, map[string]bool{}
	for _, from := range s.imports {
		if from.find == nil {
			continue
		}
		if listed[from.entry], err = s.search(ctx, lister, &from, grants.Findable(needs, from.find.under), &budget); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", from.entry, err)
		}
		for _, secret := range listed[from.entry] {
			if !seen[secret.Path] {
				seen[secret.Path] = true
				reads = append(reads, read{ref: store.Ref{Path: secret.Path}, optional: true})
			}
		}
		if len(reads) > maxFound {
			return nil, nil, invalid("the definition finds more than %d secrets; split it", maxFound)
		}
	}
	return listed, reads, nil
}

// search asks the grant about a name before anything else, so that one outside it counts towards no limit.
func (s *Spec) search(ctx context.Context, lister store.Lister, from *fieldImport, granted grant.Matcher, budget *decode.Budget) ([]store.Listed, error) {
	var overrun error
	wants := func(secret store.Listed) bool {
		name := s.nameOf(secret)
		// The secret that is called as the path itself is not below it.
		if overrun != nil || name == "" || !granted(secret.Path) {
			return false
		}
		overrun = budget.Spend(from.find.name.cost(name) + from.selectionCost(name))
		return overrun == nil && from.selects(name) && from.find.name.MatchString(name)
	}
	listed, err := lister.List(ctx, store.Query{Under: from.find.under, Wants: wants, Tags: from.find.tags, Limit: maxFound})
	if overrun != nil {
		return nil, invalid("matching the names under %q takes more than %d MiB of work; use a longer path or simpler patterns", from.find.under, decode.MaxWork>>20)
	}
	return listed, err
}

// selectFound returns the value of each listed secret that exists, by name.
func (c *collector) selectFound(from *fieldImport) (map[string]pick, error) {
	picks := map[string]pick{}
	for _, listed := range c.found.listed[from.entry] {
		secret := from.source
		secret.ref = store.Ref{Path: listed.Path}
		if _, exists := c.found.Secrets[secret.ref]; !exists {
			continue
		}
		value, err := c.find(&secret, from.field)
		if err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		// Where a path is the start of a name, ab and a/b are both b below a.
		name := c.nameOf(listed)
		if first, clash := picks[name]; clash {
			return nil, invalid("%s: the secrets %q and %q would be the same key; end the path with a slash, or make it longer", from.entry, first.from.ref.Path, listed.Path)
		}
		picks[name] = pick{from: &secret, field: from.field, text: value.Text}
	}
	// A mistyped path lists as an empty one does, and must not empty the Secret.
	if includesNone := from.include != nil && len(from.include) == 0; len(picks) == 0 && !from.optional && !includesNone {
		return nil, failure.New(corev1alpha1.ReasonNotFound,
			"%s: find selects no secret under %q that the namespace may read; correct the entry or the grant's paths, or mark the entry optional", from.entry, from.find.under)
	}
	return picks, nil
}
