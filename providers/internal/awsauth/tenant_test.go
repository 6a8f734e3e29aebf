package awsauth

import (
	"net/http"
	"strings"
	"testing"

	"github.com/credkeel/credkeel/providers"
)

func TestASessionNameHoldsTheWholeNamespace(t *testing.T) {
	longest := strings.Repeat("n", 63)
	for namespace, want := range map[string]string{"a": "a@credkeel", longest[:58]: longest[:58] + "@credk", longest: longest + "@"} {
		if got := sessionName(namespace); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A proof is only signed, and never sent.
func TestAProofIsSignedForItsRegion(t *testing.T) {
	conn := providers.Connection{Credentials: map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}}
	for _, tc := range []struct{ region, url, scope string }{
		{"", "https://sts.amazonaws.com/", "/us-east-1/sts/"},
		{"us-east-1", "https://sts.us-east-1.amazonaws.com/", "/us-east-1/sts/"},
		{"cn-north-1", "https://sts.cn-north-1.amazonaws.com.cn/", "/cn-north-1/sts/"},
	} {
		prover, err := NewProver(conn, tc.region)
		if err != nil {
			t.Fatal(err)
		}
		proof, err := prover.Sign(t.Context(), http.Header{})
		if err != nil {
			t.Fatal(err)
		}
		if proof.URL.String() != tc.url || !strings.Contains(proof.Header.Get("Authorization"), tc.scope) {
			t.Errorf("region %q: got %s, signed as %q", tc.region, proof.URL, proof.Header.Get("Authorization"))
		}
	}
}
