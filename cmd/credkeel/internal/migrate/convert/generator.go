package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

const clusterGenerator = "ClusterGenerator"

type generatorRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// A generator is one of External Secrets', of any scope. One of the specs is set.
type generator struct {
	Password *passwordSpec       `json:"passwordSpec"`
	UUID     *struct{}           `json:"uuidSpec"`
	SSHKey   *sshKeySpec         `json:"sshKeySpec"`
	ECR      *ecrSpec            `json:"ecrAuthorizationTokenSpec"`
	Vault    *vaultGeneratorSpec `json:"vaultDynamicSecretSpec"`
}

type ecrSpec struct {
	Region string   `json:"region"`
	Role   string   `json:"role"`
	Scope  string   `json:"scope"`
	Auth   awsLogin `json:"auth"`
}

type vaultGeneratorSpec struct {
	Provider      vaultProvider              `json:"provider"`
	Path          string                     `json:"path"`
	Method        string                     `json:"method"`
	Parameters    map[string]json.RawMessage `json:"parameters"`
	ResultType    string                     `json:"resultType"`
	AllowEmpty    bool                       `json:"allowEmptyResponse"`
	Controller    json.RawMessage            `json:"controller"`
	RetrySettings json.RawMessage            `json:"retrySettings"`
}

func unknownGenerator(kind string) error {
	return unsupported("the generator kind", kind, "Credkeel has Password, UUID, SSHKey, ECRAuthorizationToken and VaultDynamicSecret")
}

func decodeGenerator(item *Item) (g generator, err error) {
	kind, decode := item.Kind.Kind, item.decode
	if kind == clusterGenerator {
		var wrapper struct {
			Kind      string                     `json:"kind"`
			Generator map[string]json.RawMessage `json:"generator"`
		}
		if err := item.decode(&wrapper); err != nil {
			return g, err
		}
		kind, decode = wrapper.Kind, func(spec any) error {
			for name, text := range wrapper.Generator {
				if strings.EqualFold(name, wrapper.Kind+"Spec") {
					return decodeSpec(text, spec)
				}
			}
			return fmt.Errorf("spec.generator has nothing for its kind %s", wrapper.Kind)
		}
	}
	var spec any
	switch kind {
	case "Password":
		g.Password = &passwordSpec{}
		spec = g.Password
	case "UUID":
		g.UUID = &struct{}{}
		spec = g.UUID
	case "SSHKey":
		g.SSHKey = &sshKeySpec{}
		spec = g.SSHKey
	case "ECRAuthorizationToken":
		g.ECR = &ecrSpec{}
		spec = g.ECR
	case "VaultDynamicSecret":
		g.Vault = &vaultGeneratorSpec{}
		spec = g.Vault
	default:
		return g, unknownGenerator(kind)
	}
	if err = decode(spec); errors.Is(err, errNoSpec) && g.ECR == nil && g.Vault == nil {
		err = nil
	}
	return g, err
}

// generatorFor finds the generator that item refers to. One that has no Backend is folded into item.
func (c *converter) generatorFor(item *Item, ref generatorRef) (*Item, generator, error) {
	kind, namespace := schema.GroupKind{Group: generatorsGroup, Kind: ref.Kind}, item.Meta.Namespace
	source := sourceOf(kind)
	if !source.Serves {
		return nil, generator{}, unknownGenerator(ref.Kind)
	} else if source.ClusterWide {
		namespace = anyNamespace
	}
	found, err := c.find(item, kind, namespace, ref.Name, true)
	if err != nil {
		return nil, generator{}, err
	}
	if found.Problem != nil {
		return nil, generator{}, fmt.Errorf("%s stays: %w", found, found.Problem)
	}
	if found.Object == nil {
		takeIn(found, item)
	}
	g, err := decodeGenerator(found)
	return found, g, err
}

// generatorBackend returns the Backend of a generator that logs in somewhere, and nil for another.
func (c *converter) generatorBackend(item *Item) (client.Object, error) {
	switch g, err := decodeGenerator(item); {
	case err != nil:
		return nil, err
	case g.ECR != nil:
		return c.registryBackend(item, *g.ECR)
	case g.Vault != nil:
		if _, _, err := g.Vault.request(); err != nil {
			return nil, err
		}
		s := c.convertStore(item)
		backend, _ := g.Vault.Provider.backend(s)
		return s.granting(backend, secretStoreSpec{}, &corev1alpha1.SecretsGrant{})
	default:
		return nil, nil
	}
}

func (c *converter) registryBackend(item *Item, old ecrSpec) (client.Object, error) {
	if scope := cmp.Or(old.Scope, "private"); scope != "private" {
		return nil, unsupported("scope", scope, "registryToken is for an account's own registry")
	}
	s, spec := c.convertStore(item), corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{Region: old.Region, RoleARN: old.Role}}
	if keys := old.Auth.SecretRef; keys != nil {
		spec.AWS.SecretRef = s.awsKeys(*keys)
		return c.newBackend(item, spec), s.problem
	}
	namespace := item.Meta.Namespace
	if s.clusterWide {
		namespace = "*"
	} else if namespace == "" {
		return nil, errors.New("without keys it needs a shared Backend, whose grant must name this namespace; set metadata.namespace")
	}
	spec.Grants = []corev1alpha1.Grant{{Namespaces: corev1alpha1.Patterns{namespace}, Secrets: &corev1alpha1.SecretsGrant{RegistryTokens: true}}}
	if jwt := old.Auth.JWT; jwt != nil {
		item.note("it now logs in as Credkeel, and not as ServiceAccount %q; put that one's role in roleARN, and let Credkeel assume it", jwt.Account.Name)
	} else {
		item.note("it now logs in as Credkeel; give that identity the rights on the registry, or on its roleARN, that External Secrets has")
	}
	return c.newBackend(item, spec), nil
}

// request returns whether the generator writes, and its parameters as text, which Vault takes for numbers and lists too.
func (g vaultGeneratorSpec) request() (post bool, parameters map[string]string, _ error) {
	switch method := cmp.Or(g.Method, "GET"); {
	case cmp.Or(g.ResultType, "Data") != "Data":
		return false, nil, unsupported("resultType", g.ResultType, "only the data of an answer reaches a Secret")
	case method == "GET":
		return false, nil, nil
	case method != "POST" && method != "PUT":
		return false, nil, unsupported("method", method, "credentials are asked for with GET or POST")
	}
	parameters = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(g.Parameters)) {
		var (
			raw  = g.Parameters[name]
			text string
			list []string
		)
		switch {
		case json.Unmarshal(raw, &text) == nil:
			parameters[name] = text
		case json.Unmarshal(raw, &list) == nil:
			parameters[name] = strings.Join(list, ",")
		case raw[0] == '{' || raw[0] == '[':
			return false, nil, unsupported("the parameter", name, "give it as text")
		default:
			parameters[name] = string(raw)
		}
	}
	return true, parameters, nil
}
