// Package grant judges what an object asks for against a shared Backend's grants. It does no I/O.
package grant

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// Right is a row of `credkeel status --access`: Subject has Access, such as "member", to Resource.
// Package controllers exports it.
type Right struct{ Subject, Access, Resource, Detail string }

// Set is what one Backend grants to one namespace. The zero value denies everything.
type Set struct {
	all       bool
	flags     bool
	backend   *corev1alpha1.Backend
	namespace string
	grants    []*corev1alpha1.Grant
	// doubtful is set if a selector that could not be judged might have added a grant.
	doubtful bool
	lifetime *Lifetime
	// asked is told of the first request, and choice of the grant that covers it.
	asked  *Asked
	choice *Chosen
}

// All allows everything. It is for a Backend's own namespace.
func All() Set { return Set{all: true} }

// For returns the grants that name the namespace or select its labels. With nil labels,
// which stands for unknown ones, no selector matches.
func For(backend *corev1alpha1.Backend, namespace string, namespaceLabels map[string]string) Set {
	set := Set{backend: backend, namespace: namespace}
	for i := range backend.Spec.Grants {
		grant := &backend.Spec.Grants[i]
		selector, err := metav1.LabelSelectorAsSelector(grant.NamespaceSelector)
		switch {
		case set.Names(grant.Namespaces).Match(namespace):
			set.grants = append(set.grants, grant)
		case grant.NamespaceSelector == nil:
		case err != nil || namespaceLabels == nil:
			set.doubtful = true
		case selector.Matches(labels.Set(namespaceLabels)):
			set.grants = append(set.grants, grant)
		}
	}
	return set
}

// UsesLabels reports whether any of the grants selects namespaces by label.
func UsesLabels(spec *corev1alpha1.BackendSpec) bool {
	for i := range spec.Grants {
		if spec.Grants[i].NamespaceSelector != nil {
			return true
		}
	}
	return false
}

// Flaws describes the parts of the grants that are ignored because they cannot be honoured.
func Flaws(spec *corev1alpha1.BackendSpec) []string {
	var flaws []string
	for i, grant := range spec.Grants {
		if _, err := metav1.LabelSelectorAsSelector(grant.NamespaceSelector); err != nil {
			flaws = append(flaws, fmt.Sprintf("grants[%d].namespaceSelector selects nothing: %v", i, err))
		}
		if spec.Vault == nil || grant.Secrets == nil {
			continue
		}
		for _, pattern := range allPaths(grant.Secrets) {
			if namesMount(pattern) {
				flaws = append(flaws, fmt.Sprintf("grants[%d] path %q is ignored: %s may not stand for a mount", i, pattern, placeholder))
			}
		}
	}
	return flaws
}

// Judge allows a request if one grant covers all of it. Otherwise it names what the closest
// grant lacks. exceeds returns false for a grant that says nothing about this kind of request.
func (s Set) Judge(subject string, exceeds func(*corev1alpha1.Grant) (Excess, bool)) error {
	_, err := s.Choose(subject, exceeds)
	return err
}

// Chosen is the grant whose conditions hold for a request. It is zero where none is needed.
type Chosen struct {
	*corev1alpha1.Grant
	// Name, such as grants[0], is for status.
	Name string
}

// Choose is Judge that also returns the first grant that covers the request.
func (s Set) Choose(subject string, exceeds func(*corev1alpha1.Grant) (Excess, bool)) (Chosen, error) {
	if s.all {
		return Chosen{}, nil
	}
	if s.backend == nil {
		return Chosen{}, failure.New(corev1alpha1.ReasonDenied, "nothing is granted")
	}
	var closest *corev1alpha1.Grant
	var least Excess
	candidates := 0
	for _, grant := range s.grants {
		over, relevant := exceeds(grant)
		if !relevant {
			continue
		}
		if over = append(over, s.lifetime.excess(grant)...); len(over) == 0 {
			chosen := s.chosen(grant)
			if s.choice != nil {
				*s.choice = chosen
			}
			return chosen, nil
		}
		if candidates++; closest == nil || len(over) < len(least) {
			closest, least = grant, over
		}
	}
	return Chosen{}, s.denial(subject, closest, least, candidates)
}

func (s Set) chosen(grant *corev1alpha1.Grant) Chosen {
	for i := range s.backend.Spec.Grants {
		if grant == &s.backend.Spec.Grants[i] {
			return Chosen{Grant: grant, Name: fmt.Sprintf("grants[%d]", i)}
		}
	}
	return Chosen{Grant: grant}
}
