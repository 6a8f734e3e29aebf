package main

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/install"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// A blank spec that is not trusted is refused by its own provider, before any request.
func TestExactlyTheStoresOfTheTableAreWired(t *testing.T) {
	for _, spec := range append(backendtype.Blanks(), corev1alpha1.BackendSpec{}) {
		of := backendtype.Of(&spec)
		_, err := newProviders().Store(providers.Connection{Spec: spec, HTTP: &http.Client{}})
		unwired := errors.Is(err, providers.ErrInvalid) && strings.Contains(err.Error(), "no secret store for a Backend of type "+of.Name)
		if isStore := slices.Contains(of.Serves, corev1alpha1.KindSecretDefinition); unwired == isStore {
			t.Errorf("opening a Backend of type %s, which serves %v, as a store: got %v", of.Name, of.Serves, err)
		}
	}
}

func TestACommandLendsItsIdentityToNoOtherTypeUnasked(t *testing.T) {
	for ambient, refused := range map[install.Ambient]bool{{AWS: true, Azure: true, Vault: true}: true, {Others: true}: false} {
		if _, err := ambient.Guard(newProviders()).Store(providers.Connection{}); errors.Is(err, install.ErrNoIdentity) != refused {
			t.Errorf("%+v: got %v", ambient, err)
		}
	}
}
