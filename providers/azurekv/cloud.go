package azurekv

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/providers"
)

// cloud says where to log in, and for which resource. Neither ever comes from a reply.
type cloud struct {
	domain    string
	authority string
}

func (c cloud) resource() string { return "https://" + c.domain }

func cloudOf(address *url.URL, trusted bool) (cloud, error) {
	clouds := []cloud{
		{"vault.azure.net", "https://login.microsoftonline.com/"},
		{"vault.azure.cn", "https://login.chinacloudapi.cn/"},
		{"vault.usgovcloudapi.net", "https://login.microsoftonline.us/"},
	}
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	i := slices.IndexFunc(clouds, func(c cloud) bool { return strings.HasSuffix(host, "."+c.domain) })
	if i < 0 && !trusted {
		return cloud{}, providers.Errorf(providers.ErrDenied, "a local Backend sends its token only to a key vault; use an address under vault.azure.net, vault.azure.cn or vault.usgovcloudapi.net")
	}
	// Any other address is an administrator's proxy for the public cloud.
	found := clouds[max(i, 0)]
	if trusted {
		found.authority = cmp.Or(os.Getenv("AZURE_AUTHORITY_HOST"), found.authority)
	}
	if !strings.HasPrefix(found.authority, "https://") {
		return cloud{}, providers.Errorf(providers.ErrInvalid, "the operator's AZURE_AUTHORITY_HOST is not an https:// URL")
	}
	return found, nil
}
