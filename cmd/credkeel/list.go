package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// list is a flag that holds names. Spaces, quotes, stray commas and letter case make no
// difference, and repeating the flag adds to it. Once the flag is given the list is not nil,
// so that an empty one is never mistaken for the default.
type list []string

func (l *list) Set(value string) error {
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,"'`, r) }
	if *l == nil {
		*l = list{}
	}
	*l = append(*l, strings.FieldsFunc(strings.ToLower(value), separates)...)
	return nil
}

func (l *list) String() string { return strings.Join(*l, ",") }
func (*list) Type() string     { return "list" }

// selectKinds reads --controllers. Taking away wins, wherever it stands in the list.
func selectKinds(names []string) ([]corev1alpha1.Kind, error) {
	known := map[string]corev1alpha1.Kind{
		"user":             corev1alpha1.KindUser,
		"group":            corev1alpha1.KindGroup,
		"secretdefinition": corev1alpha1.KindSecretDefinition,
	}
	for _, name := range names {
		if _, ok := known[strings.TrimPrefix(name, "-")]; !ok && name != "*" {
			return nil, fmt.Errorf("%q is not a reconciler; the names are user, group and secretdefinition, and * is all", name)
		}
	}
	var kinds []corev1alpha1.Kind
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if (names == nil || slices.Contains(names, "*") || slices.Contains(names, name)) && !slices.Contains(names, "-"+name) {
			kinds = append(kinds, known[name])
		}
	}
	if len(kinds) == 0 {
		return nil, errors.New("this leaves no reconciler to run; name one, or start from all, as in *,-group")
	}
	return kinds, nil
}
