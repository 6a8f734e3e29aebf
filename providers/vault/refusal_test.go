package vault

import (
	"net/http"
	"strings"
	"testing"

	"github.com/credkeel/credkeel/providers/store"
)

// The end-to-end tests have the reasons that Vault gives. These are OpenBao's own, and a stranger's.
func TestARefusalQuotesOnlyTheOrder(t *testing.T) {
	order := store.Order{Path: "pki/issue/app", Certificate: &store.Certificate{
		CommonName: "shop", DNSNames: []string{"a.example.org", "b.a.example.org"}, IPAddresses: []string{"127.0.0.1", "127.0.0.11"},
	}}
	for reason, want := range map[string]string{
		`the IP address "127.0.0.11" is not allowed in this role`:         `"127.0.0.11" of ipAddresses`,
		"subject alternate name b.a.example.org not allowed by this role": `"b.a.example.org" of dnsNames`,
		"subject alternate name planted not allowed by this role":         "one of dnsNames",
		"common name planted not allowed by this role":                    `commonName "shop"`,
		`"planted" is not a valid URI`:                                    "one of uris",
		"unknown role: planted":                                           "does not exist",
		"planted":                                                         "check that the role exists",
	} {
		got := refusal(order, &reply{status: http.StatusBadRequest, Errors: []string{reason}}).Error()
		if !strings.Contains(got, want) || strings.Contains(got, "planted") {
			t.Errorf("%s: got %q, want %q", reason, got, want)
		}
	}
}
