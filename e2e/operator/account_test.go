package operator_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

const accountName = "credkeel"

// account is a ServiceAccount for an operator. It holds only Roles, and those
// cover only the reconcilers it was made for.
type account struct {
	h                *harness.Harness
	namespace, token string
	rules            []rbacv1.PolicyRule
}

func rule(group, resources, verbs string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: strings.Fields(resources), Verbs: strings.Fields(verbs)}
}

func newAccount(h *harness.Harness, names ...string) *account {
	a := &account{h: h, namespace: h.Namespace(), rules: []rbacv1.PolicyRule{
		rule("", "secrets", "*"),
		rule("", "events", "create patch"),
		rule("events.k8s.io", "events", "create patch"),
		rule("credkeel.io", "backends backends/status", "get list watch patch update"),
	}}
	groups := map[string]string{"user": "broker", "group": "iam", "secretdefinition": "secrets"}
	for _, name := range names {
		a.rules = append(a.rules, rule(groups[name]+".credkeel.io", "*", "get list watch patch update"))
	}
	a.token = h.Token(a.namespace, accountName)
	a.bind(a.namespace, rule("", "configmaps", "*"), rule("coordination.k8s.io", "leases", "*"))
	return a
}

func (a *account) subjects() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: a.namespace, Name: accountName}}
}

// bind lets the account work in namespace.
func (a *account) bind(namespace string, extra ...rbacv1.PolicyRule) {
	meta := harness.Meta(namespace, a.namespace)
	a.h.Create(
		&rbacv1.Role{ObjectMeta: meta, Rules: append(extra, a.rules...)},
		&rbacv1.RoleBinding{ObjectMeta: meta, Subjects: a.subjects(), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name}},
	)
	a.awaitRights(namespace)
}

// allowOnSecrets replaces what the account may do with Secrets in a namespace that it is bound in.
func (a *account) allowOnSecrets(namespace, verbs string) {
	role := &rbacv1.Role{ObjectMeta: harness.Meta(namespace, a.namespace)}
	a.h.Update(role, func() { role.Rules[0] = rule("", "secrets", verbs) })
	a.awaitVerb(namespace, "get", verbs == "*")
}

// awaitRights waits until the API server honours a new binding in namespace, or with "" in all.
func (a *account) awaitRights(namespace string) { a.awaitVerb(namespace, "list", true) }

func (a *account) awaitVerb(namespace, verb string, allowed bool) {
	a.h.Eventually(func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + a.namespace + ":" + accountName,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Resource: "secrets"},
		}}
		if a.h.Create(review); review.Status.Allowed != allowed {
			return fmt.Errorf("the account may %s Secrets in %q: %t", verb, namespace, !allowed)
		}
		return nil
	})
}

// boundNamespace creates a namespace that the account may work in.
func (a *account) boundNamespace() string {
	namespace := a.h.Namespace()
	a.bind(namespace)
	return namespace
}

// option runs an operator under the account, in the account's namespace.
func (a *account) option() harness.Option {
	return harness.Options(harness.InNamespace(a.namespace), harness.As(a.token))
}

// requireWithin checks that an operator asked for nothing outside namespaces, and
// was refused nothing.
func requireWithin(t *testing.T, api *harness.Proxy, namespaces ...string) {
	t.Helper()
	outside := []harness.Match{harness.Not(isDiscovery)}
	for _, namespace := range namespaces {
		outside = append(outside, harness.Not(harness.Path("/namespaces/"+namespace+"/")))
	}
	if api.Count() == 0 {
		t.Error("no request went through the proxy")
	}
	if requests := api.Requests(outside...); len(requests) > 0 {
		t.Errorf("requests outside %q: %v", namespaces, requests)
	}
	if requests := api.Requests(func(r harness.Request) bool { return r.Status == http.StatusForbidden }); len(requests) > 0 {
		t.Errorf("forbidden requests: %v", requests)
	}
}

// isDiscovery matches the paths that name no resource, up to /api/v1 and /apis/group/version.
func isDiscovery(r harness.Request) bool {
	depth := strings.Count(r.Path, "/")
	return depth <= 2 || depth == 3 && strings.HasPrefix(r.Path, "/apis/")
}
