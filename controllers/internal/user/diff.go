package user

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

// A broker keeps a connection open when its password or its rights are taken away, so Credkeel
// closes it. To survive a kill, the close is first noted in status.pendingDisconnect: as one of
// these values, or as the fingerprint of the access that the connections were opened with.
const (
	closeAll       = "all"
	closeAfterLock = "locked"
)

// desiredUser is what an object asks of one broker user.
type desiredUser struct {
	owner    ownertag.Owner
	name     string
	password password
	tags     []string
	declared broker.Access
	adopt    bool
	// adoptNeedsPassword limits adoption to a user that already has the password.
	adoptNeedsPassword bool
	// revoked is set if connections may have been opened with a password that is being revoked.
	revoked bool
	// withhold keeps the names that only the broker knows out of texts.
	withhold bool
	// closed is set if the broker user's access has ended, and is to be given back.
	closed bool

	// The rest comes from status, which a restore drops and a tenant may forge. It only
	// chooses among users that carry the owner's tag, and among their entries.
	nameInStatus string
	managed      broker.Access
	wasAdopted   bool
	notedClose   string
}

// userDiff is how the broker differs from a desiredUser.
type userDiff struct {
	desiredUser
	have, want broker.User
	exists     bool
	ownedBy    ownertag.Verdict
	// adopted is set if the user was or is about to be adopted, under this name or an earlier one.
	adopted bool

	// put, unless it is nil, and then changes turn have into want.
	put     *broker.Change
	changes []broker.Change
	// closeFirst is set if connections must be closed whatever comes of the changes, and shrinks
	// if the changes call for it.
	closeFirst, shrinks bool
	// closeToNote is what status.pendingDisconnect must say before the first write.
	closeToNote string

	// obsolete holds the object's users under other names, which are to be deleted.
	obsolete []string
	// renaming is set while one of them is still the user in service, and renamedAccess is its access.
	renaming      bool
	renamedAccess broker.Access
}

// diffUser compares a desired user with the users that have its name or its owner's tags.
func diffUser(in desiredUser, users map[string]broker.User) (userDiff, error) {
	d := userDiff{desiredUser: in}
	d.have, d.exists = users[in.name]
	d.ownedBy, d.adopted = in.owner.Judge(d.have.Tags)
	if err := d.checkOwner(); err != nil {
		return userDiff{}, err
	}
	// A name stays taken while its owner's rotation has the other of the two in service.
	if other := counterpart(in.name); d.ownedBy == ownertag.Nobody {
		if verdict, _ := in.owner.Judge(users[other].Tags); verdict == ownertag.OtherObject || verdict == ownertag.OtherCluster {
			return userDiff{}, failure.New(corev1alpha1.ReasonConflict,
				"the username %q belongs to another User or cluster, which has rotated to broker user %q; choose another username", in.name, other)
		}
	}

	for _, name := range slices.Sorted(maps.Keys(users)) {
		if name != in.name && in.owner.Holds(users[name].Tags) {
			d.obsolete = append(d.obsolete, name)
		}
	}
	d.renaming = len(d.obsolete) > 0 && (in.nameInStatus != in.name || d.ownedBy == ownertag.Nobody)
	if d.renaming {
		source := users[renamedFrom(in.nameInStatus, d.obsolete, users)]
		d.renamedAccess = source.Access
		if !d.exists {
			_, d.adopted = in.owner.Judge(source.Tags)
		}
	}
	d.adopted = d.adopted || d.adopting() || !d.exists && in.wasAdopted

	d.want = broker.User{
		Password: in.password.toStore(d.have.Password),
		Tags:     append(ownertag.Plain(in.tags), in.owner.Tag(d.adopted)),
		Access:   wantedAccess(reopened(overlay(d.have.Access, d.renamedAccess)), in.declared, in.managed),
	}
	if !d.exists || in.closed || d.want.Password != d.have.Password || !slices.Equal(sortedSet(d.want.Tags), sortedSet(d.have.Tags)) {
		d.put = &broker.Change{Op: broker.PutUser, User: in.name, Password: d.want.Password, Tags: d.want.Tags}
	}
	d.changes = accessChanges(in.name, d.have.Access, d.want.Access)
	if in.closed { // The limit is what keeps the user out meanwhile, so it goes with the put.
		d.changes = slices.DeleteFunc(d.changes, func(change broker.Change) bool { return change.Limit == broker.MaxConnections })
	}
	d.closeFirst = d.exists && (in.revoked || in.notedClose != "" && in.notedClose != fingerprint(d.have))
	if d.shrinks = shrinks(d.have, d.want); d.closeFirst {
		d.closeToNote = closeAll
	} else if d.shrinks {
		d.closeToNote = fingerprint(d.have)
	}
	return d, nil
}

