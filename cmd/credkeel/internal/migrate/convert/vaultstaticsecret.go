package convert

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// vaultStaticSecretSpec is as much of a VaultStaticSecret as can be carried over.
type vaultStaticSecretSpec struct {
	vaultSecretSpec `json:",inline"`

	Path         string `json:"path"`
	Type         string `json:"type"`
	Version      int    `json:"version"`
	RefreshAfter string `json:"refreshAfter"`
	SyncConfig   struct {
		InstantUpdates bool `json:"instantUpdates"`
	} `json:"syncConfig"`
	HMACSecretData *bool `json:"hmacSecretData"`
}

func (c *converter) vaultStaticSecret(item *Item) (client.Object, error) {
	var old vaultStaticSecretSpec
	if err := item.decode(&old); err != nil {
		return nil, err
	}
	spec, err := old.destination(item)
	if err != nil {
		return nil, err
	}
	source, err := old.source()
	if err != nil {
		return nil, err
	}
	spec.DataFrom = []secretsv1alpha1.DataSource{{Source: source}}
	if err := old.Destination.Transformation.filter(&spec); err != nil {
		return nil, err
	}
	if old.RefreshAfter == "" || old.SyncConfig.InstantUpdates {
		item.note("Vault is now read once every refresh interval")
	}
	if old.RefreshAfter != "" {
		if spec.RefreshInterval, err = refreshInterval(item, old.RefreshAfter); err != nil {
			return nil, err
		}
	}
	if len(old.RestartTargets) > 0 && old.HMACSecretData != nil && !*old.HMACSecretData {
		item.note("rolloutRestartTargets is dropped, since it did nothing with hmacSecretData off")
		old.RestartTargets = nil
	}
	return c.vaultDefinition(item, old.vaultSecretSpec, spec)
}

func (old vaultStaticSecretSpec) source() (secretsv1alpha1.Source, error) {
	mount, path := strings.Trim(old.Mount, "/"), strings.Trim(old.Path, "/")
	switch {
	case mount == "" || path == "":
		return secretsv1alpha1.Source{}, errors.New("spec.mount or spec.path is missing")
	case old.Type == "kv-v1":
		return secretsv1alpha1.Source{Path: mount + "/" + path}, nil
	case old.Type != "kv-v2":
		return secretsv1alpha1.Source{}, unsupported("type", old.Type, "say kv-v1 or kv-v2")
	case old.Version > 0:
		return secretsv1alpha1.Source{Path: mount + "/data/" + path, Version: strconv.Itoa(old.Version)}, nil
	default:
		return secretsv1alpha1.Source{Path: mount + "/data/" + path}, nil
	}
}

// filter carries over the filters and templates of fields that are imported from a path.
func (t transformation) filter(spec *secretsv1alpha1.SecretDefinitionSpec) (err error) {
	from := &spec.DataFrom[0]
	if len(t.Templates) > 0 {
		// There the filters spare the templates' input, and here they do not.
		return t.allOrNone(spec, "it has templates and filters out some of their input; exclude all of it or none")
	}
	if from.Include, err = fieldPatterns(t.Includes); err != nil {
		return err
	}
	from.Exclude, err = fieldPatterns(t.Excludes)
	return err
}

// fieldPatterns translates the regular expressions that are no more than text, anchors and .*.
func fieldPatterns(expressions []string) (patterns secretsv1alpha1.FieldPatterns, err error) {
	for _, expression := range expressions {
		parts := regexp.MustCompile(`^(\^?)((?:[\w-]|\\[.-]|\.\*)*)(\$?)$`).FindStringSubmatch(expression)
		if parts == nil {
			return nil, unsupported("the filter", expression, "use only text, ^, $ and .*")
		}
		pattern := strings.NewReplacer(`\.`, ".", `\-`, "-", ".*", "*").Replace(parts[2])
		if parts[1] == "" && !strings.HasPrefix(pattern, "*") {
			pattern = "*" + pattern
		}
		if parts[3] == "" && !strings.HasSuffix(pattern, "*") {
			pattern += "*"
		}
		patterns = append(patterns, pattern)
	}
	return patterns, nil
}
