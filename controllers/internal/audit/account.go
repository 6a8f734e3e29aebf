package audit

import (
	"fmt"
	"slices"

	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/iam"
)

func (j *judge) account(a Account) {
	var logins []string
	for _, login := range a.Logins {
		logins = append(logins, fmt.Sprint(login.Kind, " ", login.Name))
	}
	j.read(a.System, logins, "account "+a.ID+" has "+count(len(a.Users), "user"), count(len(a.Groups), "group"), count(len(a.Roles), "role"))

	var users, roles []principal.Record
	if j.Records != nil {
		users, roles = j.Records.Users, j.Records.Roles
	}
	powers := newPowers(a)
	for name, owner := range j.groups(a) {
		group := a.Groups[name]
		if ways := powers.of(group.Policies, group.InlinePolicies); len(ways) > 0 {
			j.find(Administrator, thing{a.System, IAMGroup, group.Name, owner}, "it has %s, and %s", text.Sample(ways, ", "), count(len(group.Members), "member"))
		}
	}
	released := j.released("IAMUser", a, users)
	for key, user := range a.Users {
		t, isLogin := thing{system: a.System, typ: IAMUser, name: user.Name}, a.isLogin(iam.User, key)
		if !isLogin {
			t.owner = j.principal("IAMUser", t, user, released[key])
			j.administrator(t, user, powers)
		}
		j.credentials(t, a.Credentials[key], isLogin)
	}
	released = j.released("IAMRole", a, roles)
	for key, role := range a.Roles {
		if t := (thing{system: a.System, typ: IAMRole, name: role.Name}); !a.isLogin(iam.Role, key) && !ServiceLinked(role) {
			t.owner = j.principal("IAMRole", t, role, released[key])
			j.administrator(t, role, powers)
		}
	}
}

func (a Account) isLogin(kind iam.PrincipalKind, folded string) bool {
	return slices.ContainsFunc(a.Logins, func(login iam.Principal) bool { return login.Kind == kind && iam.Fold(login.Name) == folded })
}

// released returns, by folded name, the objects that are gone and still have a record. One that
// retains a user takes its tag off, and leaves the record of the keys that it made.
func (j *judge) released(kind string, a Account, records []principal.Record) map[string]Object {
	gone := map[string]Object{}
	for _, r := range records {
		if object := objectIn(kind, r.Object); r.System == a.Key && !j.exists(object) {
			gone[r.Name] = object
		}
	}
	return gone
}

// principal judges whose a user or a role is, and returns its owner.
func (j *judge) principal(kind string, t thing, state iam.PrincipalState, released Object) (owner string) {
	owned := j.own(kind, t, principal.OwnerTagsOf(state))
	switch {
	case owned.marked:
	case released != Object{}:
		j.orphan(Orphaned, t, released, fmt.Sprintf("it is in this cluster's records, and its %s is gone", kind))
		return released.String()
	case t.typ == IAMUser:
		// AWS's services make most of an account's roles, so only users are expected to have an object.
		j.unmanaged(kind, t)
	}
	return owned.owner
}

func (j *judge) administrator(t thing, state iam.PrincipalState, powers *powers) {
	ways := powers.of(state.Policies, state.InlinePolicies)
	for _, name := range state.Groups {
		group := powers.account.Groups[iam.Fold(name)]
		for _, way := range powers.of(group.Policies, group.InlinePolicies) {
			ways = append(ways, way+" through group "+name)
		}
	}
	switch {
	case len(ways) == 0:
	case state.Boundary != "":
		j.find(Administrator, t, "it has %s; its permissions boundary may limit that", text.Sample(ways, ", "))
	default:
		j.find(Administrator, t, "it has %s", text.Sample(ways, ", "))
	}
}

// credentials judges the age of what a user can log in with. An inactive key is no way in.
func (j *judge) credentials(user thing, has iam.Credentials, isLogin bool) {
	remark := ""
	if isLogin {
		remark = "; Credkeel logs in as this user"
	}
	for _, key := range has.AccessKeys {
		if key.Active && j.tooOld(key.Created) {
			j.find(OldCredential, thing{user.system, IAMKey, user.name + "/" + key.ID, user.owner}, "it was made %s, by IAM%s", j.age(key.Created), remark)
		}
	}
	if since := has.PasswordSince; !since.IsZero() && j.tooOld(since) {
		j.find(UnknownAge, user, "it got a console password %s; only IAM's credential report says if that has been changed%s", j.age(since), remark)
	}
}
