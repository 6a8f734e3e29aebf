// Package gcp tests GCP Secret Manager against a fake: the provider alone, and through the binary.
package gcp

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakegcp"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/gcpsm"
	"github.com/credkeel/credkeel/providers/store"
)

func TestMain(m *testing.M) { harness.Main(m) }

const account = "reader@shop-prod.iam.gserviceaccount.com"

// project is a fake, and a connection to it with a key.
type project struct {
	*fakegcp.Server

	t    *testing.T
	conn providers.Connection
}

func newProject(t *testing.T, permissions ...string) *project {
	t.Parallel()
	gcp := fakegcp.Start(t)
	gcp.Allow(account, "", permissions...)
	return &project{Server: gcp, t: t, conn: providers.Connection{
		Spec:        corev1alpha1.BackendSpec{GCP: &corev1alpha1.GCP{Project: fakegcp.Project}},
		Credentials: map[string]string{"credentials.json": gcp.GoogleKey(account)},
		HTTP:        gcp.Client(),
	}}
}

type client interface {
	store.Provider
	store.Writer
	store.Lister
}

func (p *project) open() client {
	p.t.Helper()
	provider, err := gcpsm.Open(p.conn)
	want(p.t, err, nil, "")
	p.t.Cleanup(func() { _ = provider.Close() })
	return provider.(client)
}

// want takes a nil class for success.
func want(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || err != nil && (!strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "planted")) {
		t.Fatalf("got %v, want class %v with %q and no quote", err, class, text)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// intercept must come before open.
func (p *project) intercept(f func(r *http.Request, server http.RoundTripper) (*http.Response, error)) {
	server := p.conn.HTTP.Transport
	p.conn.HTTP = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) { return f(r, server) })}
}

func replaced(body io.ReadCloser, old, with string) io.ReadCloser {
	defer body.Close()
	text, _ := io.ReadAll(body)
	return io.NopCloser(bytes.NewReader(bytes.ReplaceAll(text, []byte(old), []byte(with))))
}

func versions(states ...string) (all []fakegcp.Version) {
	for i, state := range states {
		all = append(all, fakegcp.Version{Value: string(rune('1' + i)), State: state})
	}
	return all
}

func TestVersions(t *testing.T) {
	p := newProject(t, fakegcp.Read)
	for name, secret := range map[string]fakegcp.Secret{
		"db":        {Versions: versions(fakegcp.Enabled, fakegcp.Disabled, fakegcp.Enabled), Aliases: map[string]int{"Stable": 1}},
		"disabled":  {Versions: versions(fakegcp.Enabled, fakegcp.Disabled)},
		"destroyed": {Versions: versions(fakegcp.Enabled, fakegcp.Destroyed)},
		"empty":     {},
		"locked":    {Versions: versions(fakegcp.Enabled), KeyDisabled: true},
	} {
		p.Edit("", name, func(s *fakegcp.Secret) { *s = secret })
	}
	p.Put("europe-west1", "regional", "elsewhere")
	provider := p.open()
	for _, c := range []struct {
		path, version string
		class         error
		text          string
	}{
		{"/db", "", nil, "3"}, {"db", "latest", nil, "3"}, {"db", "1", nil, "1"}, {"db", "Stable", nil, "1"}, {"disabled", "1", nil, "1"},
		{"db", "2", providers.ErrNotFound, "is disabled"},
		{"db", "4", providers.ErrNotFound, "version 4"},
		{"db", "stable", providers.ErrNotFound, "version stable"},
		{"DB", "", providers.ErrNotFound, "does not exist"},
		{"disabled", "", providers.ErrNotFound, `version 2 of "disabled" is disabled`},
		{"destroyed", "", providers.ErrNotFound, "is destroyed"},
		{"empty", "", providers.ErrNotFound, "has no version"},
		{"regional", "", providers.ErrNotFound, "location"},
		{"locked", "", providers.ErrRejected, "encryption key"},
		{"db", "../../disabled/versions/1", providers.ErrInvalid, "neither a number"},
		{"db", "0", providers.ErrInvalid, "neither a number"},
		{"projects/shop-prod/secrets/db", "", providers.ErrInvalid, "resource name"},
	} {
		t.Run(c.path+"@"+c.version, func(t *testing.T) {
			state, err := provider.Observe(t.Context(), store.Ref{Path: c.path, Version: c.version})
			if want(t, err, c.class, c.text); err == nil && string(state.Value) != c.text {
				t.Errorf("read %q, want %q", state.Value, c.text)
			}
		})
	}
}

