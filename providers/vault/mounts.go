package vault

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/credkeel/credkeel/providers"
)

// maxMountAge bounds how long a change of engine can go unnoticed when no read gives it away.
const maxMountAge = 5 * time.Minute

type engine int

const (
	otherEngine engine = iota
	kv1
	kv2
	pki
)

type mount struct {
	// path ends in a slash. It is the start of a path that was asked for, so errors may quote it.
	path   string
	engine engine
	// kind is the engine's type as Vault names it. It is text from a reply, so no error quotes it.
	kind string
	asOf time.Time
}

func (m mount) holds(path string) bool {
	return strings.HasPrefix(path+"/", m.path)
}

// mounts finds and remembers the engine behind a path.
type mounts struct {
	session *session
	flight  singleflight.Group

	mu    sync.Mutex
	known map[string]mount
}

func (ms *mounts) remembered(path string) (mount, bool) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	// Vault does not let one mount lie inside another, so the first match is the only one.
	path += "/"
	for i, r := range path {
		if r != '/' {
			continue
		}
		if m, ok := ms.known[path[:i+1]]; ok {
			return m, time.Since(m.asOf) < maxMountAge
		}
	}
	return mount{}, false
}

// lookUp asks Vault. Paths that start alike are mostly on one mount, so they share a request.
func (ms *mounts) lookUp(ctx context.Context, path string) (mount, error) {
	first, _, _ := strings.Cut(path, "/")
	var mine bool
	result, err, _ := ms.flight.Do(first, func() (any, error) {
		mine = true
		return ms.ask(ctx, path)
	})
	m, _ := result.(mount)
	if mine || errors.Is(err, providers.ErrUnavailable) || (err == nil && m.holds(path)) {
		return m, err
	}
	return ms.ask(ctx, path)
}

func (ms *mounts) ask(ctx context.Context, path string) (mount, error) {
	reply, err := ms.session.send(ctx, request{method: http.MethodGet, path: "sys/internal/ui/mounts/" + path})
	if err != nil {
		return mount{}, err
	}
	m, err := parseMount(path, reply)

	ms.mu.Lock()
	defer ms.mu.Unlock()
	maps.DeleteFunc(ms.known, func(_ string, old mount) bool {
		return old.holds(path) || time.Since(old.asOf) >= maxMountAge
	})
	if err == nil {
		ms.known[m.path] = m
	}
	return m, err
}

func parseMount(path string, reply *reply) (mount, error) {
	var described struct {
		Path    string `json:"path"`
		Type    string `json:"type"`
		Options struct {
			Version string `json:"version"`
		} `json:"options"`
	}
	switch {
	case reply.status == http.StatusForbidden:
		// Vault does not say which, and tells any token that has some right on the mount.
		return mount{}, providers.Errorf(providers.ErrRejected, "Vault has no mount that holds %q, or the Backend's token has no right on it; check the path, and give the token's policy read on it", path)
	case !reply.decode(&described) || !strings.HasSuffix(described.Path, "/"):
		return mount{}, reply.unexpected()
	}
	m := mount{path: described.Path, kind: described.Type, asOf: time.Now()}
	switch {
	case !m.holds(path):
		return mount{}, providers.Errorf(providers.ErrInvalid, "path %q does not start with a mount; a Vault namespace belongs in the Backend's namespace field", path)
	case described.Type == "pki":
		m.engine = pki
	case described.Type != "kv" && described.Type != "generic":
		m.engine = otherEngine
	case described.Options.Version == "2":
		m.engine = kv2
	default:
		m.engine = kv1
	}
	return m, nil
}
