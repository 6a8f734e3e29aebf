package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// localFiles keeps kustomize off the network. Kustomize has no such option, but it learns of
// every address from a file, so a file that names one is refused.
type localFiles struct {
	filesys.FileSystem
	root    string
	refused error
}

func (l *localFiles) ReadFile(path string) ([]byte, error) {
	data, err := l.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
	if err := l.check(filepath.Dir(path), data, isKustomization); err != nil {
		l.refused = cmp.Or(l.refused, fmt.Errorf("%s: %w; copy it into the repository, or pipe `kustomize build` to -f -", path, err))
		return nil, l.refused
	}
	if isKustomization && filepath.Dir(path) == l.root {
		return withOrigins(data), nil
	}
	return data, nil
}

// check looks through a kustomization, or the configurations of built-in plugins in a file.
func (l *localFiles) check(dir string, data []byte, isKustomization bool) error {
	file, err := Parse("", data)
	if err != nil && isKustomization {
		return err
	}
	for _, document := range file.Documents {
		kind := document.GroupVersionKind
		if !isKustomization && kind.Version != konfig.BuiltinPluginApiVersion && kind.Kind != "Kustomization" {
			continue
		}
		var value any
		if err := json.Unmarshal(document.JSON, &value); err != nil {
			return err
		}
		if err := l.checkValue(dir, "", value); err != nil {
			return err
		}
	}
	return nil
}

func (l *localFiles) checkValue(dir, key string, value any) (err error) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if key = strings.ToLower(key); !slices.Contains([]string{"annotations", "commonannotations", "metadata"}, key) {
				err = cmp.Or(err, l.checkValue(dir, key, item))
			}
		}
	case []any:
		for _, item := range value {
			err = cmp.Or(err, l.checkValue(dir, key, item))
		}
	case string:
		return l.checkReference(dir, key, value)
	}
	return err
}

func (l *localFiles) checkReference(dir, key, value string) error {
	switch key {
	case "generators", "transformers", "validators":
		if l.IsDir(filepath.Join(dir, value)) {
			// Such a directory could patch an address into a plugin's configuration.
			return fmt.Errorf("%s names the directory %q, and only files are read there", key, value)
		}
		if err := l.check(dir, []byte(value), false); err != nil {
			return err
		}
	case "resources", "bases", "components", "crds", "configurations", "patchesstrategicmerge", "path", "paths", "files", "env", "envs", "targetfilepath":
	default:
		return nil
	}
	if regexp.MustCompile(`(?i)^([^=\s]*=)?(git::|https?:|ssh://|file://|[a-z][a-z0-9-]*@[^/:]+[/:]|github\.com[/:])`).MatchString(value) {
		return fmt.Errorf("%q is remote, and nothing is fetched", value)
	}
	return nil
}
