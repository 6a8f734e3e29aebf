package convert

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A cloudLogin says whom a store that has no keys logs in as.
type cloudLogin int

const (
	// asOperator is for a ClusterSecretStore alone. A Backend cannot name a ServiceAccount of one
	// fixed namespace, so that too gives way to Credkeel's own identity.
	asOperator cloudLogin = iota
	// asEachTenant is a ServiceAccount of each namespace that is served.
	asEachTenant
)

// keyless works out the login of a store without keys. The account may be nil.
func (s *storeConversion) keyless(account *accountSelector) cloudLogin {
	switch {
	case account == nil && !s.clusterWide:
		s.fail(errors.New("it borrows the operator's own identity, which Credkeel lends to no tenant; give it keys or a serviceAccountRef, or use a ClusterSecretStore"))
		return asOperator
	case account == nil, s.clusterWide && account.Namespace != "":
		return asOperator
	case s.item.Meta.Namespace == "" && !s.clusterWide:
		s.fail(errNoNamespace)
	}
	s.item.note("let Credkeel mint tokens for ServiceAccount %q (rbac.tenantServiceAccounts)", account.Name)
	return asEachTenant
}

// accounts returns the annotations of the ServiceAccount, by namespace, as far as they are to be had.
// For one that is taken from each namespace, those are the namespaces whose objects name the store.
func (s *storeConversion) accounts(account accountSelector) map[string]map[string]string {
	users := map[string]*Item{s.namespaceOf(account.Namespace): s.item}
	if s.perNamespace(account.Namespace) {
		clear(users)
		for _, item := range s.items {
			if operatorOf(item) == externalSecretsGroup && !item.Source.Serves && !item.Source.ClusterWide && bytes.Contains(item.JSON, []byte(`"`+s.item.Meta.Name+`"`)) {
				users[item.Meta.Namespace] = item
			}
		}
	}
	found := map[string]map[string]string{}
	for _, namespace := range slices.Sorted(maps.Keys(users)) {
		if item, err := s.find(users[namespace], schema.GroupKind{Kind: "ServiceAccount"}, namespace, account.Name, true); err == nil {
			found[namespace] = item.Meta.Annotations
		}
	}
	return found
}

// annotation returns an annotation of the ServiceAccount. Where each namespace has its own,
// they must all be the same but for the namespace's name, which becomes {namespace}.
func (s *storeConversion) annotation(account accountSelector, key string) string {
	accounts := s.accounts(account)
	if len(accounts) == 0 && (!s.clusterWide || s.perNamespace(account.Namespace)) {
		s.fail(fmt.Errorf("ServiceAccount %q was not found, and its annotation %s is part of the login; migrate it in the same run", account.Name, key))
	}
	literal, general := map[string]bool{}, map[string]bool{}
	for namespace, annotations := range accounts {
		literal[annotations[key]] = true
		general[withPlaceholder(annotations[key], namespace)] = true
	}
	if s.perNamespace(account.Namespace) && len(general) == 1 {
		literal = general
	}
	if len(literal) > 1 {
		s.fail(fmt.Errorf("the ServiceAccounts %q differ in %s by more than their namespace's name, and a Backend has one pattern; give each namespace a SecretStore", account.Name, key))
	}
	return cmp.Or(slices.Sorted(maps.Keys(literal))...)
}

// withPlaceholder replaces a namespace in the name of a role or a service account, and not in the account or project that it is in.
func withPlaceholder(identity, namespace string) string {
	if namespace == "" {
		return identity
	}
	if account, role, ok := strings.Cut(identity, ":role/"); ok {
		return account + ":role/" + strings.ReplaceAll(role, namespace, "{namespace}")
	}
	if name, project, ok := strings.Cut(identity, "@"); ok {
		return strings.ReplaceAll(name, namespace, "{namespace}") + "@" + project
	}
	return identity
}

// noteOperator says what Credkeel's own identity needs: to act as another, or if that is empty the rights themselves.
func (s *storeConversion) noteOperator(verb, other string) {
	if other == "" {
		s.item.note("it now logs in as Credkeel, so the grants reach all that this identity can; give it the rights that the store's login has, and no more")
	} else {
		s.item.note("it now logs in as Credkeel; let that identity %s %s", verb, other)
	}
}
