package vault

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// endpoint is a path of an engine that hands out credentials, and does nothing else.
type endpoint struct {
	// shape is the path below the mount, as the manual writes it.
	shape    string
	pattern  *regexp.Regexp
	lifetime store.Lifetime
	methods  []string
}

// A role's name is matched as Vault's router matches it, so that no name leads to another of the engine's paths.
var roleNames = strings.NewReplacer("<role>", `\w([\w.@-]*\w)?`, "<folder/role>", `\w([\w./-]*\w)?`)

func newEndpoint(shape string, lifetime store.Lifetime, methods ...string) endpoint {
	return endpoint{shape: shape, pattern: regexp.MustCompile("^" + roleNames.Replace(shape) + "$"), lifetime: lifetime, methods: methods}
}

const get, post = http.MethodGet, http.MethodPost

// endpoints holds, for each of Vault's own engines, all that may be sent a POST or may answer without a lease.
// A GET that answers with a lease needs no entry.
var endpoints = map[string][]endpoint{
	"aws": {
		newEndpoint("creds/<role>", store.Leased, get, post),
		newEndpoint("sts/<role>", store.Leased, get, post),
		newEndpoint("static-creds/<role>", store.Rotating, get),
	},
	"database": {newEndpoint("static-creds/<role>", store.Rotating, get)},
	"gcp": {
		newEndpoint("roleset/<role>/key", store.Leased, get, post),
		newEndpoint("static-account/<role>/key", store.Leased, get, post),
		newEndpoint("key/<role>", store.Leased, get, post),
		newEndpoint("roleset/<role>/token", store.Expiring, get, post),
		newEndpoint("static-account/<role>/token", store.Expiring, get, post),
		newEndpoint("impersonated-account/<role>/token", store.Expiring, get, post),
		newEndpoint("token/<role>", store.Expiring, get, post),
	},
	"kubernetes":   {newEndpoint("creds/<role>", store.Leased, post)},
	"ldap":         {newEndpoint("static-cred/<folder/role>", store.Rotating, get)},
	"openldap":     {newEndpoint("static-cred/<folder/role>", store.Rotating, get)},
	"mongodbatlas": {newEndpoint("creds/<role>", store.Leased, get, post)},
	"ssh":          {newEndpoint("creds/<role>", store.Leased, post)},
	"terraform":    {newEndpoint("creds/<role>", store.Leased, get, post)},

	"ad": nil, "alicloud": nil, "azure": nil, "consul": nil, "nomad": nil, "rabbitmq": nil,
}

// settings matches where those engines keep their configuration and roles. Even a GET there can rotate a password.
var settings = regexp.MustCompile(`^(config|(static-)?roles?|rotate-[a-z]+)(/|$)|^(roleset|static-account|impersonated-account)/[^/]+$`)

func methodOf(order store.Order) string {
	if order.Post != nil {
		return post
	}
	return get
}

// lifetime tells how the credentials of an order would end, or why it must not be sent to this mount.
func (m mount) lifetime(order store.Order) (store.Lifetime, error) {
	name, method := strings.TrimPrefix(order.Path, m.path), methodOf(order)
	known, builtIn := endpoints[m.kind]
	i := slices.IndexFunc(known, func(e endpoint) bool { return e.pattern.MatchString(name) })
	switch {
	case m.engine == kv1, m.engine == kv2:
		return 0, providers.Errorf(providers.ErrDenied, "dynamic path %q is on a KV mount; read it with keysMap or dataFrom", order.Path)
	case m.engine == pki:
		return 0, providers.Errorf(providers.ErrDenied, "dynamic path %q is on a PKI mount; use certificate", order.Path)
	case i >= 0 && slices.Contains(known[i].methods, method):
		return known[i].lifetime, nil
	case i >= 0 && method == get:
		return 0, providers.Errorf(providers.ErrInvalid, "%q issues only on a POST; set dynamic.method: POST", order.Path)
	case method == post:
		return 0, providers.Errorf(providers.ErrDenied, "a POST is sent only to endpoints that are known to issue on one, and %q is none; %s", order.Path, m.postAdvice())
	case builtIn && settings.MatchString(name):
		return 0, providers.Errorf(providers.ErrDenied,
			"%q is the engine's configuration, which answers without a lease and is never read; name a path that issues credentials, such as <mount>/creds/<role>", order.Path)
	default:
		return store.Leased, nil
	}
}

func (m mount) postAdvice() string {
	var paths []string
	for _, e := range endpoints[m.kind] {
		if slices.Contains(e.methods, post) {
			paths = append(paths, e.shape)
		}
	}
	return "this mount has " + cmp.Or(strings.Join(paths, ", "), "none, so remove method and parameters")
}
