package gcpsm

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/internal/gcpauth"
	"github.com/credkeel/credkeel/providers/internal/writing"
)

var unusableVersion = regexp.MustCompile(`^Secret Version \[.*/versions/([0-9]{1,18})\] is in (DISABLED|DESTROYED) state`)

// isMissing is Secret Manager's own "no such secret or version". A proxy's 404 is not, nor one about
// the project or location: taking it for one would remove optional keys from Secrets.
func isMissing(err error) bool {
	r := gcpauth.RefusalOf(err)
	return r.Status == "NOT_FOUND" && strings.Contains(r.Message, "/secrets/")
}

// unusable returns "disabled" or "destroyed" and a version's number, if the error says so of one. Only
// the message tells that from a disabled encryption key, which has the same status.
func unusable(err error) (state string, number int64) {
	r := gcpauth.RefusalOf(err)
	match := unusableVersion.FindStringSubmatch(r.Message)
	if match == nil || r.Status != "FAILED_PRECONDITION" {
		return "", 0
	}
	number, _ = strconv.ParseInt(match[1], 10, 64) // The pattern admits only what fits.
	return strings.ToLower(match[2]), number
}

// isGone reports whether a secret or version is missing, disabled or destroyed.
func isGone(err error) bool {
	state, _ := unusable(err)
	return state != "" || isMissing(err)
}

// explain adds to the error of a request about one secret. The permission is without "secretmanager.".
func explain(err error, name, permission string) error {
	switch r := gcpauth.RefusalOf(err); {
	case r.Forbidden():
		return providers.Errorf(providers.ErrRejected, "Secret Manager denies the permission secretmanager.%s on %q; give it to the Backend's identity, and check the name", permission, name)
	case r.Status == "FAILED_PRECONDITION":
		return providers.Errorf(providers.ErrRejected, "Secret Manager cannot use %q; check its encryption key, and the organization's policies on locations and encryption", name)
	case r.Status == "INVALID_ARGUMENT" && strings.Contains(strings.ToLower(r.Message), "checksum"):
		return damaged(name)
	case r.Status == "INVALID_ARGUMENT":
		return providers.Errorf(providers.ErrInvalid, "Secret Manager refused a request about %q as invalid; check the Backend's project, location and endpoint", name)
	default:
		return err
	}
}

// explainWrite is explain for a request that rests on an earlier read.
func explainWrite(err error, name, permission string) error {
	r := gcpauth.RefusalOf(err)
	staleEtag := r.Status == "FAILED_PRECONDITION" && strings.Contains(strings.ToLower(r.Message), "etag")
	if staleEtag || r.Status == "ALREADY_EXISTS" || r.Status == "ABORTED" || isGone(err) {
		return writing.Changed(name)
	}
	return explain(err, name, permission)
}

func damaged(name string) error {
	return providers.Errorf(providers.ErrUnavailable, "the value of %q was damaged on its way, as its checksum shows, and was not used", name)
}

func unexpected() error { return gcpauth.Unexpected(service, http.StatusOK) }
