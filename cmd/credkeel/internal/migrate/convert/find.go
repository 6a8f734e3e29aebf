package convert

import (
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// anyNamespace makes find look in all of them.
const anyNamespace = "*"

// find returns the object that from means by a name. One in another place is taken only if
// elsewhere is set. A manifest without a namespace is in whichever its neighbours are.
func (c *converter) find(from *Item, kind schema.GroupKind, namespace, called string, elsewhere bool) (*Item, error) {
	var best []*Item
	top := 0
	for _, item := range c.byName[name{kind, called}] {
		near := item.Place == from.Place
		exact := namespace == anyNamespace || item.Meta.Namespace == namespace
		implied := near && (item.Meta.Namespace == "" && namespace == from.Meta.Namespace || namespace == "" && item.Directory == from.Directory)
		if !exact && !implied || !near && !elsewhere {
			continue
		}
		score := 1
		for _, holds := range []bool{exact, near, item.Directory == from.Directory} {
			if score *= 2; holds {
				score++
			}
		}
		if score > top {
			top, best = score, nil
		}
		if score == top {
			best = append(best, item)
		}
	}
	if len(best) == 0 && c.Fetch != nil && namespace != anyNamespace {
		if text := c.Fetch(kind, namespace, called); text != nil {
			return NewItem(kind.WithVersion(""), text), nil
		}
	}
	switch {
	case len(best) == 1:
		return best[0], nil
	case len(best) > 1:
		return nil, fmt.Errorf("%s %q is in the input more than once; migrate one environment at a time", kind.Kind, called)
	case !elsewhere && len(c.byName[name{kind, called}]) > 0:
		return nil, fmt.Errorf("%s %q is in another namespace or kustomization; move the two together", kind.Kind, called)
	default:
		return nil, fmt.Errorf("%s %q was not found; migrate it in the same run", kind.Kind, called)
	}
}

// data returns the content of a Secret or ConfigMap, or nil if it is not to be had.
func (c *converter) data(from *Item, kind, namespace, called string) map[string]string {
	item, err := c.find(from, schema.GroupKind{Kind: kind}, namespace, called, false)
	if err != nil {
		return nil
	}
	if kind == "ConfigMap" {
		var configMap corev1.ConfigMap
		if json.Unmarshal(item.JSON, &configMap) != nil {
			return nil
		}
		return configMap.Data
	}
	return secretData(item)
}

func secretData(item *Item) map[string]string {
	var secret corev1.Secret
	if json.Unmarshal(item.JSON, &secret) != nil {
		return nil
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	maps.Copy(data, secret.StringData)
	return data
}
