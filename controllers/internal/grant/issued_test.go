package grant

import (
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestEachAnswerNeedsItsOwnGrant(t *testing.T) {
	type secrets = corev1alpha1.SecretsGrant
	own, path := corev1alpha1.Patterns{"m/{namespace}"}, []string{"m/shop"}
	read, post := Secrets{DynamicPaths: path}, Secrets{PostPaths: path, Parameters: []string{"ttl"}}
	granting := func(all ...secrets) Set {
		backend := &corev1alpha1.Backend{Spec: corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}}}
		for _, one := range all {
			backend.Spec.Grants = append(backend.Spec.Grants, corev1alpha1.Grant{Namespaces: []string{"shop"}, Secrets: &one})
		}
		return For(backend, "shop", nil)
	}
	posting := secrets{PostPaths: own, Parameters: []string{"ttl"}}
	for _, test := range []struct {
		why     string
		grants  Set
		request Secrets
		// asked is whether the mount may be asked about.
		asked, leased, unleased bool
	}{
		{"dynamicPaths", granting(secrets{DynamicPaths: own}), read, true, true, false},
		{"unleasedPaths", granting(secrets{UnleasedPaths: own}), read, true, false, true},
		{"flags", ForFlags(), read, true, true, false},
		{"postPaths allows no GET", granting(posting), read, false, false, false},
		{"postPaths", granting(posting), post, true, true, false},
		{"with unleasedPaths", granting(secrets{PostPaths: own, Parameters: []string{"*"}, UnleasedPaths: own}), post, true, true, true},
		{"but not from another grant", granting(posting, secrets{UnleasedPaths: own}), post, true, true, false},
		{"an unnamed parameter", granting(secrets{PostPaths: own}), post, false, false, false},
		{"dynamicPaths allows no POST", granting(secrets{DynamicPaths: own, Parameters: []string{"*"}}), post, false, false, false},
		{"nor do flags", ForFlags(), post, false, false, false},
		{"flags give no registry token", ForFlags(), Secrets{RegistryToken: true}, false, false, false},
	} {
		asked, leased, unleased := test.grants.AllowSecrets(test.request), test.grants.AllowAnswer(test.request, true), test.grants.AllowAnswer(test.request, false)
		if (asked == nil) != test.asked || (leased == nil) != test.leased || (unleased == nil) != test.unleased {
			t.Errorf("%s: asking gives %v, a lease %v, none %v", test.why, asked, leased, unleased)
		}
	}
}
