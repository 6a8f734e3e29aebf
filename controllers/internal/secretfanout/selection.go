package secretfanout

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/scope"
)

// selection says which namespaces get the Secret. It does no I/O.
type selection struct {
	served scope.Namespaces
	// names are those that are given in full, and so need no listing.
	names []string
	// patterns and selector are nil if there are none.
	patterns grant.Matcher
	selector labels.Selector
}

func parseSelection(spec *secretsv1alpha1.SecretFanoutSpec, served scope.Namespaces, warn func(reason, message string)) (s selection, err error) {
	s.served = served
	if spec.NamespaceSelector != nil {
		if !served.ClusterWide() {
			return s, invalid("namespaceSelector cannot be used with --watch-namespaces; write names or patterns in namespaces")
		}
		if s.selector, err = metav1.LabelSelectorAsSelector(spec.NamespaceSelector); err != nil {
			return s, invalid("namespaceSelector: %w", err)
		}
	}
	var patterns []string
	for i, entry := range spec.Namespaces {
		switch {
		case scope.CheckName(strings.ReplaceAll(entry, "*", "x")) != nil:
			return s, invalid("namespaces[%d] is %.100q, which no namespace can match; write one name or pattern, in lower-case letters, digits, '-' and '*'", i, entry)
		case strings.Contains(entry, "*"):
			patterns = append(patterns, entry)
		case served.Contains(entry):
			s.names = append(s.names, entry)
		default:
			warn("NamespaceNotServed", fmt.Sprintf("namespace %s gets no Secret, as the operator does not watch it", entry))
		}
	}
	if len(patterns) > 0 {
		s.patterns = grant.Set{}.Names(patterns).Match
	}
	return s, nil
}

func (s selection) needsListing() bool { return s.patterns != nil || s.selector != nil }

// choose returns true for each namespace that is to have the Secret, and false for each of those with
// a marked Secret that is known not to. listed is nil if there is no listing. Nothing is chosen either
// way in a namespace that is being deleted, or whose labels would decide and are not known.
func (s selection) choose(listed []scope.Namespace, marked []string) map[string]bool {
	known := make(map[string]scope.Namespace, len(listed))
	candidates := slices.Concat(s.names, marked)
	for _, namespace := range listed {
		known[namespace.Name] = namespace
		if s.matches(namespace) {
			candidates = append(candidates, namespace.Name)
		}
	}
	chosen := make(map[string]bool, len(candidates))
	for _, name := range candidates {
		namespace, isListed := known[name]
		if namespace.Name = name; s.served.Contains(name) && !namespace.Terminating && (isListed || s.selector == nil) {
			chosen[name] = s.matches(namespace)
		}
	}
	return chosen
}

func (s selection) matches(namespace scope.Namespace) bool {
	if s.selector != nil {
		return s.selector.Matches(labels.Set(namespace.Labels))
	}
	return slices.Contains(s.names, namespace.Name) || s.patterns != nil && s.patterns(namespace.Name)
}

// explainUnlisted words the failure of a listing for a fanout.
func explainUnlisted(err error) error {
	if errors.Is(err, scope.ErrNoLabels) {
		return failure.New(corev1alpha1.ReasonDenied, "a pattern or a namespaceSelector waits until the operator may list and watch namespaces; "+
			"set the chart's rbac.namespaceSelector, add the kustomize component namespace-selector, or name each namespace")
	}
	return err
}

func describeSelector(selector *metav1.LabelSelector) string {
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		return "*"
	}
	return metav1.FormatLabelSelector(selector)
}
