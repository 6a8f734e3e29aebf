package doctor

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/credkeel/credkeel/config"
)

// The shipped roles: one for every watched namespace, and one for the operator's own.
const (
	tenantRole   = "credkeel"
	operatorRole = "credkeel-operator"
)

// shippedRules renders the roles that an install with these features gets, by name.
func shippedRules(features []string) (map[string][]rbacv1.PolicyRule, error) {
	memory := filesys.MakeFsInMemory()
	err := fs.WalkDir(config.Files(), "rbac", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(config.Files(), name)
		if err != nil {
			return err
		}
		return memory.WriteFile(path.Join("/", name), data)
	})
	if err != nil {
		return nil, err
	}
	top := "resources: [rbac]\ncomponents: [rbac/features/" + strings.Join(features, ", rbac/features/") + "]\n"
	if err := memory.WriteFile("/kustomization.yaml", []byte(top)); err != nil {
		return nil, err
	}
	rendered, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(memory, "/")
	if err != nil {
		return nil, fmt.Errorf("rendering the built-in roles: %w", err)
	}

	rules := map[string][]rbacv1.PolicyRule{}
	for _, object := range rendered.Resources() {
		var role rbacv1.Role
		data, err := object.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(data, &role)
		}
		if err != nil {
			return nil, err
		}
		rules[role.Name] = append(rules[role.Name], role.Rules...)
	}
	return rules, nil
}
