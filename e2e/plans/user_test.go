package plans_test

import "testing"

const (
	users    = "--controllers=user"
	reader   = `permissions: [{vhost: shop, read: ".*"}]`
	rotateAt = "credkeel.io/rotate-at"
	revokeAt = "credkeel.io/revoke-at"
)

func TestUserEdits(t *testing.T) {
	tell(t, users, func(s *story) {
		s.use(s.BrokerBackend())
		s.declare("User/bare", `{}`)
		s.declare("User/full", `{tags: [monitoring], limits: {connections: 5, channels: 9}, secret: {labels: {team: a}, annotations: {note: a}},
			permissions: [{vhost: shop, configure: "^a", write: "^a", read: "^a"}, {vhost: shop-2, read: "^a"}],
			topicPermissions: [{vhost: shop, exchange: events, write: "^a", read: "^a"}]}`)
		s.declare("User/unmanaged", `{`+reader+`, limits: {channels: 1}, topicPermissions: [{vhost: shop, exchange: events, read: "^a"}]}`)
		s.step("Create")
		s.step("Nothing has changed")

		s.declare("User/bare", `{tags: [management], limits: {connections: 0}, `+reader+`}`)
		s.declare("User/full", `{tags: [monitoring], limits: {connections: 6}, secret: {labels: {team: b, tier: a}},
			permissions: [{vhost: shop, configure: ".*", write: ".*", read: ".*"}, {vhost: shop-2, read: "^a"}], topicPermissions: []}`)
		s.step("Access widens")

		s.declare("User/bare", `{`+reader+`, limits: {connections: 0}, topicPermissions: [{vhost: shop, exchange: events, read: "^a"}]}`)
		s.declare("User/full", `{tags: [monitoring], limits: {}, permissions: [{vhost: shop, read: "^b"}], topicPermissions: []}`)
		s.broker(`PUT permissions/shop-2/shop.unmanaged {"configure": "", "write": "", "read": ".*"}`)
		s.declare("User/unmanaged", `{}`)
		s.step("Access shrinks, and lists are dropped")

		s.declare("User/bare", `{permissions: [{vhost: shop, read: "^a"}], topicPermissions: []}`)
		s.declare("User/full", `{tags: [monitoring], permissions: [{vhost: shop, read: "^b"}], secret: {name: moved}}`)
		s.declare("User/unmanaged", `{secret: {vhost: shop-2}}`)
		s.step("A restriction goes with a loss of rights, and Secrets change")

		s.declare("User/bare", `{username: shop.renamed, permissions: [{vhost: shop, read: "^a"}]}`)
		s.secret("moved", `{stringData: {username: shop.chosen}}`)
		s.declare("User/unmanaged", `{username: shop.other, secret: {vhost: shop-2}}`)
		s.step("Rename")

		s.declare("User/bare", `{username: shop.renamed, permissions: [{vhost: shop-missing, read: ".*"}]}`)
		s.declare("User/full", `{tags: [administrator]}`)
		s.declare("User/unmanaged", `{username: shop.chosen}`)
		s.step("Refusals")

		s.remove("User/bare", "User/full", "User/unmanaged")
		s.step("Delete")
	})
}

