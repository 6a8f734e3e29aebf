package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/admission"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/overview"
	"github.com/credkeel/credkeel/controllers"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// tenants lists the watched namespaces, or "" for all.
func (p Patient) tenants() []string {
	if p.Options.WatchNamespaces == nil {
		return []string{""}
	}
	watched := slices.Compact(slices.Sorted(slices.Values(p.Options.WatchNamespaces)))
	return slices.DeleteFunc(watched, func(name string) bool { return slices.Contains(p.Options.ExcludeNamespaces, name) })
}

func (p Patient) checkRBAC(ctx context.Context, r *Report, objects []overview.Object) error {
	if p.Account.Name == "" {
		r.add(unknown, "rbac", p.Options.Namespace, "the operator's ServiceAccount is not known; name it with --service-account")
		return nil
	}
	var (
		features []string
		logins   []rbacv1.PolicyRule
	)
	for _, kind := range p.Options.Kinds {
		feature := strings.ToLower(string(kind))
		if slices.Contains(p.Options.DropIn, kind) {
			feature = "drop-in-" + feature
		}
		features = append(features, feature)
	}
	for _, object := range objects {
		if object.GetNamespace() != p.Options.Namespace {
			continue
		}
		if p.Options.WatchNamespaces == nil && selectsNamespaces(object.Object) {
			features = append(features, "namespace-selector")
		}
		backend, ok := object.Object.(*corev1alpha1.Backend)
		if !ok {
			continue
		}
		if t := backendtype.Of(&backend.Spec); t.PerTenant() {
			logins = append(logins, loginRules(t.Tenant)...)
		}
	}
	rules, err := shippedRules(slices.Compact(slices.Sorted(slices.Values(features))))
	if err != nil {
		return err
	}
	if err := p.dropUnserved(rules); err != nil {
		return err
	}
	rules[tenantRole] = append(rules[tenantRole], logins...)

	const advice = "bind this release's role to it there"
	p.checkRules(ctx, r, p.Options.Namespace, p.Options.Namespace+" (own)", rules[operatorRole], advice)
	for _, namespace := range p.tenants() {
		p.checkRules(ctx, r, namespace, cmp.Or(namespace, "all namespaces"), rules[tenantRole], advice)
	}
	restarts := p.restartRules(objects)
	for _, namespace := range slices.Sorted(maps.Keys(restarts)) {
		p.checkRules(ctx, r, namespace, namespace+" (restarts)", restarts[namespace], "set the chart's rbac.restart, or add the component restart")
	}
	return nil
}

// loginRules returns what it takes to log in as a tenant.
func loginRules(login backendtype.Tenant) []rbacv1.PolicyRule {
	rule := func(verb, resource string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{""}, Resources: []string{resource}, ResourceNames: []string{login.ServiceAccountName}}
	}
	rules := []rbacv1.PolicyRule{rule("create", "serviceaccounts/token")}
	if login.Annotation != "" {
		rules = append(rules, rule("get", "serviceaccounts"))
	}
	return rules
}

// selectsNamespaces reports whether a cluster-wide operator has to list namespaces for an object.
func selectsNamespaces(object client.Object) bool {
	switch object := object.(type) {
	case *corev1alpha1.Backend:
		return slices.ContainsFunc(object.Spec.Grants, func(g corev1alpha1.Grant) bool { return g.NamespaceSelector != nil })
	case *secretsv1alpha1.SecretFanout:
		return object.Spec.NamespaceSelector != nil || slices.ContainsFunc(object.Spec.Namespaces, func(entry string) bool { return strings.Contains(entry, "*") })
	default:
		return false
	}
}

// dropUnserved takes the rules for the kinds that are left out from the roles.
func (p Patient) dropUnserved(roles map[string][]rbacv1.PolicyRule) error {
	shipped, err := admission.New()
	if err != nil {
		return err
	}
	for _, kind := range controllers.Kinds() {
		if !slices.Contains(p.Options.Without, kind.Kind) {
			continue
		}
		plural := shipped.CRD(kind.GroupKind()).Spec.Names.Plural
		for role, rules := range roles {
			roles[role] = slices.DeleteFunc(rules, func(rule rbacv1.PolicyRule) bool {
				return rule.APIGroups[0] == kind.Group && strings.TrimSuffix(rule.Resources[0], "/status") == plural
			})
		}
	}
	return nil
}

