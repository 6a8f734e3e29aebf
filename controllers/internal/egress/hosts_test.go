package egress

import (
	"errors"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/credkeel/credkeel/providers"
)

// Both checks are plain functions of an address, so nothing is dialled here.
func TestLinkLocalAndMetadataAddressesAreRefused(t *testing.T) {
	for host, refused := range map[string]bool{
		"169.254.169.254": true, "169.254.170.23": true, "::ffff:169.254.169.254": true, "::ffff:a9fe:a9fe": true,
		"64:ff9b::a9fe:a9fe": true, "fe80::1": true, "FE80::1%eth0": true, "fd00:ec2::254": true,
		"100.100.100.200": true, "168.63.129.16": true,
		"127.0.0.1": false, "::1": false, "10.0.0.1": false, "169.255.0.1": false, "fd00::1": false,
	} {
		address := net.JoinHostPort(host, "80")
		for check, err := range map[string]error{
			"as written":    Hosts{}.Check(&url.URL{Scheme: "http", Host: address}),
			"once resolved": refuseForbiddenAddress("tcp", address, nil),
		} {
			if errors.Is(err, providers.ErrDenied) != refused {
				t.Errorf("%s %s: got %v, want refused=%t", host, check, err, refused)
			}
		}
	}
}

func TestAllowedHosts(t *testing.T) {
	hosts, err := ParseHosts([]string{"Vault.example.com", "*.mq.example.com:443", "127.0.0.1:8200", "[::1]", "169.254.169.254"})
	if err != nil {
		t.Fatal(err)
	}
	for address, allowed := range map[string]bool{
		"https://vault.example.com:8200":       true,
		"https://VAULT.example.com./v1":        true,
		"https://a.b.mq.example.com":           true,
		"http://127.0.0.1:8200":                true,
		"http://[::1]:1":                       true,
		"http://a.mq.example.com":              false,
		"https://mq.example.com":               false,
		"https://xmq.example.com":              false,
		"https://vault.example.com.other.test": false,
		"https://vault.example.com@other.test": false,
		"http://127.0.0.1:8201":                false,
		"http://169.254.169.254":               false,
	} {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if err := hosts.Check(u); (err == nil) != allowed {
			t.Errorf("%s: got %v, want allowed=%t", address, err, allowed)
		}
	}
}

func TestWhatIsNotAHostIsRefusedByName(t *testing.T) {
	for _, entry := range []string{"https://vault.example.com", "vault.example.com/", "*", "a.*.example.com", "host:port", "10.0.0.0/8"} {
		if _, err := ParseHosts([]string{entry}); err == nil || !strings.Contains(err.Error(), entry) {
			t.Errorf("%q: got %v, want an error that names it", entry, err)
		}
	}
}