func TestAWrongProjectIsNeitherHealthyNorEmpty(t *testing.T) {
	p := newProject(t, fakegcp.Read)
	p.conn.Spec.GCP.Project = fakegcp.ProjectNumber
	want(t, p.open().Check(t.Context()), nil, "")
	p.conn.Spec.GCP.Project = "shop-prd"
	want(t, p.open().Check(t.Context()), providers.ErrRejected, "check the Backend's project")
	_, err := p.open().Observe(t.Context(), store.Ref{Path: "db"})
	want(t, err, providers.ErrRejected, "check the Backend's project")
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	p := newProject(t)
	provider := p.open()
	want(t, provider.Check(t.Context()), nil, "")
	_, err := provider.Observe(t.Context(), store.Ref{Path: "db"})
	want(t, err, providers.ErrRejected, "secretmanager.versions.access")
	_, err = provider.List(t.Context(), store.Query{Under: "/", Limit: 1})
	want(t, err, providers.ErrRejected, "secretmanager.secrets.list")
	want(t, put(t, provider, "db", "v"), providers.ErrRejected, "secretmanager.secrets.get")
	p.Allow(account, "db", fakegcp.Push)
	want(t, put(t, provider, "db", "v"), providers.ErrRejected, "secretmanager.secrets.create")

	// A secret that was made ahead needs no right on the project.
	p.Edit("", "db", func(*fakegcp.Secret) {})
	want(t, put(t, provider, "db", "v"), nil, "")
}

func TestDamageIsCaughtBothWays(t *testing.T) {
	const good, bad = "Z29vZA==", "YmFkIQ=="
	p := newProject(t, fakegcp.Push)
	p.intercept(func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, ":addVersion") {
			r.Body = replaced(r.Body, good, bad)
		}
		response, err := server.RoundTrip(r)
		if err == nil {
			response.Body = replaced(response.Body, good, bad)
		}
		return response, err
	})
	provider := p.open()
	p.Put("", "read", "good")
	_, err := provider.Observe(t.Context(), store.Ref{Path: "read"})
	want(t, err, providers.ErrUnavailable, "checksum")
	want(t, put(t, provider, "written", "good"), providers.ErrUnavailable, "checksum")
	if got := p.Get("", "written").Versions; len(got) > 0 {
		t.Errorf("stored %v", got)
	}
}

func TestOnlyAServiceAccountKeyIsTaken(t *testing.T) {
	p := newProject(t)
	key := p.conn.Credentials["credentials.json"]
	for file, text := range map[string]string{
		"\ufeff" + strings.ReplaceAll(key, "\n", "\r\n"): "",
		"cGxhbnRlZA==": "base64",
		`{"type": "external_account", "credential_source": {"file": "planted"}}`: `not of type "service_account"`,
		strings.Replace(key, "service_account", "authorized_user", 1):            `not of type "service_account"`,
		strings.Replace(key, "client_email", "email", 1):                         "no client_email",
		strings.Replace(key, `KEY-----\n`, `KEY-----\nplanted=`, 1):              "no private_key",
		strings.Replace(key, "https://", "planted://", 1):                        "token_uri",
	} {
		p.conn.Credentials["credentials.json"] = file
		if text == "" {
			want(t, p.open().Check(t.Context()), nil, "")
			continue
		}
		_, err := gcpsm.Open(p.conn)
		want(t, err, providers.ErrInvalid, text)
	}
	p.conn.Credentials = nil
	_, err := gcpsm.Open(p.conn)
	want(t, err, providers.ErrDenied, "set secretRef")
}