// restartRules returns, by namespace, what it takes to restart the workloads that objects name.
// Asking for no more lets a Role pass that is narrower than the shipped one.
func (p Patient) restartRules(objects []overview.Object) map[string][]rbacv1.PolicyRule {
	rules := map[string][]rbacv1.PolicyRule{}
	for _, object := range objects {
		namespace := object.GetNamespace()
		if watched := p.Options.WatchNamespaces; watched != nil && !slices.Contains(watched, namespace) || slices.Contains(p.Options.ExcludeNamespaces, namespace) {
			continue
		}
		for _, workload := range object.Restarts {
			resource := workload.Resource()
			rules[namespace] = append(rules[namespace], rbacv1.PolicyRule{
				Verbs: []string{"get", "patch"}, APIGroups: []string{resource.Group}, Resources: []string{resource.Resource}, ResourceNames: []string{workload.Name},
			})
		}
	}
	return rules
}

func (p Patient) checkRules(ctx context.Context, r *Report, namespace, subject string, rules []rbacv1.PolicyRule, advice string) {
	if namespace != "" && apierrors.IsNotFound(p.API.Get(ctx, client.ObjectKey{Name: namespace}, &corev1.Namespace{})) {
		r.add(failed, "rbac", subject, "the namespace does not exist; create it and its RoleBinding")
		return
	}
	requests := requestsOf(rules, namespace)
	reviews := make([]authorizationv1.SubjectAccessReview, len(requests))
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(p.Options.Concurrency)
	for i := range requests {
		reviews[i].Spec = authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: &requests[i],
			User:               "system:serviceaccount:" + p.Account.Namespace + ":" + p.Account.Name,
			Groups:             []string{"system:serviceaccounts", "system:serviceaccounts:" + p.Account.Namespace, "system:authenticated"},
		}
		workers.Go(func() error { return p.API.Create(ctx, &reviews[i]) })
	}
	if err := workers.Wait(); err != nil {
		r.add(unknown, "rbac", subject, "%v", err)
		return
	}

	verbs := map[string][]string{}
	for i, request := range requests {
		if !reviews[i].Status.Allowed {
			resource := schema.GroupResource{Group: request.Group, Resource: request.Resource}.String()
			resource = strings.TrimSpace(strings.TrimSuffix(resource+"/"+request.Subresource, "/") + " " + request.Name)
			verbs[resource] = append(verbs[resource], request.Verb)
		}
	}
	var missing []string
	for _, resource := range slices.Sorted(maps.Keys(verbs)) {
		missing = append(missing, strings.Join(verbs[resource], ",")+" "+resource)
	}
	const shown = 4
	switch {
	case len(missing) == 0:
		r.add(passed, "rbac", subject, "ServiceAccount %s has all %d rights", p.Account, len(requests))
		return
	case len(missing) > shown:
		missing = append(missing[:shown], fmt.Sprintf("and %d more", len(missing)-shown))
	}
	r.add(failed, "rbac", subject, "ServiceAccount %s may not %s; %s", p.Account, strings.Join(missing, "; "), advice)
}

// requestsOf spells out each request that the rules allow, once.
func requestsOf(rules []rbacv1.PolicyRule, namespace string) (requests []authorizationv1.ResourceAttributes) {
	for _, rule := range rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, group := range rule.APIGroups {
			for _, path := range rule.Resources {
				resource, subresource, _ := strings.Cut(path, "/")
				for _, name := range names {
					for _, verb := range rule.Verbs {
						request := authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: group, Resource: resource, Subresource: subresource, Name: name}
						if !slices.Contains(requests, request) {
							requests = append(requests, request)
						}
					}
				}
			}
		}
	}
	return requests
}
