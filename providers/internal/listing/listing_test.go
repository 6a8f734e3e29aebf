package listing

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

func start(t *testing.T, under string) *Listing {
	t.Helper()
	l, err := Start(store.NamingOf(corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{}}), store.Query{Under: under, Limit: 10})
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestNames(t *testing.T) {
	for _, tc := range []struct {
		under, path, full, name string
		below                   bool
	}{
		{"/", "shop/db", "/shop/db", "shop/db", true},
		{"shop", "shop/db", "shop/db", "db", true},
		{"shop", "shopping", "Shopping", "ping", true},
		{"shop", "shop", "shop", "", true},
		{"shop/", "shopping", "shopping", "", false},
		{"ssm:/", "ssm:/bare", "bare", "bare", true},
		{"ssm:/shop", "ssm:/shop/eu/db", "/shop/eu/db", "eu/db", true},
		{"ssm:/shop", "ssm:/shop", "/shop", "", false},
	} {
		l := start(t, tc.under)
		if got, below := l.Wants(tc.path, tc.full); got.Name != tc.name || below != tc.below {
			t.Errorf("%s under %s: %+v, %v", tc.path, tc.under, got, below)
		}
		if _, again := l.Wants(tc.path, tc.full); again {
			t.Errorf("%s is wanted twice", tc.path)
		}
	}
}

func TestAListingEnds(t *testing.T) {
	for text, tc := range map[string]struct {
		names, calls int
		token        func(int) string
		class        error
	}{
		"came back to a page": {0, 4, func(i int) string { return strconv.Itoa(i % 3) }, providers.ErrUnavailable},
		"2000 requests":       {0, MaxCalls + 1, strconv.Itoa, providers.ErrInvalid},
		"50000 names":         {MaxNames / 2, 3, strconv.Itoa, providers.ErrInvalid},
	} {
		l := start(t, "/")
		for i := range tc.calls - 1 {
			if err := l.Called(tc.names, tc.token(i)); err != nil {
				t.Fatalf("call %d: %v", i, err)
			}
		}
		if err := l.Called(tc.names, tc.token(tc.calls-1)); !errors.Is(err, tc.class) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
}
