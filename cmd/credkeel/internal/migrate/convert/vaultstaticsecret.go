package convert

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// vaultStaticSecretSpec is as much of a VaultStaticSecret as can be carried over.
type vaultStaticSecretSpec struct {
	AuthRef      string `json:"vaultAuthRef"`
	Namespace    string `json:"namespace"`
	Mount        string `json:"mount"`
	Path         string `json:"path"`
	Type         string `json:"type"`
	Version      int    `json:"version"`
	RefreshAfter string `json:"refreshAfter"`
	Destination  struct {
		Name           string            `json:"name"`
		Create         bool              `json:"create"`
		Overwrite      bool              `json:"overwrite"`
		Type           corev1.SecretType `json:"type"`
		Labels         map[string]string `json:"labels"`
		Annotations    map[string]string `json:"annotations"`
		Transformation transformation    `json:"transformation"`
	} `json:"destination"`
	SyncConfig struct {
		InstantUpdates bool `json:"instantUpdates"`
	} `json:"syncConfig"`
	HMACSecretData *bool                   `json:"hmacSecretData"`
	RestartTargets []corev1alpha1.Workload `json:"rolloutRestartTargets"`
}

type transformation struct {
	Includes   []string `json:"includes"`
	Excludes   []string `json:"excludes"`
	ExcludeRaw bool     `json:"excludeRaw"`
	Templates  map[string]struct {
		Name string `json:"name"`
		Text string `json:"text"`
	} `json:"templates"`
}

func (c *converter) vaultStaticSecret(item *Item) (client.Object, error) {
	var old vaultStaticSecretSpec
	if err := item.decode(&old); err != nil {
		return nil, err
	}
	to := old.Destination
	if !to.Create {
		return nil, errors.New("it writes into a Secret that something else makes, and a SecretDefinition owns its Secret; set destination.create")
	}
	source, err := old.source()
	if err != nil {
		return nil, err
	}
	spec := secretsv1alpha1.SecretDefinitionSpec{Name: to.Name, Type: to.Type, DataFrom: []secretsv1alpha1.DataSource{{Source: source}}}
	spec.DeletionPolicy = corev1alpha1.DeletionPolicyDelete
	setMetadata(&spec, to.Labels, to.Annotations)
	if err := to.Transformation.convert(&spec); err != nil {
		return nil, err
	}
	if !to.Transformation.ExcludeRaw {
		item.note("the Secret loses the key _raw")
	}
	if old.RefreshAfter == "" || old.SyncConfig.InstantUpdates {
		item.note("Vault is now read once every refresh interval")
	}
	if old.RefreshAfter != "" {
		if spec.RefreshInterval, err = refreshInterval(item, old.RefreshAfter); err != nil {
			return nil, err
		}
	}
	if spec.Restart, err = old.restart(item); err != nil {
		return nil, err
	}
	spec.BackendRef, err = c.authFor(item, old)
	return spelledLike(secretsv1alpha1.ValueFormatVaultSecretsOperator, newDefinition(item, spec)), err
}

func (old vaultStaticSecretSpec) restart(item *Item) (workloads []corev1alpha1.Workload, _ error) {
	if len(old.RestartTargets) == 0 {
		return nil, nil
	}
	if old.HMACSecretData != nil && !*old.HMACSecretData {
		item.note("rolloutRestartTargets is dropped, since it did nothing with hmacSecretData off")
		return nil, nil
	}
	for _, target := range old.RestartTargets {
		if !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, target.Kind) {
			return nil, unsupported("the rolloutRestartTargets kind", target.Kind, "name only Deployments, StatefulSets and DaemonSets")
		}
		if !slices.Contains(workloads, target) {
			workloads = append(workloads, target)
		}
	}
	item.note("let Credkeel restart workloads (rbac.restart), or it reports Denied")
	return workloads, nil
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

func (c *converter) authFor(item *Item, old vaultStaticSecretSpec) (*corev1alpha1.BackendRef, error) {
	auth, err := c.follow(item, "VaultAuth", old.AuthRef)
	if err != nil {
		return nil, err
	}
	ref, err := backendRef(item, auth)
	if err != nil {
		return nil, err
	}
	backend, namespace := auth.Object.(*corev1alpha1.Backend), item.Meta.Namespace
	elsewhere := auth.Meta.Namespace != namespace && (old.AuthRef == "" || strings.Contains(old.AuthRef, "/"))
	switch {
	case cmp.Or(old.Namespace, backend.Spec.Vault.Namespace) != backend.Spec.Vault.Namespace:
		return nil, fmt.Errorf("it reads from another Vault namespace than %s logs in to, and a Backend has one", auth)
	case elsewhere && ref.Scope == corev1alpha1.ScopeLocal:
		return nil, fmt.Errorf("%s logs in with a Secret of each namespace; give this one a VaultAuth of its own", auth)
	case elsewhere && old.AuthRef == "" && namespace == "":
		return nil, fmt.Errorf("the grant for %s must name this namespace; set metadata.namespace", auth)
	case elsewhere && old.AuthRef == "":
		// The default is open to every namespace, and stays so for those that use it.
		if granted := &backend.Spec.Grants[0].Namespaces; !slices.Contains(*granted, namespace) {
			*granted = append(*granted, namespace)
			if c.Check(backend) != nil {
				*granted = corev1alpha1.Patterns{"*"}
			}
		}
	}
	return ref, nil
}

func (t transformation) convert(spec *secretsv1alpha1.SecretDefinitionSpec) (err error) {
	from := &spec.DataFrom[0]
	if from.Include, err = fieldPatterns(t.Includes); err != nil {
		return err
	}
	if from.Exclude, err = fieldPatterns(t.Excludes); err != nil || len(t.Templates) == 0 {
		return err
	}
	// There the filters spare the templates' input, and here they do not.
	hidden := slices.Contains(from.Exclude, "*")
	if !hidden && len(from.Include)+len(from.Exclude) > 0 {
		return errors.New("it has templates and filters out some of their input; exclude all of it or none")
	}
	from.Include, from.Exclude = nil, nil
	spec.Template = &secretsv1alpha1.Template{Data: map[string]string{}, IncludeInputs: new(!hidden)}
	for key, template := range t.Templates {
		if spec.Template.Data[key], err = unwrapSecrets(template.Text); err != nil {
			return err
		}
	}
	return checkTemplates(spec.Template.Data)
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
