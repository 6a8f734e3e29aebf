package grant

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestFlagsAllowAnyNameForThePowersThatTheyHave(t *testing.T) {
	odd := []string{"", "/", "a/b/c", "{namespace}", "line\nbreak", "\xff"}
	flags := ForFlags()
	wantVerdict(t, flags.AllowSecrets(Secrets{Paths: odd, DynamicPaths: odd, CertificatePaths: odd}), "")
	wantVerdict(t, flags.AllowUser(User{Name: "\xff", VHosts: odd, Tags: odd, Adopt: true}), "")
}

// The loop goes over the fields of a request, so that a power which is added is tried too.
func TestEveryOtherPowerNeedsAGrantOfItsOwn(t *testing.T) {
	everything := patterns{"**"}
	sets := map[string]Set{
		"use a Backend object": ForFlags(),
		"outside what Backend": For(vaultWith(corev1alpha1.Grant{
			Namespaces: patterns{"*"},
			Secrets:    &corev1alpha1.SecretsGrant{Paths: everything, DynamicPaths: everything, CertificatePaths: everything},
		}), "shop", nil),
	}
	for field := range reflect.TypeFor[Secrets]().Fields() {
		// A certificate's names and lifetime are no powers, but bounds on one.
		if field.Name == "Paths" || field.Name == "DynamicPaths" || strings.HasPrefix(field.Name, "Certificate") {
			continue
		}
		t.Run(field.Name, func(t *testing.T) {
			var request Secrets
			if value := reflect.ValueOf(&request).Elem().FieldByIndex(field.Index); value.Kind() == reflect.Bool {
				value.SetBool(true)
			} else {
				value.Set(reflect.ValueOf([]string{"secret/data/shop/db"}))
			}
			for denial, set := range sets {
				wantVerdict(t, set.AllowSecrets(request), denial)
			}
			wantVerdict(t, All().AllowSecrets(request), "")
		})
	}
}

func TestFlagsGrantNothingForAnyOtherKind(t *testing.T) {
	var granted []string
	for field, value := range reflect.ValueOf(*ForFlags().grants[0]).Fields() {
		if !value.IsZero() {
			granted = append(granted, field.Name)
		}
	}
	if diff := cmp.Diff([]string{"Secrets", "Users", "Groups"}, granted); diff != "" {
		t.Errorf("an upgrade would give every tenant a power (-want +got):\n%s", diff)
	}
}
