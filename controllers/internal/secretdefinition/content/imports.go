package content

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/providers/store"
)

// fieldImport is an entry of dataFrom. The names that it imports are those of one secret's fields or,
// with find, of the secrets below a path.
type fieldImport struct {
	source
	find             *search
	include, exclude secretsv1alpha1.FieldPatterns
	rewrites         []rewrite
	// keyCharacter, unless nil, replaces what a key cannot hold. Without it such a name is refused.
	keyCharacter func(rune) rune
	prefix       string
}

func (s *Spec) addImport(entry string, from secretsv1alpha1.DataSource, naming store.Naming) (err error) {
	f := fieldImport{prefix: from.Prefix, include: from.Include, exclude: from.Exclude}
	if from.Find == nil {
		f.source, err = s.addSource(entry, from.Source, from.Key, naming)
	} else {
		f.source, f.keyCharacter = newSource(entry, store.Ref{}, from.Source, from.Key), asciiKeyCharacter
		f.find, err = s.parseSearch(entry, from, naming)
	}
	if err != nil {
		return err
	}
	if s.format == decode.ExternalSecrets {
		f.keyCharacter = anyScriptKeyCharacter
	}
	if f.rewrites, err = s.parseRewrites(entry, from.Rewrite); err != nil {
		return err
	}
	s.imports = append(s.imports, f)
	return nil
}

// anyScriptKeyCharacter keeps the letters of every script, which a template's input may have.
func anyScriptKeyCharacter(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsNumber(r) || r == '-' || r == '.' {
		return r
	}
	return '_'
}

func asciiKeyCharacter(r rune) rune {
	if r > unicode.MaxASCII {
		return '_'
	}
	return anyScriptKeyCharacter(r)
}

// key returns the key that a name becomes.
func (f *fieldImport) key(name string, budget *decode.Budget) (key string, err error) {
	key = name
	for i, r := range f.rewrites {
		if key, err = r.apply(key, budget); err != nil {
			return "", invalid("%s.rewrite[%d]: the name %.128q %w; simplify the rewrite, or exclude the name", f.entry, i, name, err)
		}
	}
	if f.keyCharacter != nil {
		key = strings.Map(f.keyCharacter, key)
	}
	return f.prefix + key, nil
}

// mayImport reports whether some content of the store could give this key.
func (f *fieldImport) mayImport(key string) bool {
	name, prefixed := strings.CutPrefix(key, f.prefix)
	// Where names are changed, the key does not tell what the name was.
	return prefixed && (f.rewrites != nil || f.keyCharacter != nil || f.selects(name))
}

// importEntry gives a key to each name that the entry selects. Between entries the later wins, but
// within one there is no telling which name was meant.
func (c *collector) importEntry(from *fieldImport) error {
	selected, what := c.selectFields, "fields"
	if from.find != nil {
		selected, what = c.selectFound, "secrets"
	}
	picks, err := selected(from)
	if err != nil {
		return err
	}
	taken := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(picks)) {
		key, err := from.key(name, &c.budget)
		switch first, clash := taken[key]; {
		case err != nil:
			return err
		case key == "" && c.format == decode.ExternalSecrets:
			continue
		case key == "" && name != "":
			return invalid("%s: rewrite leaves nothing of the name %.128q; correct it, or exclude the name", from.entry, name)
		case clash:
			return invalid("%s: the %s %.128q and %.128q would both be the key %.128q; exclude one", from.entry, what, first, name, key)
		}
		taken[key] = name
		if err := c.pick(key, picks[name]); err != nil {
			return err
		}
	}
	return nil
}

// selectFields returns the fields that pass include and exclude, by name.
func (c *collector) selectFields(from *fieldImport) (map[string]pick, error) {
	object, err := c.find(&from.source, from.field)
	if object == nil {
		return nil, err
	}
	fields, err := object.Fields(&c.budget)
	if err != nil {
		return nil, from.explain(from.field, err)
	}
	for name := range fields {
		if err := c.budget.Spend(from.selectionCost(name)); err != nil {
			return nil, from.explain(from.field, err)
		}
	}
	if patterns := from.unmatchedPatterns(fields); len(patterns) > 0 && !from.optional {
		c.unmatched = append(c.unmatched, unmatchedInclude{from, patterns})
	}
	picks := map[string]pick{}
	for name, value := range fields {
		switch {
		case !from.selects(name):
		case c.format == decode.ExternalSecrets:
			picks[name] = pick{from: &from.source, field: name, text: value.Extracted}
		case strings.TrimSpace(name) == "" && value.Empty() && !c.importEmptyRows:
			// A console's form leaves such a field behind for each row that was not filled in.
			c.skippedEmptyRow = true
		default:
			picks[name] = pick{from: &from.source, field: name, text: value.Text}
		}
	}
	return picks, nil
}
