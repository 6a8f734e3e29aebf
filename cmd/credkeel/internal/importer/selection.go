package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/providers/iam"
)

// kind is one that can be imported.
type kind struct {
	schema.GroupVersionKind
	// noun is what the reconciler's plans call a thing.
	noun string
}

var (
	vhostKind   = kind{brokerv1alpha1.GroupVersion.WithKind("Vhost"), "vhost"}
	userKind    = kind{brokerv1alpha1.GroupVersion.WithKind("User"), "user"}
	iamUserKind = kind{iamv1alpha1.GroupVersion.WithKind("IAMUser"), "IAM user"}
	iamRoleKind = kind{iamv1alpha1.GroupVersion.WithKind("IAMRole"), "IAM role"}
	groupKind   = kind{iamv1alpha1.GroupVersion.WithKind("Group"), "group"}

	brokerKinds = []kind{vhostKind, userKind}
	iamKinds    = []kind{iamUserKind, iamRoleKind, groupKind}
)

// fold returns the form in which the backend compares names.
func (k kind) fold(name string) string {
	if slices.Contains(iamKinds, k) {
		return iam.Fold(name)
	}
	return name
}

// key identifies a thing.
func (k kind) key(name string) string { return k.Kind + "/" + k.fold(name) }

// Kinds returns what --kinds accepts.
func Kinds() []string { return flagNames(slices.Concat(brokerKinds, iamKinds)) }

func flagNames(kinds []kind) (names []string) {
	for _, k := range kinds {
		names = append(names, strings.ToLower(k.Kind))
	}
	return names
}

// Selection says which things to import.
type Selection struct {
	// Names holds patterns, in which * matches any run of characters. None selects every name.
	Names []string

	reconciler corev1alpha1.Kind
	kinds      []kind
	patterns   []*regexp.Regexp
}

// Select returns the things of a source, broker or iam. With nil kinds, it takes all that the source has.
func Select(source string, kinds, names []string) (Selection, error) {
	s := Selection{Names: names}
	switch strings.ToLower(source) {
	case "broker", "rabbitmq":
		s.reconciler, s.kinds = corev1alpha1.KindUser, brokerKinds
	case "iam", "aws":
		s.reconciler, s.kinds = corev1alpha1.KindGroup, iamKinds
	default:
		return s, fmt.Errorf("%q cannot be imported; choose broker or iam", source)
	}
	for _, name := range names {
		quoted := strings.ReplaceAll(regexp.QuoteMeta(s.kinds[0].fold(name)), `\*`, ".*")
		pattern, err := regexp.Compile(`(?s)\A` + quoted + `\z`)
		if err != nil {
			return s, fmt.Errorf("--name %q is not UTF-8 text", name)
		}
		s.patterns = append(s.patterns, pattern)
	}
	if kinds == nil {
		return s, nil
	}
	all, known := s.kinds, flagNames(s.kinds)
	if s.kinds = nil; len(kinds) == 0 {
		return s, fmt.Errorf("--kinds is empty; choose from %s", strings.Join(known, ", "))
	}
	for _, name := range kinds {
		i := slices.Index(known, strings.TrimSuffix(name, "s"))
		if i < 0 {
			return s, fmt.Errorf("--kinds: %s has no %q; choose from %s", source, name, strings.Join(known, ", "))
		}
		s.kinds = append(s.kinds, all[i])
	}
	return s, nil
}

func (s Selection) selects(of kind, name string) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(of.fold(name)) }
	return slices.Contains(s.kinds, of) && (len(s.patterns) == 0 || slices.ContainsFunc(s.patterns, matches))
}

// unusedPattern returns the first of Names that selects none of the things.
func (s Selection) unusedPattern(things []*thing) (name string, unused bool) {
	for i, pattern := range s.patterns {
		if !slices.ContainsFunc(things, func(t *thing) bool { return pattern.MatchString(t.kind.fold(t.name)) }) {
			return s.Names[i], true
		}
	}
	return "", false
}
