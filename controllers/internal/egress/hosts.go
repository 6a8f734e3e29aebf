package egress

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/credkeel/credkeel/providers"
)

// Hosts says where requests may go. The zero value allows all but link-local and metadata addresses.
type Hosts struct{ allowed []hostPattern }

type hostPattern struct {
	name       string
	subdomains bool
	port       string // "" for any
}

// ParseHosts reads entries of the form host, host:port, *.domain or *.domain:port.
func ParseHosts(entries []string) (Hosts, error) {
	var hosts Hosts
	for _, entry := range entries {
		name, port, err := net.SplitHostPort(entry)
		if err != nil {
			name, port = strings.Trim(entry, "[]"), ""
		}
		name, subdomains := strings.CutPrefix(canonicalHost(name), "*.")
		_, badPort := strconv.ParseUint(port, 10, 16)
		_, notAddress := netip.ParseAddr(name)
		validName := len(validation.IsDNS1123Subdomain(name)) == 0
		if port != "" && badPort != nil || !validName && (notAddress != nil || subdomains) {
			return Hosts{}, fmt.Errorf("%q is not a host: write host, host:port or *.domain, with no scheme or path", entry)
		}
		hosts.allowed = append(hosts.allowed, hostPattern{name: name, subdomains: subdomains, port: port})
	}
	return hosts, nil
}

// Check judges an address as it is written, with no lookup.
func (h Hosts) Check(u *url.URL) error {
	name := canonicalHost(u.Hostname())
	if address, err := netip.ParseAddr(name); err == nil {
		if err := checkAddress(address); err != nil {
			return err
		}
	}
	for _, pattern := range h.allowed {
		matches := name == pattern.name
		if pattern.subdomains {
			matches = strings.HasSuffix(name, "."+pattern.name)
		}
		if matches && (pattern.port == "" || pattern.port == port(u)) {
			return nil
		}
	}
	if len(h.allowed) == 0 {
		return nil
	}
	return providers.Errorf(providers.ErrDenied, "host %q is not in the operator's --allowed-backend-hosts; use one that is, or a shared Backend", u.Host)
}

func canonicalHost(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

// refuseForbiddenAddress runs after a name is resolved and before connecting, so that no
// spelling of a host and no DNS answer gets past it.
func refuseForbiddenAddress(_, address string, _ syscall.RawConn) error {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return checkAddress(parsed.Addr())
}

func checkAddress(address netip.Addr) error {
	address = address.WithZone("").Unmap()
	if nat64 := netip.MustParsePrefix("64:ff9b::/96"); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	forbidden := address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast()
	// Metadata services outside the link-local ranges: AWS and Google Cloud over IPv6, Alibaba Cloud, and Azure's host.
	for _, prefix := range []string{"fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32", "168.63.129.16/32"} {
		forbidden = forbidden || netip.MustParsePrefix(prefix).Contains(address)
	}
	if forbidden {
		return providers.Errorf(providers.ErrDenied, "the Backend's address is link-local or a cloud's metadata service, which is never connected to; use another")
	}
	return nil
}
