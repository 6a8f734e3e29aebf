package plans_test

import (
	"testing"

	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
)

func TestDropIn(t *testing.T) {
	tell(t, "--drop-in=user,group,secretdefinition", func(s *story) {
		originals.Install(s.Harness)
		s.use(s.BrokerBackend(), s.AWSBackend(), s.VaultBackend())
		const broker = `rabbitmqClusterReference: {connectionSecret: {name: broker}}`
		s.store(`{password: first}`)
		s.secret("import", `{stringData: {username: shop.old, password: first}}`)

		s.note("the originals have synced the objects named old")
		old := harness.Meta(s.Name, "old")
		originals.User(s.Harness, &rabbitmq.User{ObjectMeta: old, Spec: rabbitmq.UserSpec{
			RabbitmqClusterReference: rabbitmq.ClusterReference{ConnectionSecret: &rabbitmq.SecretRef{Name: "broker"}},
			ImportCredentialsSecret:  &rabbitmq.SecretRef{Name: "import"},
		}})
		originals.Group(s.Harness, s.Account, &ack.Group{ObjectMeta: old, Spec: ack.GroupSpec{Name: s.Expand("shop.old"), Path: "/"}}, "dave")
		originals.SecretDefinition(s.Harness, &secretsmanager.SecretDefinition{ObjectMeta: old, Spec: secretsmanager.SecretDefinitionSpec{
			Name: "old", KeysMap: map[string]secretsmanager.DataSource{"password": {Path: s.Expand("secret/data/shop/db"), Key: "password"}},
		}}, map[string]string{"password": "first"})
		s.declare("drop-in User/old", `{`+broker+`, importCredentialsSecret: {name: import}}`)
		s.declare("drop-in Group/old", `{name: shop.old, path: /}`)
		s.declare("drop-in SecretDefinition/old", `{name: old, `+password+`}`)
		s.step("Take over")

		s.declare("drop-in User/new", `{`+broker+`, tags: [monitoring], limits: {connections: 5}}`)
		s.declare("drop-in Group/new", `{name: shop.new, users: [alice], policies: [`+readOnly+`]}`)
		s.declare("drop-in SecretDefinition/new", `{name: new, `+password+`}`)
		s.step("Create")

		s.secret("import", `{stringData: {password: second}}`)
		s.store(`{password: second}`)
		s.group("shop.old", `{members: [dave], policies: [`+readOnly+`]}`)
		s.declare("drop-in User/new", `{`+broker+`}`)
		s.declare("drop-in Group/new", `{name: shop.new, users: [bob]}`)
		s.declare("drop-in SecretDefinition/new", `{name: renamed, `+password+`}`)
		s.annotate("Group/old", "services.k8s.aws/deletion-policy", "retain")
		s.step("Edit")

		s.remove("User/old", "User/new", "Group/old", "Group/new", "SecretDefinition/old", "SecretDefinition/new")
		s.step("Delete")
	})
}
