package user

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers/broker"
)

// intent is what an object asks of the broker.
type intent struct {
	owner    ownership
	name     string
	password password
	tags     []string
	declared broker.Access
	adopt    bool
	// proveAdoption limits adoption to a user that already has the password.
	proveAdoption bool
	server

	// The rest comes from status, which a restore drops and a tenant may forge. It only
	// chooses among users that owner has a claim to, and among their entries.
	current    string
	managed    broker.Access
	wasAdopted bool
}

// delta is the difference between an intent and a broker.
type delta struct {
	// have is the user of the intended name, if it exists, and claim says whose it is.
	have   broker.User
	exists bool
	claim  claim
	want   broker.User
	// adopted is set if the user was or is about to be adopted, under this name or an earlier one.
	adopted bool

	// put, unless it is nil, and then changes turn have into want.
	put     *broker.Change
	changes []broker.Change
	// previous holds the object's users under other names, which are to be deleted.
	previous []string
	// renaming is set while one of them is still the user in service; carried is its access.
	renaming bool
	carried  broker.Access
}

// diff compares an intent with the users that have its name or its owner's tags.
func diff(in intent, users map[string]broker.User) (delta, error) {
	var d delta
	d.have, d.exists = users[in.name]
	d.claim, d.adopted = in.owner.judge(d.have.Tags)
	if err := checkClaim(in, d); err != nil {
		return delta{}, err
	}
	// A name stays taken while its owner's rotation has the other of the two in service.
	if other := counterpart(in.name); d.claim == unowned {
		if verdict, _ := in.owner.judge(users[other].Tags); verdict == otherObject || verdict == otherCluster {
			return delta{}, failure.New(corev1alpha1.ReasonConflict,
				"the username %q belongs to another User or cluster, which has rotated to broker user %q; choose another username", in.name, other)
		}
	}

	for _, name := range slices.Sorted(maps.Keys(users)) {
		if name != in.name && in.owner.holds(users[name]) {
			d.previous = append(d.previous, name)
		}
	}
	d.renaming = len(d.previous) > 0 && (in.current != in.name || d.claim == unowned)
	if d.renaming {
		source := users[inService(in.current, d.previous, users)]
		d.carried = source.Access
		if !d.exists {
			_, d.adopted = in.owner.judge(source.Tags)
		}
	}
	d.adopted = d.adopted || d.adopting() || !d.exists && in.wasAdopted

	d.want = broker.User{
		Password: in.password.toStore(d.have.Password),
		Tags:     append(plainTags(in.tags), in.owner.tag(d.adopted)),
		Access:   wantedAccess(reopened(overlay(d.have.Access, d.carried)), in.declared, in.managed),
	}
	if !d.exists || d.want.Password != d.have.Password || !slices.Equal(sortedSet(d.want.Tags), sortedSet(d.have.Tags)) {
		d.put = &broker.Change{Op: broker.PutUser, User: in.name, Password: d.want.Password, Tags: d.want.Tags}
	}
	d.changes = accessChanges(in.name, d.have.Access, d.want.Access)
	return d, nil
}

func (d delta) adopting() bool { return d.exists && d.claim == unowned }

func checkClaim(in intent, d delta) error {
	switch {
	case d.claim == otherObject:
		return failure.New(corev1alpha1.ReasonConflict, "broker user %q belongs to another User; choose another username", in.name)
	case d.claim == otherCluster:
		return failure.New(corev1alpha1.ReasonConflict,
			"broker user %q belongs to this User's namesake in cluster %.64q; choose another username, or move it here with --take-over-from",
			in.name, in.quote(in.owner.rival(d.have.Tags)))
	case d.adopting() && in.proveAdoption && (!in.adopt || in.password.toStore(d.have.Password) != d.have.Password):
		return failure.New(corev1alpha1.ReasonConflict,
			"broker user %q exists, and nothing shows that it is this User's; put its present password in the User's Secret and annotate the User %s=true, or choose another username",
			in.name, corev1alpha1.AdoptAnnotation)
	case d.adopting() && !in.adopt:
		return failure.New(corev1alpha1.ReasonConflict,
			"broker user %q exists and has no ownership tag; choose another username, or set spec.adopt to take it over", in.name)
	case slices.Contains(d.have.Tags, "protected"):
		return failure.New(corev1alpha1.ReasonDenied,
			"broker user %q has the tag protected, which forbids any change; remove it with rabbitmqctl set_user_tags", in.name)
	default:
		return nil
	}
}

// inService picks the previous user whose access a rename carries. If status does not say,
// it is the one with the most entries: any other is a copy that was never finished.
func inService(current string, previous []string, users map[string]broker.User) string {
	if slices.Contains(previous, current) {
		return current
	}
	entries := func(name string) int {
		user := users[name]
		return len(user.Permissions) + len(user.Topics) + len(user.Limits)
	}
	return slices.MaxFunc(previous, func(a, b string) int { return entries(a) - entries(b) })
}

// widenedVHosts returns the vhosts in which the user keeps its rights and loses a topic
// restriction. That gives access as surely as a permission does, so a grant must cover them.
func (d delta) widenedVHosts() []string {
	var vhosts []string
	for exchange := range overlay(d.have.Access, d.carried).Topics {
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
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", plainTags(user.Tags), user.Permissions, user.Topics))
	return hex.EncodeToString(sum[:8])
}
