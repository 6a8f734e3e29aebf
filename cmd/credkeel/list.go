package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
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

// reconcilerNames returns what --controllers and --drop-in accept.
func reconcilerNames() (names []string) {
	for _, kind := range controllers.Kinds() {
		names = append(names, strings.ToLower(string(kind.Reconciler)))
	}
	return slices.Compact(names)
}

// optionalNames returns the kinds that --controllers can take away by their own names.
func optionalNames() (names []string) {
	for _, kind := range controllers.Kinds() {
		if kind.Optional {
			names = append(names, strings.ToLower(kind.Kind))
		}
	}
	return names
}

// cutOptional parts --controllers into the optional kinds that it takes away, and the rest.
func cutOptional(names []string) (without, rest []string, err error) {
	rest = slices.Clone(names)
	for _, kind := range controllers.Kinds() {
		switch name := strings.ToLower(kind.Kind); {
		case !kind.Optional:
		case slices.Contains(names, name):
			return nil, nil, fmt.Errorf("%s is run by the reconciler %s; name that, and leave out a kind as in *,-%[1]s", name, strings.ToLower(string(kind.Reconciler)))
		case slices.Contains(names, "-"+name):
			without, rest = append(without, kind.Kind), slices.DeleteFunc(rest, func(given string) bool { return given == "-"+name })
		}
	}
	return without, rest, nil
}

// selectKinds reads a list of reconcilers. Taking away wins, wherever it stands in the list.
func selectKinds(names []string) ([]corev1alpha1.Kind, error) {
	known := map[string]corev1alpha1.Kind{}
	for _, kind := range controllers.Kinds() {
		known[strings.ToLower(string(kind.Reconciler))] = kind.Reconciler
	}
	for _, name := range names {
		if _, ok := known[strings.TrimPrefix(name, "-")]; !ok && name != "*" {
			all := reconcilerNames()
			last := len(all) - 1
			return nil, fmt.Errorf("%q is not a reconciler; the names are %s and %s, and * is all", name, strings.Join(all[:last], ", "), all[last])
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
