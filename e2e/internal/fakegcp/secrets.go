package fakegcp

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxPayload = 64 << 10

var (
	route         = regexp.MustCompile(`^/v1/projects/([^/]+)(?:/locations/([^/]+))?/secrets(?:/([^/:]+)(/versions(?:/([^/:]+))?)?)?(:\w+)?$`)
	secretID      = regexp.MustCompile(`^[\w-]{1,255}$`)
	annotationKey = regexp.MustCompile(`^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$`)
)

// request is one to Secret Manager. Its secret is nil if it is about the project.
type request struct {
	*http.Request
	place
	secret  *Secret
	version string
}

// resource has the project's number, however the project was named.
func (p place) resource() string {
	if p.location == "" {
		return "projects/" + ProjectNumber + "/secrets/" + p.name
	}
	return "projects/" + ProjectNumber + "/locations/" + p.location + "/secrets/" + p.name
}

func (s *Server) serveSecrets(r *http.Request) reply {
	parts := route.FindStringSubmatch(r.URL.EscapedPath())
	if parts == nil {
		return reply{http.StatusNotFound, object{}}
	}
	project, req := parts[1], request{Request: r, place: place{parts[2], parts[3]}, version: parts[5]}
	shape := r.Method + " secrets"
	switch {
	case req.version != "":
		shape += "/*/versions/*"
	case parts[4] != "":
		shape += "/*/versions"
	case req.name != "":
		shape += "/*"
	}
	method, known := map[string]struct {
		permission string
		serve      func(request) reply
	}{
		"GET secrets":                       {"secrets.list", s.listSecrets},
		"POST secrets":                      {"secrets.create", s.createSecret},
		"GET secrets/*":                     {"secrets.get", getSecret},
		"PATCH secrets/*":                   {"secrets.update", s.updateSecret},
		"POST secrets/*:addVersion":         {"versions.add", addVersion},
		"GET secrets/*/versions":            {"versions.list", s.listVersions},
		"GET secrets/*/versions/*:access":   {"versions.access", s.accessVersion},
		"POST secrets/*/versions/*:disable": {"versions.disable", func(r request) reply { return retire(r, Disabled) }},
		"POST secrets/*/versions/*:destroy": {"versions.destroy", func(r request) reply { return retire(r, Destroyed) }},
	}[shape+parts[6]]
	host := "secretmanager.googleapis.com"
	if req.location != "" {
		host = "secretmanager." + req.location + ".rep.googleapis.com"
	}
	call := Call{s.caller(r), method.permission, req.name}
	switch {
	case !known:
		return reply{http.StatusNotFound, object{}}
	case call.Principal == "":
		return unauthenticated()
	case r.Host != host && "https://"+r.Host != s.URL, req.name != "" && !secretID.MatchString(req.name):
		return malformed()
	case project != Project && project != ProjectNumber:
		return refuse("PERMISSION_DENIED", "Permission denied on resource project %s.", project).because("CONSUMER_INVALID")
	}
	s.calls = append(s.calls, call)
	switch req.secret = s.secrets[req.place]; {
	case !s.allows(call):
		return refuse("PERMISSION_DENIED", "Permission 'secretmanager.%s' denied for resource (or it may not exist).", call.Permission).because("IAM_PERMISSION_DENIED")
	case req.name != "" && req.secret == nil:
		return refuse("NOT_FOUND", "Secret [%s] not found.", req.resource())
	}
	return method.serve(req)
}

// describe leaves out empty fields, as JSON made from protocol buffers does.
func describe(at place, secret *Secret) object {
	aliases := map[string]string{}
	for alias, number := range secret.Aliases {
		aliases[alias] = strconv.Itoa(number)
	}
	described := object{"name": at.resource(), "etag": secret.etag, "createTime": "2026-01-02T03:04:05.678901Z"}
	for field, entries := range map[string]map[string]string{"labels": secret.Labels, "annotations": secret.Annotations, "versionAliases": aliases} {
		if len(entries) > 0 {
			described[field] = entries
		}
	}
	if at.location == "" {
		described["replication"] = object{"automatic": object{}}
	}
	return described
}

func getSecret(r request) reply {
	if !decodes(r.Request, nil) {
		return malformed()
	}
	return ok(describe(r.place, r.secret))
}

type secretBody struct {
	Etag                string
	Labels, Annotations map[string]string
	Replication         *struct{ Automatic *struct{} }
}

func (b secretBody) valid() bool {
	size := 0
	for key, value := range b.Annotations {
		if size += len(key) + len(value); !annotationKey.MatchString(key) {
			return false
		}
	}
	return size < 16<<10
}

func (s *Server) createSecret(r request) reply {
	var body secretBody
	r.name = r.URL.Query().Get("secretId")
	switch {
	case !decodes(r.Request, &body, "secretId"), !body.valid(), !secretID.MatchString(r.name),
		r.location == "" && (body.Replication == nil || body.Replication.Automatic == nil), r.location != "" && body.Replication != nil:
		return malformed()
	case s.secrets[r.place] != nil:
		return refuse("ALREADY_EXISTS", "Secret [%s] already exists.", r.resource())
	}
	secret := &Secret{Labels: body.Labels, Annotations: body.Annotations}
	s.secrets[r.place] = secret
	s.touch(secret)
	return ok(describe(r.place, secret))
}

