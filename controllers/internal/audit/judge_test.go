package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
	"github.com/credkeel/credkeel/providers/broker"
	"github.com/credkeel/credkeel/providers/iam"
)

const day = 24 * time.Hour

var now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func inShop(kind, name string) Object { return Object{Kind: kind, Namespace: "shop", Name: name} }

func tag(cluster, name string) string {
	return ownertag.Owner{Cluster: cluster, Namespace: "shop", Name: name}.Tag(false)
}

// world is an inventory with an empty broker, account and store, in which everything could be listed.
type world struct {
	Inventory
	broker  *Broker
	account *Account
}

func newWorld() *world {
	w := &world{Inventory: Inventory{
		Cluster: "here", Predecessor: "before", Objects: map[Object]Declared{}, Listed: map[string]Coverage{}, Records: &Records{}, AllAccounts: true,
		Brokers: []Broker{{System: System{[]string{"b"}, "B", "B"}, Users: map[string]broker.User{}, VHosts: map[string]broker.VHost{}}},
		Accounts: []Account{{
			System:      System{[]string{"a"}, "A", "A"},
			Account:     iam.Account{Groups: map[string]iam.State{}, Users: map[string]iam.PrincipalState{}, Roles: map[string]iam.PrincipalState{}},
			Credentials: map[string]iam.Credentials{}, Policies: map[string]string{},
		}},
		Stores: []Store{{System: System{Backends: []string{"s"}}, Marks: map[string]string{}, Spec: corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{}}}},
	}}
	for kind := range strings.FieldsSeq("User Vhost Group Membership IAMUser IAMRole SecretDefinition SecretFanout SecretPush Secret") {
		w.Listed[kind] = Coverage{All: true}
	}
	w.broker, w.account = &w.Brokers[0], &w.Accounts[0]
	return w
}

func (w *world) user(name string, tags ...string) { w.broker.Users[name] = broker.User{Tags: tags} }

// login adds the User shop/app with a password, and its Secret of some age.
func (w *world) login(age time.Duration, annotations ...string) {
	w.Objects[inShop("User", "app")] = Declared{}
	w.broker.Users["app"] = broker.User{Tags: []string{tag("here", "app")}, Password: broker.Password{Hash: "x"}}
	w.secret("app-user-credentials", append(annotations, "owner", "User/app")...).CreationTimestamp.Time = now.Add(-age)
}

func (w *world) secret(name string, annotations ...string) *WrittenSecret {
	meta := metav1.ObjectMeta{Namespace: "shop", Name: name, Annotations: map[string]string{}}
	for i := 0; i < len(annotations); i += 2 {
		meta.Annotations["credkeel.io/"+annotations[i]] = annotations[i+1]
	}
	w.Secrets = append(w.Secrets, WrittenSecret{ObjectMeta: meta, Served: true})
	return &w.Secrets[len(w.Secrets)-1]
}

// group adds the group Devs with the member Ann, and its record.
func (w *world) group(owner record.Owner, claimants ...Object) {
	w.account.Groups["devs"] = iam.State{Group: iam.Group{Name: "Devs", ID: "id"}, Members: map[string]string{"ann": "Ann"}}
	r := record.Record{System: "A", Group: "devs", Owner: owner, Claims: map[Object]record.Names{}}
	for _, object := range claimants {
		r.Claim(object, record.NamesOf("ann"))
	}
	w.Records.Groups = append(w.Records.Groups, r)
}

func (w *world) ownedGroup(claimants ...Object) {
	w.Objects[inShop("Group", "devs")] = Declared{Names: []string{"DEVS"}}
	w.group(record.Owner{Object: inShop("Group", "devs"), GroupID: "id"}, claimants...)
}

func ago(age time.Duration) string { return now.Add(-age).Format(time.RFC3339) }

