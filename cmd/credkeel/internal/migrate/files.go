package migrate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

// Files converts manifests, and prints them all to out or, if that is nil, replaces those that change.
func Files(ctx context.Context, files []*manifest.File, out io.Writer, options Options) error {
	conversion, err := options.conversion(ctx)
	if err != nil {
		return err
	}
	var (
		sources []*source
		items   []*convert.Item
		layout  = kustomizations(files)
	)
	for _, file := range files {
		if file.Name == manifest.Stdin && out == nil {
			return errors.New("standard input cannot be rewritten in place; drop --in-place")
		}
		s, err := newSource(file)
		if err != nil {
			return err
		}
		for _, d := range s.documents {
			layout.place(d.item, file.Name, conversion.Sources)
			items = append(items, d.item)
		}
		sources = append(sources, s)
	}
	conversion.Offline = true
	convert.Convert(items, conversion)

	texts, err := rewrite(sources)
	if err != nil {
		return err
	}
	if out == nil {
		err = replaceAll(files, texts)
	} else {
		err = printAll(out, files, texts)
	}
	if err != nil {
		return err
	}
	return reportFiles(sources, conversion.Sources, options.Report)
}

func reportFiles(sources []*source, kinds []convert.Source, out *terminal.Printer) error {
	t, newBackends := tally{out: out}, false
	for _, s := range sources {
		for _, d := range s.documents {
			item := d.item
			var outcome string
			switch {
			case item.Object != nil:
				outcome = "now Credkeel's " + describeAll(item.Objects())
			case item.Into != nil:
				outcome = "folded into " + describe(item.Into.Object)
			case item.Problem == nil:
				continue
			}
			if _, ok := item.Object.(*corev1alpha1.Backend); ok && !item.Present {
				newBackends = true
			}
			if item.Present && item.Widened {
				item.Notes = append(item.Notes, "its Backend is there from an earlier run and stays as it is; credkeel validate names the grants that it lacks")
			}
			if item.Shared {
				outcome += "; also kept, for objects that stay"
			}
			t.add(manifest.Position(s.Name, d.line)+": "+item.String(), outcome, item.Problem, item.Notes)
		}
		named := map[string]bool{}
		for _, kind := range kinds {
			if isKustomization(s.Name) && !named[kind.Group] && bytes.Contains(s.Text, []byte(kind.Group)) {
				named[kind.Group] = true
				out.Line(terminal.Yellow, fmt.Sprintf("%s: note: it names %s; point its patches at the new kinds", s.Name, kind.Group))
			}
		}
	}
	if newBackends {
		out.Line(terminal.Yellow, "note: applying a new Backend replaces any of its name in the cluster; credkeel plan says whether there is one")
	}
	return t.finish("converted")
}

func printAll(out io.Writer, files []*manifest.File, texts [][]byte) error {
	var stream []byte
	for i, text := range texts {
		if len(files) > 1 && (isKustomization(files[i].Name) || len(files[i].Documents) > 0 && files[i].Documents[0].GroupVersionKind.Kind == "") {
			continue // No API server would take it.
		}
		if len(files) > 1 && files[i].IsJSON {
			// A stream that starts as JSON is read as JSON to its end, and YAML has no row of objects.
			parsed, err := manifest.Parse(files[i].Name, text)
			if err != nil {
				return err
			}
			if text, err = encodeYAML(parsed.Roots, style{indent: 2}); err != nil {
				return err
			}
		}
		if len(stream) > 0 {
			stream = append(bytes.TrimSuffix(stream, []byte("\n")), "\n---\n"...)
		}
		stream = append(stream, text...)
	}
	_, err := out.Write(stream)
	return err
}

// replaceAll writes every file aside before it moves the first into place, so that a full disk
// or a read-only directory cannot leave a Permission gone and its User as it was.
func replaceAll(files []*manifest.File, texts [][]byte) error {
	var moves [][2]string
	for i, file := range files {
		if bytes.Equal(file.Text, texts[i]) {
			continue
		}
		path, err := filepath.EvalSymlinks(file.Name)
		if err != nil {
			return err
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		aside, err := os.CreateTemp(filepath.Dir(path), ".credkeel-*")
		if err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		defer os.Remove(aside.Name())
		_, err = aside.Write(texts[i])
		if err := errors.Join(err, aside.Chmod(info.Mode()), aside.Close()); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		moves = append(moves, [2]string{aside.Name(), path})
	}
	for _, move := range moves {
		if err := os.Rename(move[0], move[1]); err != nil {
			return err
		}
	}
	return nil
}

// A layout holds the directories of the kustomizations in the input, and the files that they patch with.
type layout struct {
	roots, patches map[string]bool
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

func kustomizations(files []*manifest.File) layout {
	l := layout{roots: map[string]bool{}, patches: map[string]bool{}}
	for _, file := range files {
		if !isKustomization(file.Name) || len(file.Documents) == 0 {
			continue
		}
		var named struct {
			Patches               []struct{ Path string }
			PatchesStrategicMerge []string
		}
		_ = json.Unmarshal(file.Documents[0].JSON, &named) // Judging a kustomization is up to kustomize.
		dir := filepath.Dir(file.Name)
		l.roots[dir] = true
		for _, patch := range named.Patches {
			l.patches[filepath.Join(dir, patch.Path)] = true
		}
		for _, path := range named.PatchesStrategicMerge {
			l.patches[filepath.Join(dir, path)] = true
		}
	}
	return l
}

// place keeps an overlay's Permission out of a base's User, where every environment would get
// it, and keeps defaults out of a patch, where they would override the base.
func (l layout) place(item *convert.Item, path string, kinds []convert.Source) {
	item.Directory = filepath.Dir(path)
	for item.Place = item.Directory; !l.roots[item.Place]; item.Place = filepath.Dir(item.Place) {
		if item.Place == filepath.Dir(item.Place) {
			item.Place = ""
			break
		}
	}
	if l.patches[filepath.Clean(path)] && convert.Includes(kinds, item.Kind.GroupKind()) {
		item.Problem = errors.New("it is a kustomize patch; edit it to fit what its target became")
	}
}