func TestATokenIsSharedUntilItEnds(t *testing.T) {
	p := newProject(t, fakegcp.Read)
	provider := p.open()
	logins := func(count int) {
		t.Helper()
		if got := p.Logins(); len(got) != count {
			t.Fatalf("logins: %v, want %d", got, count)
		}
	}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if err := provider.Check(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	logins(1)

	// One that is refused is dropped, and one that is about to expire is not used again.
	p.ResetTokens(9 * time.Second)
	want(t, provider.Check(t.Context()), providers.ErrRejected, "token")
	for range 2 {
		want(t, provider.Check(t.Context()), nil, "")
	}
	logins(3)
}

func put(t *testing.T, provider client, name, value string) error {
	seen, err := provider.Inspect(t.Context(), name)
	if err != nil {
		return err
	}
	return provider.Recover(t.Context(), seen, store.State{Value: []byte(value)}, "own")
}

func (p *project) dbHas(states ...string) {
	p.t.Helper()
	var got []string
	for _, version := range p.Get("", "db").Versions {
		got = append(got, version.State)
	}
	if diff := cmp.Diff(states, got); diff != "" {
		p.t.Fatalf("versions (-want +got):\n%s", diff)
	}
}

func TestOldVersions(t *testing.T) {
	const on, off, gone = fakegcp.Enabled, fakegcp.Disabled, fakegcp.Destroyed
	p := newProject(t, fakegcp.Push, fakegcp.Delete)
	p.ShortPages(2)
	p.Edit("", "db", func(s *fakegcp.Secret) {
		*s = fakegcp.Secret{Versions: versions(on, on, off, on), Aliases: map[string]int{"first": 1}, Annotations: map[string]string{"by": "hand"}}
	})
	want(t, put(t, p.open(), "db", "5"), nil, "")
	p.dbHas(on, on, off, on, on)

	p.conn.Spec.GCP.KeepVersions = 3
	provider := p.open()
	want(t, put(t, provider, "db", "6"), providers.ErrRejected, "secretmanager.versions.destroy")
	p.Allow(account, "", fakegcp.Prune)
	want(t, put(t, provider, "db", "6"), nil, "")
	p.dbHas(on, gone, gone, on, on, on)

	seen, err := provider.Inspect(t.Context(), "db")
	want(t, err, nil, "")
	want(t, provider.Delete(t.Context(), seen), nil, "")
	p.dbHas(off, gone, gone, off, off, off)
	want(t, put(t, provider, "db", ""), providers.ErrInvalid, "empty")
	want(t, put(t, provider, "db", "7"), nil, "")
	p.dbHas(off, gone, gone, off, off, off, on)
	if diff := cmp.Diff(map[string]string{"by": "hand", store.MarkKey: "own"}, p.Get("", "db").Annotations); diff != "" {
		t.Errorf("annotations (-want +got):\n%s", diff)
	}
}

func TestAWriterSeesPastALaggingLatest(t *testing.T) {
	p := newProject(t, fakegcp.Push)
	p.Lag(2)
	provider := p.open()
	for _, value := range []string{"1", "2", "3"} {
		want(t, put(t, provider, "db", value), nil, "")
		if seen, err := provider.Inspect(t.Context(), "db"); err != nil || string(seen.State.Value) != value {
			t.Errorf("saw %q, %v; want %q", seen.State.Value, err, value)
		}
	}
}

// The rival comes between the last read and the first write.
func TestOfTwoClaimantsOneWrites(t *testing.T) {
	p := newProject(t, fakegcp.Push)
	rival := p.open()
	p.Edit("", "made-ahead", func(*fakegcp.Secret) {})
	p.Put("", "adopted", "theirs")
	var name string
	p.intercept(func(r *http.Request, server http.RoundTripper) (*http.Response, error) {
		if r.Method != http.MethodGet && r.URL.Path != "/token" {
			want(t, put(t, rival, name, "rival's"), nil, "")
		}
		return server.RoundTrip(r)
	})
	late := p.open()
	for _, name = range []string{"created", "made-ahead", "adopted"} {
		want(t, put(t, late, name, "late"), providers.ErrConflict, "changed by someone else")
		if got := p.Get("", name).Versions; got[len(got)-1].Value != "rival's" {
			t.Errorf("%s holds %v", name, got)
		}
	}
}