func TestJudge(t *testing.T) {
	const everything = `{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}`
	onlyIn := func(namespace string) Coverage { return Coverage{Namespaces: []string{namespace}} }
	for why, c := range map[string]struct {
		given func(*world)
		// want holds each finding as "check type name owner: a part of its detail", and then each gap.
		want []string
		skip []Check
	}{
		"Credkeel's own login and the default vhost are no news": {given: func(w *world) {
			w.user("credkeel", "administrator")
			w.broker.Logins, w.broker.VHosts["/"] = []string{"credkeel"}, broker.VHost{}
		}},
		"a tag that names no owner is no mark": {
			given: func(w *world) { w.user("ops", "administrator", "credkeel:closed=5", "credkeel:here:short") },
			want:  []string{"unmanaged broker-user ops : no User owns it", "administrator broker-user ops : tag"},
		},
		"a User that names no user still explains only one": {
			given: func(w *world) {
				w.Objects[inShop("User", "app")], w.Objects[inShop("User", "rotating")] = Declared{}, Declared{}
				w.user("app", tag("here", "app"))
				w.user("copy", tag("here", "app"))
				w.user("r", tag("here", "rotating"))
				w.user("r~alt", tag("here", "rotating"))
			},
			want: []string{"orphaned broker-user app User/shop/app: only one of app, copy", "orphaned broker-user copy User/shop/app: only one of app, copy"},
		},
		"a skipped check reports nothing": {
			given: func(w *world) { w.user("ops", "administrator") }, skip: []Check{Unmanaged},
			want: []string{"administrator broker-user ops : tag"},
		},
		"both users of a rotation are the User's, and a namesake without the tag is not": {
			given: func(w *world) {
				w.Objects[inShop("User", "a")], w.Objects[inShop("User", "b")] = Declared{Identity: "B", Names: []string{"a"}}, Declared{}
				w.user("a", tag("here", "a"))
				w.user("a~alt", tag("here", "a"))
				w.user("b", tag("before", "b"))
				w.user("b~alt")
			},
			want: []string{"unmanaged broker-user b~alt : no User owns it"},
		},
		"naming a user, as in mode Observe, does not explain it": {
			given: func(w *world) {
				w.Objects[inShop("User", "a")] = Declared{Identity: "B", Names: []string{"ops"}}
				w.user("ops")
			},
			want: []string{"unmanaged broker-user ops : User/shop/a names it"},
		},
		"another cluster's mark outweighs ours": {
			given: func(w *world) { w.user("a", tag("here", "a"), tag("there", "a")) },
			want:  []string{`other-cluster broker-user a cluster/there: "there"`},
		},
		"an orphan's owner is named if its default name or a Secret gives it away": {
			given: func(w *world) {
				w.user("shop.a~alt", tag("here", "a"))
				w.user("x", tag("here", "b"))
				w.user("y", tag("here", "c"))
				w.secret("b-user-credentials", "owner", "User/b")
			},
			skip: []Check{OrphanedSecret},
			want: []string{"orphaned broker-user shop.a~alt User/shop/a: gone", "orphaned broker-user x User/shop/b: gone", "orphaned broker-user y : gone"},
		},
		"an object of another kind, name or broker explains nothing": {
			given: func(w *world) {
				w.Objects[inShop("Vhost", "a")] = Declared{}
				w.Objects[inShop("User", "b")], w.Objects[inShop("User", "c")] = Declared{Names: []string{"B"}}, Declared{Identity: "elsewhere"}
				for _, name := range []string{"a", "b", "c"} {
					w.user(name, tag("here", name))
				}
			},
			want: []string{"orphaned broker-user a : gone", "orphaned broker-user b User/shop/b: no longer names", "orphaned broker-user c User/shop/c: another broker"},
		},
		"an owner that may be out of sight is a gap, and no orphan": {
			given: func(w *world) {
				w.Listed["User"], w.Listed["Vhost"] = onlyIn("shop"), onlyIn("other")
				w.user("shop.a", tag("here", "a"))
				w.user("x", tag("here", "b"))
				w.broker.VHosts["shop.v"] = broker.VHost{VHostSettings: broker.VHostSettings{Tags: []string{tag("here", "v")}}}
			},
			want: []string{"orphaned broker-user shop.a User/shop/a: gone", `gap User: broker-user "x"`, `gap Vhost: vhost "shop.v"`},
		},
		"an orphan says when its access ends": {
			given: func(w *world) {
				for name, h := range map[string]tenure.Holding{
					"a": {ExpiresAt: now.Add(day)}, "b": {ExpiresAt: now.Add(-day)}, "c": {Ended: tenure.Revoked}, "d": {MustCleanUp: true},
				} {
					w.user(name, tag("here", name))
					h.Backend.System = "B"
					w.Records.Access = append(w.Records.Access, tenure.Record{
						Object: tenure.Object{Kind: "User.broker.credkeel.io", Namespace: "shop", Name: name}, Holdings: tenure.Holdings{{Ended: tenure.Expired}, h},
					})
				}
			},
			want: []string{
				"orphaned broker-user a User/shop/a: ends at 2026-06-02", "orphaned broker-user b User/shop/b: was due to end",
				"orphaned broker-user c User/shop/c: has ended (Revoked)", "orphaned broker-user d User/shop/d: mustCleanUp",
			},
		},

		"a password is as old as its Secret": {
			given: func(w *world) { w.login(91 * day) },
			want:  []string{"old-credential broker-user app User/shop/app: 91 days ago, by Secret shop/app-user-credentials"},
		},
		"a rotation makes it new":          {given: func(w *world) { w.login(200*day, "rotated-at", ago(90*day), "adopted", "true") }},
		"a Secret of hashes dates nothing": {given: func(w *world) { w.login(day); w.secret("app-user-revocation", "owner", "User/app") }},
		"a restore does not make it new":   {given: func(w *world) { w.login(0, "rotated-at", ago(100*day)) }, want: []string{"old-credential broker-user app User/shop/app: 100 days"}},
		"nor does a date in the future":    {given: func(w *world) { w.login(100*day, "rotated-at", ago(-day)) }, want: []string{"old-credential broker-user app User/shop/app: 100 days"}},
		"a revocation leaves no date":      {given: func(w *world) { w.login(100*day, "revoked-at", "x") }, want: []string{"unknown-age broker-user app User/shop/app: revoke-at"}},
		"an adopted password may be older": {given: func(w *world) { w.login(day, "adopted", "true") }, want: []string{"unknown-age broker-user app User/shop/app: adopted"}},
		"an imported password has no date": {
			given: func(w *world) { w.login(day); w.Objects[inShop("User", "app")] = Declared{Imports: true} },
			want:  []string{"unknown-age broker-user app User/shop/app: imported"},
		},
		"only active keys are old, also those of Credkeel's login": {
			given: func(w *world) {
				w.account.Users["ck"] = iam.PrincipalState{Name: "CK", InlinePolicies: map[string]string{"all": everything}}
				w.account.Logins = []iam.Principal{{Kind: iam.User, Name: "cK"}}
				old := now.Add(-100 * day)
				w.account.Credentials["ck"] = iam.Credentials{
					AccessKeys: []iam.AccessKey{{ID: "1", Active: true, Created: old}, {ID: "2", Created: old}, {ID: "3", Active: true, Created: now}}, PasswordSince: old,
				}
			},
			want: []string{"old-credential iam-key CK/1 : Credkeel logs in", "unknown-age iam-user CK : console password"},
		},

		"users are expected to have an object, and roles are not": {
			given: func(w *world) {
				mark := func(name string) map[string]string {
					return map[string]string{"Credkeel:Owner": strings.TrimPrefix(tag("here", name), ownertag.Prefix)}
				}
				w.account.Users["a"], w.account.Users["b"] = iam.PrincipalState{Name: "a"}, iam.PrincipalState{Name: "B", Tags: mark("b")}
				w.account.Roles["a"], w.account.Roles["b"] = iam.PrincipalState{Name: "a"}, iam.PrincipalState{Name: "b", Tags: mark("b")}
				w.Objects[inShop("IAMUser", "b")] = Declared{Names: []string{"b"}}
			},
			want: []string{"orphaned iam-role b : gone", "unmanaged iam-user a : no IAMUser"},
		},
		"a retained user is known by its record, in that account alone": {
			given: func(w *world) {
				w.account.Users["a"], w.account.Users["b"] = iam.PrincipalState{Name: "A"}, iam.PrincipalState{Name: "b"}
				w.Records.Users = []principal.Record{{System: "A", Name: "a", Object: "shop/a"}, {System: "other", Name: "b", Object: "shop/b"}}
			},
			want: []string{"orphaned iam-user A IAMUser/shop/a: records", "unmanaged iam-user b : no IAMUser"},
		},
		"an administrator is one directly or through a group": {
			given: func(w *world) {
				w.account.Policies["arn:aws:iam::1:policy/own"] = everything
				w.account.Groups["g"] = iam.State{Group: iam.Group{Name: "G"}, Policies: []string{"arn:aws:iam::1:policy/own"}}
				w.account.Users["a"] = iam.PrincipalState{Name: "a", Groups: []string{"G"}}
				w.account.Users["b"] = iam.PrincipalState{Name: "b", Policies: []string{"arn:aws:iam::1:policy/AdministratorAccess"}}
				w.account.Roles["r"] = iam.PrincipalState{Name: "r", Policies: []string{"arn:aws-cn:iam::aws:policy/AdministratorAccess"}, Boundary: "x"}
				w.account.Roles["s"] = iam.PrincipalState{Name: "s", Path: "/aws-service-role/x/", InlinePolicies: map[string]string{"all": everything}}
			},
			skip: []Check{Unmanaged},
			want: []string{"administrator iam-group G : policy own", "administrator iam-role r : boundary", "administrator iam-user a : policy own through group G"},
		},

		"a member that nobody claims is unmanaged": {given: func(w *world) { w.ownedGroup() }, want: []string{"unmanaged iam-member Devs/Ann : claimed"}},
		"one claimant that is still there is enough": {given: func(w *world) {
			w.Objects[inShop("Membership", "b")] = Declared{Names: []string{"devs"}, Members: []string{"ANN"}}
			w.ownedGroup(inShop("Membership", "a"), inShop("Membership", "b"))
		}},
		"a claim that the spec has dropped explains nothing": {
			given: func(w *world) { w.ownedGroup(inShop("Group", "devs")) },
			want:  []string{"orphaned iam-member Devs/Ann Group/shop/devs: no longer asks"},
		},
		"one claimant out of sight leaves it open": {
			given: func(w *world) {
				w.Listed["Membership"] = onlyIn("shop")
				w.ownedGroup(inShop("Membership", "a"), Object{Kind: "Membership", Namespace: "zoo", Name: "b"})
			},
			want: []string{"gap Membership: Devs/Ann"},
		},
		"a group and its members outlive a stripped finalizer": {
			given: func(w *world) {
				w.group(record.Owner{Object: inShop("Group", "g"), GroupID: "id"}, inShop("Group", "g"))
			},
			want: []string{"orphaned iam-group Devs Group/shop/g: gone", "orphaned iam-member Devs/Ann Group/shop/g: gone"},
		},
		"another group of the same name is not the owner's": {
			given: func(w *world) { w.group(record.Owner{Object: inShop("Group", "g"), GroupID: "earlier"}) },
			want:  []string{"unmanaged iam-group Devs : 1 member", "unmanaged iam-member Devs/Ann : claimed"},
		},
		"without the records no group is judged": {given: func(w *world) { w.ownedGroup(); w.Records = nil }},
		"a record outlives its Backend": {
			given: func(w *world) { w.group(record.Owner{Object: inShop("Group", "g")}); w.Accounts = nil },
			want:  []string{"orphaned iam-group devs Group/shop/g: IAM was not asked"},
		},
		"but not one that was merely left out": {given: func(w *world) {
			w.group(record.Owner{Object: inShop("Group", "g")})
			w.Accounts, w.AllAccounts = nil, false
		}},

		"a lease is an orphan until it runs out": {
			given: func(w *world) {
				valid := []ledger.Entry{{Expires: now.Add(day)}, {Expires: now}}
				w.Objects[inShop("SecretFanout", "c")] = Declared{}
				w.Records.Issued = []ledger.Record{
					{Namespace: "shop", Name: "a", Entries: valid}, {Namespace: "shop", Name: "b", Entries: valid[1:]},
					{Namespace: "shop", Name: "SecretFanout/c", Entries: valid},
				}
			},
			want: []string{"orphaned lease shop/a SecretDefinition/shop/a: 1 issued credential "},
		},
		"pushed secrets go by their marks": {
			given: func(w *world) {
				w.Objects[inShop("SecretPush", "live")] = Declared{Names: []string{"/kv/data/a"}}
				w.Stores[0].Marks = map[string]string{
					"kv/data/a": "owned:here/shop/live", "kv/data/b": "owned:here/shop/live", "kv/data/c": "retained:here/shop/c",
					"kv/data/d": "owned:there/shop/d", "kv/data/e": "",
				}
			},
			want: []string{
				"orphaned-push pushed-secret kv/data/b SecretPush/shop/live: no longer names", "orphaned-push pushed-secret kv/data/c SecretPush/shop/c: retained",
				"other-cluster pushed-secret kv/data/d cluster/there: there",
			},
		},
		"Secrets are left whole, as a copy or in part": {
			given: func(w *world) {
				w.Objects[inShop("SecretDefinition", "live")] = Declared{}
				w.secret("a", "owner", "SecretDefinition/a:generated")
				w.secret("b", "owner", "SecretFanout/home/b")
				w.secret("c", "key-owners", `{"SecretDefinition/live": ["x"], "SecretDefinition/c": ["y"]}`)
				w.secret("collected", "owner", "User/d").OwnerReferences = []metav1.OwnerReference{{Controller: new(true)}}
				w.secret("unserved", "owner", "User/e").Served = false
				w.secret("foreign", "owner", "Widget/f")
			},
			want: []string{
				"orphaned-secret secret shop/a SecretDefinition/shop/a: gone", "orphaned-secret secret shop/b SecretFanout/home/b: gone",
				"orphaned-secret secret shop/c SecretDefinition/shop/c: key y",
			},
		},
	} {
		t.Run(why, func(t *testing.T) {
			w := newWorld()
			c.given(w)
			report := Judge(w.Inventory, Rules{MaxAge: 90 * day, Skip: c.skip}, now)
			check(t, c.want, report)
		})
	}
}

