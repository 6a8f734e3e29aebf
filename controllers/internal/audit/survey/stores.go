package survey

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/audit"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/secretpush"
	"github.com/credkeel/credkeel/providers/backendtype"
	"github.com/credkeel/credkeel/providers/store"
)

// readStores reads the marks of the secrets that a grant's writePaths cover. No store can be searched
// for a mark, and the rest of one may be vast.
func (s *Survey) readStores(ctx context.Context) {
	at := map[string]int{}
	for _, b := range s.selected(corev1alpha1.KindSecretDefinition) {
		patterns := writePaths(b.Spec)
		if isLocal(b) || len(patterns) == 0 {
			continue
		}
		i, known := at[secretpush.StoreOf(b)]
		found := audit.Store{Spec: *b.Spec, Marks: map[string]string{}}
		if known {
			found = s.inventory.Stores[i]
		}
		if err := s.readMarks(ctx, b, patterns, found.Marks); err != nil {
			s.gap(b.Label(), "looking for pushed secrets for the check %s: %v", audit.OrphanedPush, err)
			continue
		}
		if found.Backends = append(found.Backends, b.Label()); known {
			s.inventory.Stores[i] = found
		} else {
			at[secretpush.StoreOf(b)], s.inventory.Stores = len(s.inventory.Stores), append(s.inventory.Stores, found)
		}
	}
}

// writePaths returns the patterns as they hold for any namespace.
func writePaths(spec *corev1alpha1.BackendSpec) (patterns []string) {
	for _, g := range spec.Grants {
		if g.Secrets == nil {
			continue
		}
		for _, pattern := range g.Secrets.WritePaths {
			patterns = append(patterns, store.NamingOf(*spec).Pattern(strings.ReplaceAll(pattern, "{namespace}", "*")))
		}
	}
	return patterns
}

// foldersOf returns the least folders, or starts of names, that hold all that the patterns match.
func foldersOf(patterns []string) (folders []string) {
	for _, pattern := range patterns {
		start, _, _ := strings.Cut(pattern, "*")
		if slash := strings.LastIndexByte(start, '/'); slash >= 0 {
			start = start[:slash+1]
		}
		if start == "" {
			start = "/"
		}
		folders = append(folders, start)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// readMarks adds to marks the secrets that it lacks.
func (s *Survey) readMarks(ctx context.Context, b *backend.Binding, patterns []string, marks map[string]string) error {
	if backendtype.Of(b.Spec).PerTenant() {
		return errors.New("each namespace logs in for itself, so no login can list them all; skip this check")
	}
	opened, err := b.Inspect(ctx)
	if err != nil {
		return err
	}
	source, ok := opened.(interface {
		store.Lister
		store.Writer
	})
	if !ok {
		return errors.New("this store cannot be listed")
	}
	granted := grant.Set{}.Paths(patterns).Match
	for _, folder := range foldersOf(patterns) {
		s.Progress("listing " + folder + " in " + b.Label())
		if folder, err = store.NamingOf(*b.Spec).Folder(folder); err != nil {
			return err
		}
		listed, err := source.List(ctx, store.Query{Under: folder, Limit: math.MaxInt32, Wants: func(secret store.Listed) bool {
			_, read := marks[secret.Path]
			return !read && granted(secret.Path)
		}})
		if err != nil {
			return err
		}
		if err := each(ctx, s, "reading the marks in "+b.Label(), listed, func(ctx context.Context, secret store.Listed) error {
			stored, err := source.Inspect(ctx, secret.Path)
			if err == nil && stored.Presence == store.Present {
				s.keep(func(*audit.Inventory) { marks[secret.Path] = stored.Mark })
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
