package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/credkeel/credkeel/controllers"
)

const (
	featuresDir = "config/rbac/features/"
	markers     = "the RBAC markers in controllers/"
)

// rbac gives the chart the whole catalog to choose from. Kustomize gets the core roles, and for
// every other feature a component that adds to them.
func (out output) rbac() error {
	c, err := readMarkers(os.DirFS("."), controllers.Kinds())
	if err != nil {
		return err
	}
	role := func(kind, name string, metadata object) object {
		metadata["name"] = roleName(name)
		rules := append([]rbacv1.PolicyRule{}, c[core][name]...)
		return object{"apiVersion": rbacv1.SchemeGroupVersion.String(), "kind": kind, "metadata": metadata, "rules": rules}
	}
	aggregated := func(name string) object {
		return role("ClusterRole", name, object{"labels": object{"rbac.authorization.k8s.io/aggregate-to-" + name: "true"}})
	}
	errs := []error{
		out.yaml(chartDir+"files/rbac.yaml", markers, c),
		out.yaml("config/rbac/tenant/role.yaml", markers, role("Role", tenantRole, object{})),
		out.yaml("config/rbac/roles.yaml", markers,
			role("Role", operatorRole, object{"namespace": operatorNamespace}),
			role("ClusterRole", tenantRole, object{}), aggregated(viewRole), aggregated(editRole)),
	}
	for feature, roles := range c {
		if feature != core {
			errs = append(errs, out.component(feature, roles))
		}
	}
	return errors.Join(errs...)
}

func (out output) component(feature string, roles map[string][]rbacv1.PolicyRule) error {
	var patches []object
	for _, role := range sortedKeys(roles) {
		var patch []byte
		for _, rule := range roles[role] {
			value, err := json.Marshal(rule)
			if err != nil {
				return err
			}
			patch = fmt.Appendf(patch, "- op: add\n  path: /rules/-\n  value: %s\n", value)
		}
		patches = append(patches, object{"target": object{"kind": "Role|ClusterRole", "name": roleName(role)}, "patch": string(patch)})
	}
	return out.yaml(featuresDir+feature+"/kustomization.yaml", markers,
		object{"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "patches": patches})
}

func roleName(role string) string {
	if role == tenantRole {
		return "credkeel"
	}
	return "credkeel-" + role
}
