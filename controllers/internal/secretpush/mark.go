package secretpush

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/credkeel/credkeel/providers/store"
)

const (
	stateOwned    = "owned"
	stateRetained = "retained"

	// maxMarkedName is the room that the longest cluster and namespace leave for a name.
	maxMarkedName = store.MaxMarkLength - len(stateRetained+"://") - 2*validation.DNS1123LabelMaxLength
)

// mark names a push as <state>:<cluster>/<namespace>/<name>. No part can hold a slash, so no choice
// of names spells another's mark, and it has no UID, which a restore would change.
type mark struct {
	cluster, namespace string
	// name is as fitName returns it.
	name string
	// retained is set once the push has been deleted and has left its secret behind.
	retained bool
}

// fitName ends a name that is too long with its digest, after a colon, which no name holds.
func fitName(name string) string {
	if len(name) <= maxMarkedName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	digest := ":" + hex.EncodeToString(sum[:])
	return name[:maxMarkedName-len(digest)] + digest
}

func (m mark) String() string {
	state := stateOwned
	if m.retained {
		state = stateRetained
	}
	return fmt.Sprintf("%s:%s/%s/%s", state, m.cluster, m.namespace, m.name)
}

func parseMark(text string) (mark, bool) {
	state, rest, _ := strings.Cut(text, ":")
	parts := strings.Split(rest, "/")
	if state != stateOwned && state != stateRetained || len(parts) != 3 || parts[0] == "" || parts[1] == "" {
		return mark{}, false
	}
	return mark{cluster: parts[0], namespace: parts[1], name: parts[2], retained: state == stateRetained}, true
}

// holder says whose a secret is.
type holder int

const (
	nobody holder = iota
	// thisPush also stands for an earlier push of the same namespace and name, here or in the
	// cluster that this one takes over from.
	thisPush
	// formerPush is another push that is known to be gone.
	formerPush
	// otherPush may be alive. So may whoever left a mark that cannot be read.
	otherPush
)

// claimant is a push that asks whose a secret is.
type claimant struct {
	own mark
	// predecessor is the cluster that this one takes over from, if any.
	predecessor string
}

func (c claimant) judge(text string) holder {
	switch m, ok := parseMark(text); {
	case text == "":
		return nobody
	case !ok:
		return otherPush
	case c.namedIn(text) && (m.cluster == c.own.cluster || m.cluster == c.predecessor):
		return thisPush
	case m.retained:
		return formerPush
	default:
		return otherPush
	}
}

// namedIn reports whether a mark names this push, in whichever cluster.
func (c claimant) namedIn(text string) bool {
	m, _ := parseMark(text)
	return m.namespace == c.own.namespace && m.name == c.own.name
}

// describe names the push in another's mark, unless that would tell a tenant of another's objects.
func (c claimant) describe(text string) string {
	switch m, ok := parseMark(text); {
	case !ok:
		return "an owner whose mark cannot be read"
	case m.namespace != c.own.namespace:
		return "a SecretPush of another namespace"
	case m.cluster != c.own.cluster:
		return fmt.Sprintf("SecretPush %q of cluster %q", m.name, m.cluster)
	default:
		return fmt.Sprintf("SecretPush %q", m.name)
	}
}
