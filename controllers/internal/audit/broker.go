package audit

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/broker"
)

func (j *judge) broker(b Broker) {
	j.read(b.System, b.Logins, count(len(b.Users), "user"), count(len(b.VHosts), "vhost"))
	explained := map[Object][]string{}
	for name, user := range b.Users {
		if slices.Contains(b.Logins, name) {
			continue
		}
		if owner := j.brokerUser(thing{system: b.System, typ: BrokerUser, name: name}, user); owner != (Object{}) {
			explained[owner] = append(explained[owner], name)
		}
	}
	for owner, names := range explained {
		j.oneUserEach(b.System, owner, names)
	}
	for name, vhost := range b.VHosts {
		// Every broker starts with the vhost /, so that is no news.
		if t := (thing{system: b.System, typ: VHost, name: name}); !j.own("Vhost", t, vhost.Tags).marked && name != "/" {
			j.unmanaged("Vhost", t)
		}
	}
}

// oneUserEach reports the users that share a mark, as after a copy by hand or a rename that was left half done.
// Only the User's Secret says which of them it means.
func (j *judge) oneUserEach(system System, owner Object, names []string) {
	if slices.Sort(names); !slices.ContainsFunc(names, func(name string) bool { return spell("User", name) != spell("User", names[0]) }) {
		return
	}
	for _, name := range names {
		j.find(Orphaned, thing{system, BrokerUser, name, owner.String()}, "it has this cluster's mark, but its User can name only one of %s", text.Sample(names, ", "))
	}
}

// brokerUser returns the User that explains it, if one does.
func (j *judge) brokerUser(t thing, user broker.User) Object {
	owned, hasPassword := j.own("User", t, user.Tags), user.Password != broker.Password{}
	if !owned.marked {
		facts := []string{"it has no password", "it may use no vhost"}
		if hasPassword {
			facts[0] = "its password is of unknown age"
		}
		if len(user.Permissions) > 0 {
			facts[1] = "it may use vhost " + text.Sample(slices.Sorted(maps.Keys(user.Permissions)), ", ")
		}
		if limit, set := user.Limits[broker.MaxConnections]; set && limit == 0 {
			facts = append(facts, "it is closed to connections")
		}
		j.unmanaged("User", t, facts...)
	}
	t.owner = owned.owner
	if slices.Contains(user.Tags, "administrator") {
		j.find(Administrator, t, "it has the tag administrator")
	}
	if hasPassword && owned.object != (Object{}) {
		j.passwordAge(t, owned.object)
	}
	return owned.object
}

// password is what a User's generated Secret says of its password. A broker keeps no date.
type password struct {
	secret string
	// since is when it was drawn or, with doubt, the earliest that it can have been.
	since time.Time
	doubt string
	// previous is the other user of a rotation that is under way.
	previous string
	// adopted is set if the password may be older than its Secret.
	adopted bool
}

func (j *judge) notePassword(user Object, meta metav1.ObjectMeta) {
	if slices.Contains([]string{credential.SecretName(user.Name, "-user-previous"), credential.SecretName(user.Name, "-user-revocation")}, meta.Name) {
		return
	}
	found := &corev1.Secret{ObjectMeta: meta}
	rotation := credential.ReadRotation(found)
	p := password{secret: meta.Name, since: meta.CreationTimestamp.Time, previous: rotation.Previous}
	// The annotations survive a restore, which the creation time does not. One in the future is no date.
	dated := slices.DeleteFunc([]time.Time{rotation.Since, rotation.Last}, func(at time.Time) bool { return at.IsZero() || at.After(j.now.Add(time.Minute)) })
	if len(dated) > 0 {
		p.since = slices.MaxFunc(dated, time.Time.Compare)
	}
	p.adopted = secret.Retained(found, "") && rotation.Last.IsZero()
	if rotation.Since.IsZero() && credential.NotedOn(found) != "" {
		p.doubt = "revoke-at has replaced it since, and left no date"
	}
	if other, taken := j.passwords[user]; !taken || p.since.Before(other.since) {
		j.passwords[user] = p
	}
}

func (j *judge) passwordAge(t thing, user Object) {
	p, generated := j.passwords[user]
	source := "Secret " + user.Namespace + "/" + p.secret
	switch {
	case j.Objects[user].Imports:
		j.find(UnknownAge, t, "its password may be imported, and the broker keeps no date")
	case !j.Listed["Secret"].Has(user.Namespace):
		// That is a gap, or else a namespace that the operator does not serve.
	case !generated:
		j.find(UnknownAge, t, "its User has no Secret that dates its password, and the broker keeps no date")
	case !j.tooOld(p.since) && p.adopted:
		j.find(UnknownAge, t, "its password came with %s, which Credkeel adopted, and may be older than that", source)
	case !j.tooOld(p.since):
	case p.doubt != "":
		j.find(UnknownAge, t, "%s got a password %s; %s", source, j.age(p.since), p.doubt)
	case p.previous == t.name:
		j.find(OldCredential, t, "it is the previous user of the rotation %s, by %s", j.age(p.since), source)
	default:
		j.find(OldCredential, t, "its password was set %s, by %s", j.age(p.since), source)
	}
}
