package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

// Result is what became of each thing.
type Result struct {
	things []*thing
	// backend is nil if it needs no more grants.
	backend *corev1alpha1.Backend
}

type file struct {
	path string
	text []byte
}

// files returns the manifests, with the Backend's first.
func (r *Result) files() (files []file, _ error) {
	var objects []client.Object
	if r.backend != nil {
		objects = append(objects, r.backend)
	}
	for _, t := range stillImported(r.things) {
		objects = append(objects, t.object)
	}
	for _, object := range objects {
		text, err := migrate.Manifest(object)
		if err != nil {
			return nil, err
		}
		name := strings.ToLower(object.GetObjectKind().GroupVersionKind().Kind) + "-" + object.GetName() + ".yaml"
		files = append(files, file{filepath.Join(object.GetNamespace(), name), text})
	}
	return files, nil
}

// Write writes the manifests as one stream.
func (r *Result) Write(out io.Writer) error {
	files, err := r.files()
	if err != nil {
		return err
	}
	for _, f := range files {
		if _, err := fmt.Fprintf(out, "---\n%s", f.text); err != nil {
			return err
		}
	}
	return nil
}

// Save writes each manifest to a file of its own. It writes none if one would replace something else.
func (r *Result) Save(directory string) error {
	files, err := r.files()
	if err != nil {
		return err
	}
	for i, f := range files {
		files[i].path = filepath.Join(directory, f.path)
		switch there, err := os.ReadFile(files[i].path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !bytes.Equal(there, f.text):
			return fmt.Errorf("%s exists and says something else, so nothing was written; apply it and remove it, or choose another directory", files[i].path)
		}
	}
	for _, f := range files {
		if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(f.path, f.text, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// Skipped counts the things that would need an object, and cannot have one.
func (r *Result) Skipped() (n int) {
	for _, t := range r.things {
		if t.skipped != "" {
			n++
		}
	}
	return n
}

// Print names every thing, and sums up.
func (r *Result) Print(p *terminal.Printer) {
	for _, t := range r.things {
		switch {
		case t.skipped != "":
			p.Line(terminal.Red, fmt.Sprintf("%s: skipped: %s", t, t.skipped))
		case t.left != "":
			p.Line(terminal.Plain, fmt.Sprintf("%s: left alone: %s", t, t.left))
		default:
			p.Line(terminal.Plain, fmt.Sprintf("%s: %s %s", t, t.kind.Kind, client.ObjectKeyFromObject(t.object)))
			for _, note := range t.notes {
				p.Line(terminal.Yellow, "  note: "+note)
			}
		}
	}
	if r.backend != nil {
		p.Line(terminal.Yellow, fmt.Sprintf("Backend %s is written as it is in the cluster, with new grants at its end. Review them. If Helm or Git declares it, copy them there instead of applying this copy.",
			client.ObjectKeyFromObject(r.backend)))
	}
	imported, skipped := len(stillImported(r.things)), r.Skipped()
	p.Line(terminal.Plain, fmt.Sprintf("Imported %s; %d left alone, %d skipped.", terminal.Count(imported, "object"), len(r.things)-imported-skipped, skipped))
}