func TestUserDrift(t *testing.T) {
	tell(t, users, func(s *story) {
		s.use(s.BrokerBackend())
		const spec = reader + `, tags: [monitoring], limits: {connections: 5}, topicPermissions: [{vhost: shop, exchange: events, read: "^a"}]`
		for _, name := range []string{"access", "gone", "secret", "password"} {
			s.declare("User/"+name, `{`+spec+`}`)
		}
		s.declare("User/observed", `{mode: Observe, `+spec+`}`)
		s.declare("User/suspended", `{mode: Suspend}`)
		s.step("Create")

		s.remove("User/observed", "User/suspended")
		s.step("Delete what was never enforced")

		s.broker(`PUT permissions/shop/shop.access {"configure": ".*", "write": ".*", "read": ".*"}`)
		s.broker(`PUT permissions/shop-2/shop.access {"configure": "", "write": "", "read": ".*"}`)
		s.broker(`PUT topic-permissions/shop-2/shop.access {"exchange": "events", "write": "", "read": ".*"}`)
		s.broker(`PUT user-limits/shop.access/max-channels {"value": 1}`)
		s.broker(`DELETE users/shop.gone`)
		s.deleteSecret("secret-user-credentials")
		s.secret("password-user-credentials", `{stringData: {password: chosen}}`)
		s.step("Things are added, deleted and changed by hand")

		s.broker(`DELETE permissions/shop/shop.access`)
		s.broker(`DELETE topic-permissions/shop/shop.access`)
		s.broker(`DELETE user-limits/shop.access/max-connections`)
		s.broker(`PUT users/shop.gone {"password": "by-hand", "tags": "monitoring"}`)
		s.secret("secret-user-credentials", `{data: {uri: null}, stringData: {host: elsewhere, own: kept}}`)
		s.secret("password-user-credentials", `{immutable: true, stringData: {password: again}}`)
		s.step("Access, the ownership tag and keys are taken away by hand")

		s.declare("User/gone", `{adopt: true, `+spec+`}`)
		s.declare("User/access", `{mode: Observe, permissions: []}`)
		s.declare("User/secret", `{deletionPolicy: Retain, `+spec+`}`)
		s.step("Adopt again, observe and retain")

		s.remove("User/access", "User/gone", "User/secret", "User/password")
		s.step("Delete")
	})
}

func TestUserAdoption(t *testing.T) {
	tell(t, users, func(s *story) {
		s.use(s.BrokerBackend())
		s.broker(`PUT users/shop.adopted {"password": "by-hand", "tags": "management"}`)
		s.broker(`PUT permissions/shop-2/shop.adopted {"configure": "", "write": "", "read": ".*"}`)
		s.broker(`PUT users/shop.same {"password": "by-hand", "tags": ""}`)
		s.broker(`PUT users/shop.doomed {"password": "by-hand", "tags": ""}`)
		s.secret("same", `{stringData: {password: by-hand}}`)
		s.secret("doomed-user-credentials", `{stringData: {username: shop.doomed, password: by-hand}}`)
		s.declare("User/adopted", `{`+reader+`}`)
		s.declare("User/same", `{adopt: true, mode: Observe, importCredentialsSecret: {name: same}}`)
		s.declare("User/doomed", `{adopt: true, deletionPolicy: Delete}`)
		s.step("What exists is not touched")

		s.declare("User/adopted", `{adopt: true, `+reader+`}`)
		s.declare("User/same", `{adopt: true, importCredentialsSecret: {name: same}}`)
		s.secret("doomed-user-credentials", `{metadata: {annotations: {credkeel.io/adopt: "true"}}}`)
		s.step("Adopt")

		s.remove("User/adopted", "User/same", "User/doomed")
		s.step("Delete: what was adopted is retained by default")

		s.declare("User/adopted", `{adopt: true, `+reader+`}`)
		s.step("Resume with what was retained")

		s.note("the operator becomes the cluster there, and takes over from here")
		s.flags = append(s.flags, "--cluster-name=there", "--take-over-from=here")
		s.step("Take over from another cluster")
	})
}

