package main

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
)

const (
	markerPrefix      = "+kubebuilder:rbac:"
	operatorNamespace = "credkeel-system"
	// core is the feature that is always on.
	core = "core"
)

// The roles that rules go to.
const (
	tenantRole   = "tenant"   // the operator's rights in the namespaces it serves
	operatorRole = "operator" // its rights in its own
	viewRole     = "view"     // people's rights, through the built-in roles
	editRole     = "edit"
)

// reconcilers maps each reconciler, which is also its directory in controllers/internal, to its API group.
func reconcilers() map[string]string {
	return map[string]string{"user": "broker.credkeel.io", "group": "iam.credkeel.io", "secretdefinition": "secrets.credkeel.io"}
}

func featureOfGroup(group string) (string, bool) {
	for reconciler, served := range reconcilers() {
		if served == group {
			return reconciler, true
		}
	}
	return core, group == "credkeel.io"
}

// catalog holds rules by feature and then by role. A feature is core, a reconciler, its drop-in or an opt-in.
// controller-gen would merge them all into one role.
type catalog map[string]map[string][]rbacv1.PolicyRule

// readMarkers collects the RBAC markers of a source tree. A marker belongs to the feature that its
// roleName gives, else to the reconciler whose directory it is in, else to core.
func readMarkers(source fs.FS) (catalog, error) {
	c := catalog{}
	err := fs.WalkDir(source, "controllers", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, file)
		if err != nil {
			return err
		}
		feature := core
		if dir, _, _ := strings.Cut(strings.TrimPrefix(file, "controllers/internal/"), "/"); reconcilers()[dir] != "" {
			feature = dir
		}
		for i, line := range strings.Split(string(text), "\n") {
			if marker, ok := strings.CutPrefix(strings.TrimLeft(line, "/ \t"), markerPrefix); ok {
				if err := c.addMarker(feature, strings.TrimSpace(marker)); err != nil {
					return fmt.Errorf("%s:%d: %w", file, i+1, err)
				}
			}
		}
		return nil
	})
	c.completeDropIns()
	return c, err
}

// completeDropIns lets each drop-in feature stand in for its reconciler's, by giving it all of that
// one's rules but those for Credkeel's own kinds, and for the records of leases, which only those have.
func (c catalog) completeDropIns() {
	for reconciler, group := range reconcilers() {
		for role, rules := range c[reconciler] {
			for _, rule := range rules {
				leases := reconciler == "secretdefinition" && slices.Contains(rule.Resources, "configmaps")
				if rule.APIGroups[0] != group && !leases {
					c.add("drop-in-"+reconciler, role, rule)
				}
			}
		}
	}
}

func (c catalog) addMarker(feature, marker string) error {
	role, rule := tenantRole, rbacv1.PolicyRule{}
	for field := range strings.SplitSeq(marker, ",") {
		key, value, _ := strings.Cut(field, "=")
		switch values := strings.Split(strings.ReplaceAll(value, `"`, ""), ";"); {
		case key == "groups":
			rule.APIGroups = values
		case key == "resources":
			rule.Resources = values
		case key == "resourceNames":
			rule.ResourceNames = values
		case key == "verbs":
			rule.Verbs = values
		case key == "roleName":
			feature = value
		case key == "namespace" && value == operatorNamespace:
			role = operatorRole
		default:
			return fmt.Errorf("%q is not groups, resources, resourceNames, verbs, roleName or namespace=%s", field, operatorNamespace)
		}
	}
	if len(rule.APIGroups) != 1 || rule.Resources == nil || rule.Verbs == nil {
		return fmt.Errorf("%q must name one API group, resources and verbs", marker)
	}
	c.add(feature, role, rule)
	if role == tenantRole {
		c.addAggregated(feature, rule)
	}
	return nil
}

// addAggregated lets people use the kinds that a rule serves. It leaves out status, and writing
// Backends: whoever can write a shared one holds the operator's identity.
func (c catalog) addAggregated(feature string, rule rbacv1.PolicyRule) {
	owner, ours := featureOfGroup(rule.APIGroups[0])
	kinds := slices.DeleteFunc(slices.Clone(rule.Resources), func(resource string) bool { return strings.Contains(resource, "/") })
	if !ours || owner != feature || len(kinds) == 0 {
		return
	}
	c.add(feature, viewRole, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: kinds, Verbs: []string{"get", "list", "watch"}})
	if feature != core {
		verbs := []string{"create", "update", "patch", "delete", "deletecollection"}
		c.add(feature, editRole, rbacv1.PolicyRule{APIGroups: rule.APIGroups, Resources: kinds, Verbs: verbs})
	}
}

func (c catalog) add(feature, role string, rule rbacv1.PolicyRule) {
	if c[feature] == nil {
		c[feature] = map[string][]rbacv1.PolicyRule{}
	}
	if !slices.ContainsFunc(c[feature][role], func(have rbacv1.PolicyRule) bool { return have.String() == rule.String() }) {
		c[feature][role] = append(c[feature][role], rule)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
