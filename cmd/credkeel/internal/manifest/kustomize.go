package manifest

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Kustomize renders a kustomization in process, from local files alone and without plugins.
// Each document points at the file and line that first declared it. The error is an *Error.
func Kustomize(dir string) ([]Document, error) {
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(dir)) {
		dir = filepath.Dir(dir)
	}
	disk := filesys.MakeFsOnDisk()
	root, err := filesys.ConfirmDir(disk, dir)
	if err != nil {
		return nil, &Error{File: dir, Message: "this is not a local directory; -k takes one that holds a kustomization.yaml"}
	}
	local := &localFiles{FileSystem: disk, root: root.String()}
	rendered, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(local, root.String())
	// Kustomize takes some refusals to read for a missing file, so ours come first.
	if err = cmp.Or(local.refused, err); err != nil {
		return nil, &Error{File: dir, Message: strings.Join(strings.Fields(err.Error()), " ")}
	}

	var documents []Document
	sources := map[string][]Document{}
	for _, object := range rendered.Resources() {
		document, err := trace(object, dir, sources)
		if err != nil {
			return nil, &Error{File: dir, Message: object.CurId().String() + ": " + err.Error()}
		}
		documents = append(documents, document)
	}
	return documents, nil
}

// trace finds where a rendered object was written. Sources remembers the files read so far.
func trace(object *resource.Resource, dir string, sources map[string][]Document) (Document, error) {
	origin, err := object.GetOrigin()
	if err != nil {
		return Document{}, err
	}
	if err := object.SetOrigin(nil); err != nil {
		return Document{}, err
	}
	text, err := object.MarshalJSON()
	if err != nil {
		return Document{}, err
	}
	document := Document{File: dir, Node: &object.RNode, JSON: text}
	gvk := object.GetGvk()
	document.GroupVersionKind.Group, document.GroupVersionKind.Version, document.GroupVersionKind.Kind = gvk.Group, gvk.Version, gvk.Kind
	if origin == nil {
		return document, nil
	}

	document.File = filepath.Join(dir, cmp.Or(origin.Path, origin.ConfiguredIn))
	if _, read := sources[document.File]; !read {
		// Kustomize has read the file already. Should this fail, only the line is lost.
		files, _ := Read([]string{document.File}, os.Stdin)
		sources[document.File] = Documents(files)
	}
	// Overlays add prefixes and suffixes, so the longest name within the final one is the source.
	best := -1
	for _, source := range sources[document.File] {
		name := source.Node.GetName()
		score := 2 * len(name)
		if source.Node.GetNamespace() == object.GetNamespace() {
			score++
		}
		if source.GroupVersionKind == document.GroupVersionKind && strings.Contains(object.GetName(), name) && score > best {
			best, document.Line, document.written = score, source.Line, source.written
		}
	}
	return document, nil
}

// withOrigins makes a kustomization note each object's file.
func withOrigins(kustomization []byte) []byte {
	node, err := yaml.Parse(string(kustomization))
	if err == nil {
		err = node.PipeE(yaml.LookupCreate(yaml.SequenceNode, "buildMetadata"), yaml.Append(yaml.NewStringRNode("originAnnotations").YNode()))
	}
	if err != nil {
		return kustomization // Kustomize says what is wrong with it.
	}
	if edited, err := node.String(); err == nil {
		return []byte(edited)
	}
	return kustomization
}
