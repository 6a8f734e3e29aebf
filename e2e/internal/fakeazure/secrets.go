package fakeazure

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
)

// Key Vault's limits.
const (
	maxValueSize = 25 << 10
	maxTags      = 15
	maxTagLength = 256
	pageSize     = 25
)

// Version is one version of a secret. Each has tags of its own.
type Version struct {
	Value       string
	Tags        map[string]string
	ContentType string
	Disabled    bool
	// Managed is set if it belongs to a certificate.
	Managed bool
}

type secret struct {
	name     string // in the letter case that it was created with
	versions []Version
	deleted  bool
	// busyFor is for how many more requests its deletion or recovery is under way.
	busyFor int
}

func versionID(i int) string { return fmt.Sprintf("abc%029x", i) }

// Put adds a version to a secret and returns its id.
func (s *Server) Put(name, value string) string { return s.PutVersion(name, Version{Value: value}) }

// PutVersion is Put with tags and attributes.
func (s *Server) PutVersion(name string, version Version) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return versionID(len(s.add(name, version).versions) - 1)
}

func (s *Server) add(name string, version Version) *secret {
	found := cmp.Or(s.secrets[strings.ToLower(name)], &secret{name: name})
	found.versions = append(found.versions, version)
	s.secrets[strings.ToLower(name)] = found
	return found
}

// Versions returns a secret's versions, oldest first, and whether it is soft-deleted.
func (s *Server) Versions(name string) (versions []Version, deleted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := cmp.Or(s.secrets[strings.ToLower(name)], &secret{})
	return slices.Clone(found.versions), found.deleted
}

// Delete soft-deletes a secret that exists.
func (s *Server) Delete(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secrets[strings.ToLower(name)].deleted = true
}

// FailLaterPages says whether every page of a listing but the first is a server error.
func (s *Server) FailLaterPages(fail bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failLater = fail
}

// LinkPagesTo has each page of a listing name another host for the next.
func (s *Server) LinkPagesTo(host string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.linkHost = host
}

// Lag has each later deletion and recovery go on for n requests about that secret.
func (s *Server) Lag(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lag = n
}

// ShortPages makes pages hold from none to n secrets in turn.
func (s *Server) ShortPages(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shortPage = n
}

// busy answers for a secret that is neither among the live nor among the deleted ones.
func (c *secret) busy(r *http.Request) (int, any) {
	switch {
	case r.Method == http.MethodGet:
		return notFound()
	case c.deleted:
		return refuse(http.StatusConflict, "Conflict", "ObjectIsBeingDeleted")
	default:
		return refuse(http.StatusConflict, "Conflict", "ObjectIsBeingRecovered")
	}
}

// index returns the version that a request names, or -1.
func (c *secret) index(r *http.Request) int {
	if c == nil || c.deleted {
		return -1
	}
	for i := range slices.Backward(c.versions) {
		if id := r.PathValue("version"); id == "" || id == versionID(i) {
			return i
		}
	}
	return -1
}

// describe is a version without its value.
func (c *secret) describe(r *http.Request, i int) object {
	v := c.versions[i]
	described := object{"id": "https://" + r.Host + "/secrets/" + c.name + "/" + versionID(i), "tags": v.Tags, "attributes": object{"enabled": !v.Disabled}}
	if v.ContentType != "" {
		described["contentType"] = v.ContentType
	}
	if v.Managed {
		described["managed"] = true
	}
	return described
}

func (c *secret) describeCurrent(r *http.Request) object { return c.describe(r, len(c.versions)-1) }

func get(r *http.Request, found *secret) (int, any) {
	i := found.index(r)
	switch {
	case i < 0:
		return notFound()
	case found.versions[i].Disabled:
		return refuse(http.StatusForbidden, "Forbidden", "SecretDisabled")
	}
	described := found.describe(r, i)
	described["value"] = found.versions[i].Value
	return http.StatusOK, described
}

func decodeVersion(r *http.Request) (v Version, ok bool) {
	if json.NewDecoder(r.Body).Decode(&v) != nil || len(v.Value) > maxValueSize || len(v.Tags) > maxTags {
		return v, false
	}
	for key, value := range v.Tags {
		if len(key) > maxTagLength || len(value) > maxTagLength {
			return v, false
		}
	}
	return v, true
}

func (s *Server) set(r *http.Request, found *secret) (int, any) {
	version, ok := decodeVersion(r)
	switch {
	case !ok, found != nil && found.versions[len(found.versions)-1].Managed:
		return refuse(http.StatusBadRequest, "BadParameter", "")
	case found != nil && found.deleted:
		return refuse(http.StatusConflict, "Conflict", "ObjectIsDeletedButRecoverable")
	}
	return http.StatusOK, s.add(r.PathValue("name"), version).describeCurrent(r)
}

func update(r *http.Request, found *secret) (int, any) {
	i := found.index(r)
	change, ok := decodeVersion(r)
	switch {
	case i < 0:
		return notFound()
	case !ok:
		return refuse(http.StatusBadRequest, "BadParameter", "")
	case change.Tags != nil:
		found.versions[i].Tags = change.Tags
	}
	return http.StatusOK, found.describe(r, i)
}

func (s *Server) softDelete(r *http.Request, found *secret) (int, any) {
	if found.index(r) < 0 {
		return notFound()
	}
	found.deleted, found.busyFor = true, s.lag
	return http.StatusOK, found.describeCurrent(r)
}

func getDeleted(r *http.Request, found *secret) (int, any) {
	if found == nil || !found.deleted {
		return notFound()
	}
	return http.StatusOK, found.describeCurrent(r)
}

func (s *Server) recoverDeleted(r *http.Request, found *secret) (int, any) {
	status, body := getDeleted(r, found)
	if status == http.StatusOK {
		found.deleted, found.busyFor = false, s.lag
	}
	return status, body
}

func (s *Server) list(r *http.Request, _ *secret) (int, any) {
	if s.failLater && r.FormValue("$skiptoken") != "" {
		return refuse(http.StatusInternalServerError, "InternalError", "")
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.secrets)), func(name string) bool {
		return s.secrets[name].deleted || name < r.FormValue("$skiptoken")
	})
	size := pageSize
	if s.shortPage > 0 {
		size = s.pagesSent % (s.shortPage + 1)
		s.pagesSent++
	}
	items := []object{}
	for _, name := range names[:min(size, len(names))] {
		item := s.secrets[name].describeCurrent(r)
		item["id"] = "https://" + r.Host + "/secrets/" + s.secrets[name].name
		items = append(items, item)
	}
	page := object{"value": items, "nextLink": nil}
	if size < len(names) {
		host := cmp.Or(s.linkHost, r.Host)
		if _, _, err := net.SplitHostPort(host); err != nil {
			host += ":443"
		}
		page["nextLink"] = fmt.Sprintf("https://%s/secrets?api-version=%s&$skiptoken=%s&page=%d", host, r.FormValue("api-version"), names[size], s.pagesSent)
	}
	return http.StatusOK, page
}
