package vault

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/tenant"
)

// method is one way to obtain a token.
type method func(ctx context.Context) (*token, error)

func (l *Logins) newMethod(conn providers.Connection, server *server) (method, error) {
	switch auth := conn.Spec.Vault.Auth; {
	case auth.AppRole != nil:
		return l.appRoleMethod(conn, server)
	case auth.Token != nil:
		return tokenMethod(conn, server)
	case auth.Kubernetes != nil:
		return jwtMethod(conn, server, auth.Kubernetes, "kubernetes")
	case auth.JWT != nil:
		return jwtMethod(conn, server, auth.JWT, "jwt")
	case auth.Cert != nil:
		return certMethod(server, auth.Cert)
	case auth.AWS != nil:
		return awsMethod(conn, server, auth.AWS)
	case auth.GCP != nil:
		return gcpMethod(conn, server, auth.GCP)
	default:
		return nil, providers.Errorf(providers.ErrInvalid, "the Backend names no way to log in to Vault")
	}
}

// credential drops the newline that a value read from a file ends with.
func credential(conn providers.Connection, key string) (string, error) {
	value := strings.TrimSpace(conn.Credentials[key])
	if value == "" {
		return "", providers.Errorf(providers.ErrInvalid, "the Vault credentials have no %s; add that key to the Backend's Secret", key)
	}
	return value, nil
}

func (l *Logins) appRoleMethod(conn providers.Connection, server *server) (method, error) {
	mount, err := newAuthMount(server, conn.Spec.Vault.Auth.AppRole.VaultMount, "approle")
	if err != nil {
		return nil, err
	}
	roleID, err := credential(conn, "role_id")
	if err != nil {
		return nil, err
	}
	secret, err := credential(conn, "secret_id")
	if err != nil {
		return nil, err
	}
	body := map[string]string{"role_id": roleID, "secret_id": secret}
	return l.paced(mount, roleID, secret, func(ctx context.Context) (*token, error) {
		return mount.login(ctx, body, func(status int) error {
			if status != http.StatusBadRequest {
				return mount.refused("check that AppRole is mounted there and that Vault has not locked the role out")
			}
			return strikeError{mount.refused("correct role_id and secret_id. These are tried again only rarely, so that Vault does not lock the role out")}
		})
	}), nil
}

func jwtMethod(conn providers.Connection, server *server, auth *corev1alpha1.VaultJWTAuth, defaultMount string) (method, error) {
	mount, err := newAuthMount(server, auth.VaultMount, defaultMount)
	if err != nil {
		return nil, err
	}
	if conn.JWT == nil {
		return nil, providers.Errorf(providers.ErrInvalid, "the Backend has no JWT to log in to Vault with; set secretRef")
	}
	role := tenant.Expand(conn, auth.Role)
	refused := mount.refused(fmt.Sprintf("check that role %q exists there and is bound to the token's subject and audience", role))
	return func(ctx context.Context) (*token, error) {
		jwt, err := conn.JWT(ctx)
		if err != nil {
			return nil, err
		}
		return mount.login(ctx, map[string]string{"role": role, "jwt": strings.TrimSpace(jwt)}, func(int) error { return refused })
	}, nil
}

// certMethod leaves the certificate itself to the connection's HTTP client.
func certMethod(server *server, auth *corev1alpha1.VaultCertAuth) (method, error) {
	mount, err := newAuthMount(server, auth.VaultMount, "cert")
	if err != nil {
		return nil, err
	}
	if server.address.Scheme != "https" {
		return nil, providers.Errorf(providers.ErrInvalid, "a certificate login needs an https:// address")
	}
	refused := mount.refused("check that a role there trusts the Backend's certificate, and that no proxy ends TLS before Vault")
	return func(ctx context.Context) (*token, error) {
		return mount.login(ctx, map[string]string{"name": auth.Role}, func(int) error { return refused })
	}, nil
}

// tokenMethod has nothing to log in with: it asks Vault how long the given token has left.
func tokenMethod(conn providers.Connection, server *server) (method, error) {
	id, err := credential(conn, "token")
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, providers.Errorf(providers.ErrInvalid, "the Vault token holds a space or a character that is not printable ASCII; store the token alone")
	}
	return func(ctx context.Context) (*token, error) {
		issued := time.Now()
		reply, err := server.send(ctx, id, lookUpSelf())
		if err != nil {
			return nil, err
		}
		dead, err := server.tokenIsDead(ctx, id, lookUpSelf(), reply)
		if err != nil {
			return nil, err
		}
		var self struct {
			TTL        int    `json:"ttl"`
			ExpireTime string `json:"expire_time"`
			Renewable  bool   `json:"renewable"`
		}
		switch {
		case dead:
			return nil, providers.Errorf(providers.ErrRejected, "the Vault token is wrong, expired or revoked; replace it")
		case reply.status == http.StatusForbidden:
			// A good token without the default policy may not ask about itself.
			return &token{id: id}, nil
		case !reply.decode(&self):
			return nil, reply.unexpected()
		case self.ExpireTime != "":
			// In its last second a token has the TTL of one that never expires.
			self.TTL = max(self.TTL, 1)
		}
		return &token{id: id, issued: issued, ttl: seconds(self.TTL), renewable: self.Renewable}, nil
	}, nil
}

func lookUpSelf() request {
	return request{method: http.MethodGet, path: "auth/token/lookup-self"}
}

// authMount is where an auth method is mounted.
type authMount struct {
	server *server
	path   string
}

func newAuthMount(server *server, spec corev1alpha1.VaultMount, fallback string) (authMount, error) {
	segments := strings.FieldsFunc(spec.MountPath, func(r rune) bool { return r == '/' })
	if slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return authMount{}, providers.Errorf(providers.ErrInvalid, "mountPath %q has a . or .. segment; write the path in full", spec.MountPath)
	}
	path := strings.TrimPrefix(strings.Join(segments, "/"), "auth/")
	return authMount{server: server, path: "auth/" + cmp.Or(path, fallback)}, nil
}

func (m authMount) login(ctx context.Context, body map[string]string, refused func(status int) error) (*token, error) {
	issued := time.Now()
	reply, err := m.server.send(ctx, "", request{method: http.MethodPost, path: m.path + "/login", body: body})
	switch {
	case err != nil:
		return nil, err
	case reply.status >= http.StatusBadRequest:
		return nil, refused(reply.status)
	case reply.Auth == nil:
		return nil, reply.unexpected()
	case reply.Auth.ClientToken == "":
		return nil, m.refused("it asks for a second factor, which an operator cannot give")
	}
	return &token{id: reply.Auth.ClientToken, issued: issued, ttl: seconds(reply.Auth.LeaseDuration), renewable: reply.Auth.Renewable}, nil
}

func (m authMount) refused(advice string) error {
	return providers.Errorf(providers.ErrRejected, "Vault refused the login at %s; %s", m.path, advice)
}
