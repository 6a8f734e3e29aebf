package gcpauth

import (
	"net/url"
	"testing"
)

func TestATokenComesFromGoogleOrFromWhereItGoes(t *testing.T) {
	for _, c := range []struct {
		tokenURI, endpoint string
		want               bool
	}{
		{"https://oauth2.googleapis.com/token", "", true},
		{"https://accounts.google.com/o/oauth2/token", "https://proxy.example", true},
		{"https://Proxy.example:8443/token", "https://proxy.example:8443/sm", true},
		{"http://sidecar.example/token", "", false},
		{"https://sidecar.example/token", "https://proxy.example", false},
		{"https://proxy.example:9000/token", "https://proxy.example", false},
		{"http://proxy.example/token", "https://proxy.example", false},
		{"http://oauth2.googleapis.com/token", "", false},
		{"https://oauth2.googleapis.com.example/token", "", false},
	} {
		address, err := url.Parse(c.tokenURI)
		if err != nil {
			t.Fatal(err)
		}
		if got := (&key{tokenURL: address}).logsInFor(c.endpoint); got != c.want {
			t.Errorf("%s for the endpoint %q: got %t", c.tokenURI, c.endpoint, got)
		}
	}
}