func (d userDiff) adopting() bool { return d.exists && d.ownedBy == ownertag.Nobody }

// checkOwner refuses a user that is not this object's to change.
func (d userDiff) checkOwner() error {
	switch {
	case d.ownedBy == ownertag.OtherObject:
		return failure.New(corev1alpha1.ReasonConflict, "broker user %q belongs to another User; choose another username", d.name)
	case d.ownedBy == ownertag.OtherCluster:
		return failure.New(corev1alpha1.ReasonConflict,
			"broker user %q belongs to this User's namesake in cluster %.64q; choose another username, or move it here with --take-over-from",
			d.name, quote(d.withhold, d.owner.OtherCluster(d.have.Tags)))
	case d.adopting() && d.adoptNeedsPassword && (!d.adopt || d.password.toStore(d.have.Password) != d.have.Password):
		return failure.New(corev1alpha1.ReasonConflict,
			"broker user %q exists, and nothing shows that it is this User's; put its present password in the User's Secret and annotate the User %s=true, or choose another username",
			d.name, corev1alpha1.AdoptAnnotation)
	case d.adopting() && !d.adopt:
		return failure.New(corev1alpha1.ReasonConflict,
			"broker user %q exists and has no ownership tag; choose another username, or set spec.adopt to take it over", d.name)
	case slices.Contains(d.have.Tags, "protected"):
		return failure.New(corev1alpha1.ReasonDenied,
			"broker user %q has the tag protected, which forbids any change; remove it with rabbitmqctl set_user_tags", d.name)
	default:
		return nil
	}
}

// renamedFrom picks the user whose access a rename carries over. If status does not say,
// it is the one with the most entries: any other is a copy that was never finished.
func renamedFrom(current string, obsolete []string, users map[string]broker.User) string {
	if slices.Contains(obsolete, current) {
		return current
	}
	entries := func(name string) int {
		user := users[name]
		return len(user.Permissions) + len(user.Topics) + len(user.Limits)
	}
	return slices.MaxFunc(obsolete, func(a, b string) int { return entries(a) - entries(b) })
}

// widenedVHosts returns the vhosts in which the user keeps its rights and loses a topic
// restriction. That gives access as surely as a permission does, so a grant must cover them.
func (d userDiff) widenedVHosts() []string {
	var vhosts []string
	for exchange := range overlay(d.have.Access, d.renamedAccess).Topics {
		_, restricted := d.want.Topics[exchange]
		if _, permitted := d.want.Permissions[exchange.VHost]; permitted && !restricted {
			vhosts = append(vhosts, exchange.VHost)
		}
	}
	return sortedSet(vhosts)
}

// fingerprint identifies all that shrinks looks at. The password is no part of it.
func fingerprint(user broker.User) string {
	// fmt prints maps in the order of their keys.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", ownertag.Plain(user.Tags), user.Permissions, user.Topics))
	return hex.EncodeToString(sum[:8])
}

// quote returns a name that only the broker knows, in a form fit for status.
func quote(withhold bool, name string) string {
	if withhold {
		return "(withheld)"
	}
	return name
}

// describeUser names one of the object's users in the text of a step.
func describeUser(pass *pass, name string) string {
	return fmt.Sprintf("user %q", quote(pass.Withholds() && name != pass.Object.Status.Username, name))
}

// accountOf names what a removal counts. The two users of a rotation are one.
func accountOf(pass *pass, name string) string {
	name = baseName(name)
	return fmt.Sprintf("broker user %q", quote(pass.Withholds() && name != baseName(pass.Object.Status.Username), name))
}