// updateSecret insists on the etag, which Google leaves to the caller.
func (s *Server) updateSecret(r request) reply {
	var body secretBody
	switch {
	case !decodes(r.Request, &body, "updateMask"), !body.valid(), r.URL.Query().Get("updateMask") != "annotations", body.Etag == "":
		return malformed()
	case body.Etag != r.secret.etag:
		return refuse("FAILED_PRECONDITION", "The etag provided in the request does not match the resource's current etag.")
	}
	r.secret.Annotations = body.Annotations
	s.touch(r.secret)
	return ok(describe(r.place, r.secret))
}

func checksum(data []byte) string {
	return fmt.Sprint(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

func (r request) versionName(number int) string {
	return fmt.Sprintf("%s/versions/%d", r.resource(), number)
}

func (r request) describeVersion(number int) object {
	return object{"name": r.versionName(number), "state": r.secret.Versions[number-1].State}
}

// addVersion insists on the checksum, which Google leaves to the caller. The secret's etag stays.
func addVersion(r request) reply {
	var body struct {
		Payload struct {
			Data       []byte
			DataCrc32c string
		}
	}
	switch {
	case !decodes(r.Request, &body), len(body.Payload.Data) == 0, len(body.Payload.Data) > maxPayload:
		return malformed()
	case body.Payload.DataCrc32c != checksum(body.Payload.Data):
		return refuse("INVALID_ARGUMENT", "Checksum mismatch.")
	}
	r.secret.Versions = append(r.secret.Versions, Version{string(body.Payload.Data), Enabled})
	return ok(r.describeVersion(len(r.secret.Versions)))
}

func (r request) has(number int) bool { return number >= 1 && number <= len(r.secret.Versions) }

func (r request) noVersion() reply {
	return refuse("NOT_FOUND", "Secret Version [%s/versions/%s] not found.", r.resource(), r.version)
}

func (r request) wrongState(number int) reply {
	return refuse("FAILED_PRECONDITION", "Secret Version [%s] is in %s state.", r.versionName(number), r.secret.Versions[number-1].State)
}

func (s *Server) accessVersion(r request) reply {
	number, err := strconv.Atoi(r.version)
	if r.version == "latest" {
		number = len(r.secret.Versions) - s.lag
	} else if err != nil {
		number = r.secret.Aliases[r.version]
	}
	switch {
	case !decodes(r.Request, nil):
		return malformed()
	case !r.has(number) && r.version == "latest":
		return refuse("NOT_FOUND", "Secret [%s] not found or has no versions.", r.resource())
	case !r.has(number):
		return r.noVersion()
	case r.secret.Versions[number-1].State != Enabled:
		return r.wrongState(number)
	case r.secret.KeyDisabled:
		return refuse("FAILED_PRECONDITION", "The Cloud KMS key of [%s] is not enabled, current state is: DISABLED.", r.versionName(number))
	}
	data := []byte(r.secret.Versions[number-1].Value)
	return ok(object{"name": r.versionName(number), "payload": object{"data": data, "dataCrc32c": checksum(data)}})
}

// retire takes no alias.
func retire(r request, state string) reply {
	number, err := strconv.Atoi(r.version)
	switch {
	case err != nil, !decodes(r.Request, &struct{}{}):
		return malformed()
	case !r.has(number):
		return r.noVersion()
	case r.secret.Versions[number-1].State == Destroyed:
		return r.wrongState(number)
	}
	version := &r.secret.Versions[number-1]
	if version.State = state; state == Destroyed {
		version.Value = ""
	}
	return ok(r.describeVersion(number))
}

func (s *Server) listSecrets(r request) reply {
	var all []object
	// The order is not that of the names.
	for _, at := range slices.SortedFunc(maps.Keys(s.secrets), func(a, b place) int { return cmp.Compare(b.name, a.name) }) {
		if at.location == r.location {
			all = append(all, describe(at, s.secrets[at]))
		}
	}
	return s.page(r, "secrets", all)
}

func (s *Server) listVersions(r request) reply {
	var all []object
	for number := len(r.secret.Versions); number > 0; number-- {
		all = append(all, r.describeVersion(number))
	}
	return s.page(r, "versions", all)
}

func (s *Server) page(r request, field string, all []object) reply {
	// A token needs escaping in a URL.
	const tokenStart = "+/&"
	query := r.URL.Query()
	size, err := strconv.Atoi(cmp.Or(query.Get("pageSize"), "25"))
	offset, known := strings.CutPrefix(cmp.Or(query.Get("pageToken"), tokenStart+"0"), tokenStart)
	start, badToken := strconv.Atoi(offset)
	if !decodes(r.Request, nil, "pageSize", "pageToken") || err != nil || size < 1 || !known || badToken != nil || start > len(all) {
		return malformed()
	}
	page, end := object{}, min(start+cmp.Or(s.shortPage, size), len(all))
	if len(all) > 0 {
		page[field], page["totalSize"] = all[start:end], len(all)
	}
	if end < len(all) {
		page["nextPageToken"] = tokenStart + strconv.Itoa(end)
	}
	return ok(page)
}