func check(t *testing.T, want []string, report Report) {
	t.Helper()
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprintf("%s %s %s %s: %s", f.Check, f.Type, f.Name, f.Owner, f.Detail))
	}
	for _, gap := range report.Gaps {
		got = append(got, fmt.Sprintf("gap %s: %s", gap.Subject, gap.Message))
	}
	for i := range min(len(got), len(want)) {
		head, part, _ := strings.Cut(want[i], ": ")
		if detail, same := strings.CutPrefix(got[i], head+": "); same && strings.Contains(detail, part) {
			got[i] = want[i]
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestJudgeMember(t *testing.T) {
	others := []string{"Alice", "alice.smith@example.com", "bob", "al"}
	for why, c := range map[string]struct {
		name     string
		accounts []Person
		want     []string
	}{
		"one account that knows the user is enough": {"ALICE", []Person{{Others: others}, {Name: "Alice"}}, nil},
		"every account's groups count": {
			"alice", []Person{{Name: "Alice"}, {Name: "alice", Groups: []string{"a", "b"}}},
			[]string{"member iam-member a/alice : group a", "member iam-member b/alice : group b"},
		},
		"a slip confirms nothing":   {"alcie", []Person{{Others: others}}, []string{"no-such-user iam-user alcie : which is like Alice"}},
		"nor does a part of a name": {"smith", []Person{{Others: others}}, []string{"no-such-user iam-user smith : like alice.smith@example.com"}},
	} {
		t.Run(why, func(t *testing.T) { check(t, c.want, JudgeMember(c.name, Inventory{People: c.accounts}, Rules{})) })
	}
}

func TestAdministers(t *testing.T) {
	for statement, want := range map[string]bool{
		`"Effect": "Allow", "Action": "*", "Resource": "*"`:                                          true,
		`"Effect": "Allow", "Action": ["s3:*", "IAM:*"], "Resource": ["arn:aws:s3:::b", "*"]`:        true,
		`"Effect": "Allow", "Action": "iam:Put?serPolicy", "Resource": "arn:aws:iam::1:user/*"`:      true,
		`"Effect": "Allow", "NotAction": "s3:*", "Resource": "arn:*"`:                                true,
		`"Effect": "Allow", "Action": "*", "NotResource": "arn:aws:s3:::b"`:                          true,
		`"Effect": "Allow", "Action": 7`:                                                             true,
		`"Effect": "Deny", "Action": "*", "Resource": "*"`:                                           false,
		`"Effect": "Allow", "NotAction": ["iam:*", "organizations:*"], "Resource": "*"`:              false,
		`"Effect": "Allow", "Action": ["iam:Get*", "iam:List*", "s3:*"], "Resource": "*"`:            false,
		`"Effect": "Allow", "Action": "*", "Resource": ["arn:aws:s3:::*", "arn:aws:iam::1:user/a*"]`: false,
	} {
		for _, document := range []string{`{"Statement": {` + statement + `}}`, `{"Statement": [ {` + statement + `}]}`} {
			if got := administers(document); got != want {
				t.Errorf("%s: got %t", document, got)
			}
		}
	}
}
