package generate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// defaultField is the field of an entry without a key, where a store has fields.
const defaultField = "data"

// createMissing returns a step for each secret that lacks a value which it has never had, and changes
// found to what the steps leave. It asks the store nothing while every value is there.
func (k Keeper) createMissing(ctx context.Context, all content.Generators, provider store.Provider, kept *kept, found *content.Found) (steps []loop.Step, err error) {
	writer, writable := provider.(store.Writer)
	if len(all.Stored) > 0 && !writable {
		return nil, invalid("%s: the Backend's store cannot be written; remove generate, or use spec.generate", all.Stored[0].Entry())
	}
	for _, path := range all.Paths() {
		missing, err := k.missingAt(path, all.Stored, kept, found)
		if err != nil {
			return nil, err
		}
		if len(missing) == 0 {
			continue
		}
		step, err := create(ctx, writer, missing, found)
		if err != nil {
			return nil, err
		}
		if step != nil {
			steps = append(steps, *step)
		}
	}
	for _, g := range all.Stored {
		if isIn(found, g) {
			kept.see(g)
		}
	}
	return steps, nil
}

// missingAt returns the generators of one secret whose values may be created.
func (k Keeper) missingAt(path string, generators []content.Generator, kept *kept, found *content.Found) (missing []content.Generator, err error) {
	for _, g := range generators {
		switch {
		case g.Path != path, isIn(found, g):
		case !kept.hasSeen(g):
			missing = append(missing, g)
		case !g.Optional:
			return nil, failure.New(corev1alpha1.ReasonNotFound,
				"%s: the value has been deleted from %q, and is not drawn again; put it back, or remove the annotation %s from Secret %q to have another",
				g.Entry(), path, seenAnnotation, k.name)
		}
	}
	return missing, nil
}

// create returns the step that adds values to their secret, or nil if a live read finds none to add.
func create(ctx context.Context, writer store.Writer, missing []content.Generator, found *content.Found) (*loop.Step, error) {
	ref := store.Ref{Path: missing[0].Path}
	seen, err := writer.Inspect(ctx, ref.Path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", missing[0].Entry(), err)
	}
	if delete(found.Secrets, ref); seen.Presence == store.Present {
		found.Secrets[ref] = seen.State
	}
	missing = slices.DeleteFunc(missing, func(g content.Generator) bool { return isIn(found, g) || g.Optional && seen.Presence == store.Deleted })
	if len(missing) == 0 {
		return nil, nil
	}
	if err := mayCreate(missing[0].Entry(), seen); err != nil {
		return nil, err
	}
	next, err := withDrawn(seen, missing)
	if err != nil {
		return nil, err
	}
	found.Secrets[ref] = next

	var names []string
	for _, g := range missing {
		names = append(names, g.Name)
	}
	return &loop.Step{
		Text: fmt.Sprintf("generate %s in the store at %q", text.Sample(names, ", "), ref.Path), Cause: loop.CauseApplied,
		Do: func(ctx context.Context) error {
			err := writer.Put(ctx, seen, next, "")
			if errors.Is(err, providers.ErrConflict) {
				// The next pass reads what the other writer has put there.
				return failure.ErrRaced
			}
			return err
		},
	}, nil
}

func mayCreate(entry string, seen store.Stored) error {
	switch {
	case seen.Mark != "":
		return failure.New(corev1alpha1.ReasonConflict, "%s: %q belongs to a SecretPush, which would remove the value; choose another path", entry, seen.Path)
	case seen.Presence == store.Deleted:
		return failure.New(corev1alpha1.ReasonNotFound, "%s: %q has been deleted, and is not drawn again; recover it, or store another value there", entry, seen.Path)
	case !seen.Abilities.CreateOnly:
		return invalid("%s: the store has no create-only write at %q, so two clusters could draw different values; store one yourself, or use spec.generate", entry, seen.Path)
	case seen.Presence == store.Present && !seen.Abilities.CheckAndSet:
		return invalid("%s: the store has no check-and-set, so adding a field to %q could undo another write; add it yourself, or choose a path of its own", entry, seen.Path)
	}
	return nil
}

// isIn takes a field that is null, or that cannot be decoded, for one that is there.
func isIn(found *content.Found, g content.Generator) bool {
	state, exists := found.Secrets[store.Ref{Path: g.Path}]
	if !exists || state.Fields == nil && g.Field == "" {
		return exists
	}
	root, budget := decode.ExternalSecrets.Whole(state.Value), decode.MaxWork
	if state.Fields != nil {
		root = decode.ExternalSecrets.Object(state.Fields)
	}
	_, err := root.Find(cmp.Or(g.Field, defaultField), &budget)
	return !errors.Is(err, decode.ErrMissing)
}

// withDrawn returns the secret's content with the values added. Its other fields stay the JSON that they are.
func withDrawn(seen store.Stored, missing []content.Generator) (store.State, error) {
	whole := func(g content.Generator) bool { return !seen.Abilities.Fields && g.Field == "" }
	if i := slices.IndexFunc(missing, whole); i >= 0 {
		if slices.ContainsFunc(missing, func(g content.Generator) bool { return !whole(g) }) {
			return store.State{}, invalid("%s: other entries generate fields of %q; give this one a key too", missing[i].Entry(), seen.Path)
		}
		value, err := drawEncoded(missing[0])
		return store.State{Value: value}, err
	}

	fields := map[string]json.RawMessage{}
	maps.Copy(fields, seen.State.Fields)
	if seen.Presence == store.Present && !seen.Abilities.Fields {
		if json.Unmarshal(decode.UTF8(seen.State.Value), &fields) != nil || fields == nil {
			return store.State{}, invalid("%s: %q holds no JSON object to add a field to; choose another path, or remove key", missing[0].Entry(), seen.Path)
		}
	}
	for _, g := range missing {
		if err := addField(fields, g); err != nil {
			return store.State{}, err
		}
	}
	if seen.Abilities.Fields {
		return store.State{Fields: fields}, nil
	}
	return store.State{Value: text.JSON(fields)}, nil
}

// addField draws once for entries that name the same field.
func addField(fields map[string]json.RawMessage, g content.Generator) error {
	field := cmp.Or(g.Field, defaultField)
	if fields[field] != nil {
		return nil
	}
	for outer := range fields {
		if strings.HasPrefix(field, outer+".") && bytes.HasPrefix(bytes.TrimLeft(fields[outer], `" `), []byte("{")) {
			return invalid("%s: the key %.128q leads into the JSON of another field, which generate never changes; name a field of its own", g.Entry(), field)
		}
	}
	value, err := drawEncoded(g)
	if err == nil {
		fields[field] = text.JSON(string(value))
	}
	return err
}

func drawEncoded(g content.Generator) ([]byte, error) {
	value, err := draw(g)
	if g.Base64 {
		value = base64.StdEncoding.AppendEncode(nil, value)
	}
	return value, err
}
