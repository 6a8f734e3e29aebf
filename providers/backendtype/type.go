// Package backendtype is the table of the types of Backend. It says what differs between them in
// the same terms for all, and needs no client. Read type.go, then table.go.
package backendtype

import (
	"reflect"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Type describes the system that one BackendSpec names.
type Type struct {
	// Name is the type's field in a Backend's spec, as YAML spells it.
	Name string
	// Serves lists the reconcilers that can use it. The client of the first checks its health.
	Serves []corev1alpha1.Kind
	// QPS applies if the spec sets none.
	QPS int32

	// URL is empty if the provider works out the address.
	URL corev1alpha1.URL
	TLS corev1alpha1.TLS
	// Login names the Secret to log in with, which must hold LoginKeys. Without one, the login
	// rests on an identity that the operator supplies, so a local Backend is refused.
	Login     *corev1alpha1.SecretRef
	LoginKeys []string
	// JWT is set for a Kubernetes or JWT login to Vault.
	JWT *corev1alpha1.VaultJWTAuth
	// Tenant says how each namespace logs in for itself, if it names a ServiceAccount.
	Tenant Tenant

	// SpellPath and CheckPath are set for a secret store, and make up its store.Naming.
	// SpellPath removes the differences that the store ignores. CheckPath refuses a spelled
	// path that could name anything but what it seems to.
	SpellPath func(string) string
	CheckPath func(string) error
	// Folder does both for the path of a listing. It is set for a store that can list.
	Folder func(string) (string, error)
	// ReadOnly is set for a store that is never written, and Unversioned for one that keeps no versions.
	ReadOnly, Unversioned bool
}

// Tenant describes a login with a token of a ServiceAccount in each tenant's namespace. The type's
// provider then gets a Connection for each namespace, and one for none that only checks health.
type Tenant struct {
	ServiceAccountName string
	// Audience is what the tokens are good for. They are never sent if the API server accepts it too.
	Audience string
	// Annotation, if set, is the ServiceAccount's annotation that names whom it logs in as.
	Annotation string
}

// PerTenant reports whether each namespace logs in under an identity of its own.
func (t Type) PerTenant() bool { return t.Tenant.ServiceAccountName != "" }

// Blanks returns an otherwise empty spec of each type, in the order of BackendSpec's fields.
func Blanks() []corev1alpha1.BackendSpec {
	var blanks []corev1alpha1.BackendSpec
	for field := range reflect.TypeFor[corev1alpha1.BackendSpec]().Fields() {
		if field.Type.Kind() != reflect.Pointer {
			continue
		}
		var spec corev1alpha1.BackendSpec
		reflect.ValueOf(&spec).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		if len(Of(&spec).Serves) > 0 {
			blanks = append(blanks, spec)
		}
	}
	return blanks
}
