package gcpsm

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

func naming() store.Naming { return store.NamingOf(corev1alpha1.BackendSpec{GCP: &corev1alpha1.GCP{}}) }

func TestAddresses(t *testing.T) {
	for want, spec := range map[string]corev1alpha1.GCP{
		"https://secretmanager.googleapis.com/v1/projects/shop/secrets":                                       {Project: "shop"},
		"https://secretmanager.googleapis.com/v1/projects/example.com:shop/secrets":                           {Project: "example.com:shop", Location: "global"},
		"https://secretmanager.europe-west1.rep.googleapis.com/v1/projects/42/locations/europe-west1/secrets": {Project: "42", Location: "europe-west1"},
		"https://proxy.example/sm/v1/projects/shop/locations/us-east1/secrets":                                {Project: "shop", Location: "us-east1", Endpoint: "https://proxy.example/sm/"},
	} {
		if got := secretsURL(&spec); got != want {
			t.Errorf("%+v is at %s, want %s", spec, got, want)
		}
	}
}

func TestChecksumIsCastagnoli(t *testing.T) {
	if got := checksum([]byte("123456789")); got != 0xe3069283 {
		t.Errorf("got %#x, want the check value of CRC-32C", got)
	}
}

func TestSecondSpellingsAreRefused(t *testing.T) {
	for path, advice := range map[string]string{
		"projects/other/secrets/db": "resource name", "/projects/42/secrets/db/versions/1": "resource name",
		"db/versions/1": "version field", "db:access": "1 to 255", "db@1": "version field", "..": "1 to 255", "d%62": "1 to 255",
		strings.Repeat("a", 256): "1 to 255",
	} {
		if _, err := naming().Canonical(path); !errors.Is(err, providers.ErrInvalid) || !strings.Contains(err.Error(), advice) {
			t.Errorf("%q gave %v, want a refusal with %q", path, err, advice)
		}
	}
	if _, err := naming().Folder("shop/"); !errors.Is(err, providers.ErrInvalid) {
		t.Errorf("a folder gave %v", err)
	}
}

func TestACanonicalPathIsOneSegmentOfAURL(t *testing.T) {
	segment := regexp.MustCompile(`^[\w-]+$`)
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.StringMatching(`/?[aZ0_-]{0,3}[/:?#%. é]?[aZ]{0,2}/?`).Draw(t, "path")
		if got, err := naming().Canonical(path); err == nil && (!segment.MatchString(got) || got != strings.Trim(path, "/")) {
			t.Fatalf("%q is spelled %q", path, got)
		}
	})
}

func TestResourceNamesAreReadWhateverTheyAreCalled(t *testing.T) {
	word := rapid.SampledFrom([]string{"secrets", "versions", "locations", "42", "db"})
	rapid.Check(t, func(t *rapid.T) {
		parent := "projects/" + word.Draw(t, "project")
		if rapid.Bool().Draw(t, "regional") {
			parent += "/locations/" + word.Draw(t, "location")
		}
		name, number := word.Draw(t, "name"), rapid.Int64Min(1).Draw(t, "number")
		resource := fmt.Sprintf("%s/secrets/%s/versions/%d", parent, name, number)
		if numberIn(resource, name) != number || numberIn(resource, name+"x") != 0 || below(parent+"/secrets/"+name) != name {
			t.Fatalf("%s is misread", resource)
		}
	})
}
