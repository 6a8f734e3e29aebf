package main

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/credkeel/credkeel/controllers"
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

func featureOf(kind controllers.Kind) string { return strings.ToLower(string(kind.Reconciler)) }

// featureOfGroup returns the feature that serves an API group, if that is one of Credkeel's.
func featureOfGroup(group string) (feature string, ours bool) {
	for _, kind := range controllers.Kinds() {
		if kind.Group == group {
			return featureOf(kind), true
		}
	}
	return core, group == "credkeel.io"
}

// catalog holds rules by feature and then by role. A feature is core, a reconciler, its drop-in or an opt-in.
// controller-gen would merge them all into one role.
type catalog map[string]map[string][]rbacv1.PolicyRule

// readMarkers collects the RBAC markers of a source tree. A marker belongs to the feature that its
// roleName gives, else to the reconciler of the kind that its package is named after, else to core.
func readMarkers(source fs.FS, kinds []controllers.Kind) (catalog, error) {
	// A kind that has no original is off in drop-in mode, so forDropIns lacks its markers.
	c, forDropIns := catalog{}, catalog{}
	err := fs.WalkDir(source, "controllers", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(source, file)
		if err != nil {
			return err
		}
		dir, _, _ := strings.Cut(strings.TrimPrefix(file, "controllers/internal/"), "/")
		feature, dropsIn := core, true
		if i := slices.IndexFunc(kinds, func(kind controllers.Kind) bool { return strings.ToLower(kind.Kind) == dir }); i >= 0 {
			feature, dropsIn = featureOf(kinds[i]), !kinds[i].Original.Empty()
		}
		for i, line := range strings.Split(string(text), "\n") {
			if marker, ok := strings.CutPrefix(strings.TrimLeft(line, "/ \t"), markerPrefix); ok {
				err := c.addMarker(feature, strings.TrimSpace(marker))
				if err == nil && dropsIn {
					err = forDropIns.addMarker(feature, strings.TrimSpace(marker))
				}
				if err != nil {
					return fmt.Errorf("%s:%d: %w", file, i+1, err)
				}
			}
		}
		return nil
	})
	c.completeDropIns(kinds, forDropIns)
	return c, err
}

// completeDropIns lets each drop-in feature stand in for its reconciler's, by giving it all of that
// one's rules but those for Credkeel's own kinds, and for the records of leases, which only those have.
func (c catalog) completeDropIns(kinds []controllers.Kind, forDropIns catalog) {
	for _, kind := range kinds {
		reconciler := featureOf(kind)
		for role, rules := range forDropIns[reconciler] {
			for _, rule := range rules {
				leases := reconciler == "secretdefinition" && slices.Contains(rule.Resources, "configmaps")
				if rule.APIGroups[0] != kind.Group && !leases {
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
	// Every install would get these rights, and no tenant the right to use the kind.
	if owner, _ := featureOfGroup(rule.APIGroups[0]); feature == core && owner != core {
		return fmt.Errorf("%q belongs in the package that is named after its kind, and that kind in controllers/kinds.go", marker)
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
