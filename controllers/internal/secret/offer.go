package secret

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/scope"
)

// Offer is the patterns of the namespaces that may read a Secret.
type Offer []string

// OfferOf reads the annotation readable-by of a Secret, which may be nil. One entry that is no pattern
// voids the whole offer: it may have been meant to narrow the others, as in "team-*, !team-x".
func OfferOf(secret metav1.Object) (Offer, error) {
	if secret == nil {
		return nil, nil
	}
	text := strings.ToLower(secret.GetAnnotations()[secretsv1alpha1.ReadableByAnnotation])
	offer := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for _, pattern := range offer {
		if scope.CheckName(strings.ReplaceAll(pattern, "*", "x")) != nil {
			return nil, fmt.Errorf("Secret %s/%s is offered to nobody, because its annotation %s holds %.100q; write names of namespaces or patterns with *, with commas between them", //nolint:staticcheck // Secret is a kind.
				secret.GetNamespace(), secret.GetName(), secretsv1alpha1.ReadableByAnnotation, pattern)
		}
	}
	return offer, nil
}

// Includes reports whether a namespace may read the Secret.
func (o Offer) Includes(namespace string) bool {
	return slices.ContainsFunc(o, func(pattern string) bool {
		matched, _ := path.Match(pattern, namespace) // Of its syntax, OfferOf lets only * through.
		return matched
	})
}
