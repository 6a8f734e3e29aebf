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
	"github.com/credkeel/credkeel/cmd/credkeel/internal/overview"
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
	var features, accounts []string
	for _, kind := range p.Options.Kinds {
		features = append(features, strings.ToLower(string(kind)))
	}
	for _, kind := range p.Options.DropIn {
		features = append(features, "drop-in-"+strings.ToLower(string(kind)))
	}
	for _, object := range objects {
		backend, ok := object.Object.(*corev1alpha1.Backend)
		if !ok || backend.Namespace != p.Options.Namespace {
			continue
		}
		if p.Options.WatchNamespaces == nil && slices.ContainsFunc(backend.Spec.Grants, func(g corev1alpha1.Grant) bool { return g.NamespaceSelector != nil }) {
			features = append(features, "namespace-selector")
		}
		if vault := backend.Spec.Vault; vault != nil {
			if login := cmp.Or(vault.Auth.Kubernetes, vault.Auth.JWT); login != nil && login.ServiceAccountName != "" {
				accounts = append(accounts, login.ServiceAccountName)
			}
		}
	}
	rules, err := shippedRules(slices.Compact(slices.Sorted(slices.Values(features))))
	if err != nil {
		return err
	}
	for _, name := range accounts {
		rules[tenantRole] = append(rules[tenantRole], rbacv1.PolicyRule{
			Verbs: []string{"create"}, APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, ResourceNames: []string{name},
		})
	}

	p.checkRules(ctx, r, p.Options.Namespace, p.Options.Namespace+" (own)", rules[operatorRole])
	for _, namespace := range p.tenants() {
		p.checkRules(ctx, r, namespace, cmp.Or(namespace, "all namespaces"), rules[tenantRole])
	}
	return nil
}

func (p Patient) checkRules(ctx context.Context, r *Report, namespace, subject string, rules []rbacv1.PolicyRule) {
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
	r.add(failed, "rbac", subject, "ServiceAccount %s may not %s; bind this release's role to it there", p.Account, strings.Join(missing, "; "))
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