func TestUserImports(t *testing.T) {
	tell(t, users, func(s *story) {
		s.use(s.BrokerBackend())
		s.secret("password", `{stringData: {username: shop.mine, password: first}}`)
		s.secret("copied", `{stringData: {password: first}}`)
		s.secret("name", `{stringData: {username: shop.named}}`)
		s.secret("none", `{stringData: {passwordHash: ""}}`)
		s.declare("User/password", `{importCredentialsSecret: {name: password}}`)
		s.declare("User/copied", `{importCredentialsSecret: {name: copied}, secret: {}}`)
		s.declare("User/name", `{importCredentialsSecret: {name: name}}`)
		s.declare("User/none", `{importCredentialsSecret: {name: none}}`)
		s.declare("User/late", `{importCredentialsSecret: {name: late}}`)
		s.step("Create")

		s.secret("password", `{stringData: {password: second}}`)
		s.declare("User/password", `{importCredentialsSecret: {name: password}, tags: [monitoring]}`)
		s.secret("copied", `{stringData: {password: second}}`)
		s.secret("name", `{stringData: {username: shop.renamed}}`)
		s.secret("late", `{stringData: {password: first}}`)
		s.step("The imported Secrets change")

		for _, name := range []string{"password", "copied", "name", "none"} {
			s.annotate("User/"+name, revokeAt, "1")
		}
		s.step("Revoke: an imported password is locked out")

		s.secret("password", `{stringData: {password: third}}`)
		s.secret("copied", `{stringData: {password: third}}`)
		s.declare("User/late", `{}`)
		s.step("New passwords lift the lock, and an import is dropped")

		s.secret("password", `{stringData: {password: second}}`)
		s.declare("User/copied", `{importCredentialsSecret: {name: copied}}`)
		s.step("The revoked password returns, and a copy is dropped")

		s.remove("User/password", "User/copied", "User/name", "User/none", "User/late")
		s.step("Delete")
	})
}

func TestUserRotation(t *testing.T) {
	tell(t, users, func(s *story) {
		s.use(s.BrokerBackend())
		const rotating = `rotation: {interval: 720h, overlap: 24h}, `
		s.declare("User/asked", `{`+reader+`}`)
		s.declare("User/due", `{`+rotating+reader+`}`)
		s.declare("User/kept", `{deletionPolicy: Retain, `+reader+`}`)
		s.step("Create")

		s.annotate("User/asked", rotateAt, "1")
		s.annotate("User/kept", rotateAt, "1")
		s.backdate("due-user-credentials", "credkeel.io/password-since")
		s.step("Rotate")

		s.declare("User/asked", `{tags: [monitoring], permissions: [{vhost: shop-2, read: ".*"}]}`)
		s.broker(`DELETE users/shop.due`)
		s.annotate("User/kept", rotateAt, "2")
		s.step("During the overlap, edits and repairs reach both users, and a rotation waits")

		for _, name := range []string{"asked", "due", "kept"} {
			s.backdate(name+"-user-credentials", "credkeel.io/rotated-at", "credkeel.io/overlap-ends")
		}
		s.step("The overlap ends")

		s.annotate("User/asked", rotateAt, "2")
		s.annotate("User/due", rotateAt, "1")
		s.step("Rotate back")

		s.declare("User/due", `{username: shop.renamed, `+rotating+reader+`}`)
		s.step("Rename during the overlap")

		s.remove("User/asked", "User/due", "User/kept")
		s.step("Delete during the overlap")
	})
}

func TestUserRevocation(t *testing.T) {
	tell(t, users, func(s *story) {
		s.use(s.BrokerBackend())
		for _, name := range []string{"plain", "rotated", "denied", "observed"} {
			s.declare("User/"+name, `{`+reader+`}`)
		}
		s.step("Create")

		restore := s.save("plain-user-credentials")
		s.annotate("User/rotated", rotateAt, "1")
		s.declare("User/denied", `{tags: [administrator], `+reader+`}`)
		s.declare("User/observed", `{mode: Observe, `+reader+`}`)
		s.step("One rotates, one is denied and one observes")

		for _, name := range []string{"plain", "rotated", "denied", "observed"} {
			s.annotate("User/"+name, revokeAt, "1")
		}
		s.step("Revoke")

		restore()
		s.step("The revoked password is restored")

		s.declare("User/denied", `{`+reader+`}`)
		s.declare("User/observed", `{`+reader+`}`)
		s.declare("User/plain", `{permissions: []}`)
		s.annotate("User/plain", revokeAt, "2")
		s.step("What held the revocations up is cleared, and one comes with an edit")
	})
}
