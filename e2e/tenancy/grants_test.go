package tenancy

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestTwoTenantsOnOneOperator(t *testing.T) {
	c := start(t)
	vault, broker, aws := c.Proxy(c.Stack.Vault.URL), c.Proxy(c.Stack.RabbitMQ.URL), c.Proxy(c.Stack.AWS.URL)
	for _, backend := range []*corev1alpha1.Backend{
		c.share(c.vault(c.operator.Namespace, "vault", vault.URL), corev1alpha1.KindSecretDefinition),
		c.share(c.rabbitMQ(c.operator.Namespace, "broker", broker.URL), corev1alpha1.KindUser),
		c.share(c.aws(c.operator.Namespace, "aws", aws.URL), corev1alpha1.KindGroup),
	} {
		c.WaitReady(backend)
	}

	for _, tenant := range []string{c.shop, c.bank} {
		member := tenant + ".alice"
		_, err := c.IAM().CreateUser(c.Context(), &iam.CreateUserInput{UserName: &member})
		c.Must(err)
		response, err := c.Broker().PutVhost(tenant, rabbithole.VhostSettings{})
		c.Must(err)
		c.Must(response.Body.Close())
		app := user(tenant, "app")
		app.Spec.Permissions = []brokerv1alpha1.Permission{{VHost: brokerv1alpha1.Name(tenant), Read: ".*"}}

		c.createReady(definition(tenant, "db", c.stored(tenant, "of "+tenant)), app, group(tenant, "team", member))
		c.wantPassword(tenant, "db", "of "+tenant)
		c.wantMembers(tenant+".team", member)
		login, err := c.Secret(tenant, app.Status.Credentials.Name)
		c.Must(err)
		c.Must(c.Login(login["username"], login["password"], tenant))
	}

	vault.Reset()
	broker.Reset()
	aws.Reset()
	refusals := outsideTheGrant(c)
	for object := range refusals {
		c.Create(object)
	}
	for object, part := range refusals {
		c.wantFailure(object, corev1alpha1.ReasonDenied, part)
		c.Reconcile(object)
		c.Delete(object)
		c.WaitGone(object)
	}
	dotted := definition(c.shop, "refused-dots", "secret/data/"+c.shop+"/../"+c.bank+"/db")
	if err := c.Client.Create(c.Context(), dotted); !apierrors.IsInvalid(err) {
		t.Errorf("a path with a dot segment: got %v, want the schema to refuse it", err)
	}

	for _, proxy := range []*harness.Proxy{vault, broker, aws} {
		for _, request := range proxy.Requests() {
			sent := request.Path + string(request.Body)
			if harness.Writes(request) || strings.Contains(sent, "refused") || strings.Contains(sent, c.bank) {
				t.Errorf("a denied object caused %s %s", request, request.Body)
			}
		}
	}
	c.wantMembers(c.bank+".team", c.bank+".alice")
	var secrets corev1.SecretList
	c.Must(c.Client.List(c.Context(), &secrets, client.InNamespace(c.shop)))
	for _, secret := range secrets.Items {
		if strings.HasPrefix(secret.Name, "refused") {
			t.Errorf("a denied object got Secret %s", secret.Name)
		}
	}
}

// outsideTheGrant returns objects in shop that reach too far, and what each one's status must name.
func outsideTheGrant(c *cluster) map[client.Object]string {
	aUser := func(name string, spec brokerv1alpha1.UserSpec) client.Object {
		return &brokerv1alpha1.User{ObjectMeta: harness.Meta(c.shop, "refused-"+name), Spec: spec}
	}
	aGroup := func(name string, edit func(*iamv1alpha1.GroupSpec)) client.Object {
		g := group(c.shop, "refused-"+name)
		edit(&g.Spec)
		return g
	}
	// The operator has just read this path for bank, so a cached answer is at hand.
	theirs := "secret/data/" + c.bank + "/db"
	imported := c.secret(c.shop, "mine", map[string]string{"username": c.bank + ".app", "password": "chosen"})
	joining := &iamv1alpha1.Membership{
		ObjectMeta: harness.Meta(c.shop, "refused-join"),
		Spec:       iamv1alpha1.MembershipSpec{User: c.shop + ".alice", Groups: []string{c.bank + ".team"}},
	}
	return map[client.Object]string{
		definition(c.shop, "refused-path", theirs):                   `path "` + theirs + `" is outside what Backend ` + c.operator.Namespace + "/vault grants to namespace " + c.shop + `; granted for path: "secret/data/` + c.shop + `/**"`,
		definition(c.shop, "refused-auth", "auth/token/lookup-self"): "auth/",

		aUser("name", brokerv1alpha1.UserSpec{Username: c.bank + ".app"}):                                                                `username "` + c.bank,
		aUser("import", brokerv1alpha1.UserSpec{ImportCredentialsSecret: imported}):                                                      `username "` + c.bank,
		aUser("tag", brokerv1alpha1.UserSpec{Tags: []string{"administrator"}}):                                                           `tag "administrator"`,
		aUser("vhost", brokerv1alpha1.UserSpec{Permissions: []brokerv1alpha1.Permission{{VHost: "/"}}}):                                  `vhost "/"`,
		aUser("topic", brokerv1alpha1.UserSpec{TopicPermissions: []brokerv1alpha1.TopicPermission{{VHost: "/", Exchange: "amq.topic"}}}): `vhost "/"`,
		aUser("adopt", brokerv1alpha1.UserSpec{Adopt: true}):                                                                             "adoption",

		joining: `group "` + c.bank,
		aGroup("name", func(s *iamv1alpha1.GroupSpec) { s.Name = strings.ToUpper(c.bank) + ".team" }):                        "group ",
		aGroup("member", func(s *iamv1alpha1.GroupSpec) { s.Users = []string{c.bank + ".alice"} }):                           `member "` + c.bank,
		aGroup("path", func(s *iamv1alpha1.GroupSpec) { s.Path = "/admins/" }):                                               `path "/admins/"`,
		aGroup("policy", func(s *iamv1alpha1.GroupSpec) { s.Policies = []string{"arn:aws:iam::aws:policy/ReadOnlyAccess"} }): "ReadOnlyAccess",
		aGroup("inline", func(s *iamv1alpha1.GroupSpec) {
			s.InlinePolicies = map[string]iamv1alpha1.PolicyDocument{"all": `{"Statement": []}`}
		}): "inline policies",
	}
}

func TestAGrantAppliesToANameEditedIntoTheSecret(t *testing.T) {
	c := start(t)
	c.share(c.rabbitMQ(c.operator.Namespace, "broker", c.Stack.RabbitMQ.URL), corev1alpha1.KindUser)
	app := user(c.shop, "app")
	c.createReady(app)

	c.setKey(c.shop, app.Status.Credentials.Name, "username", c.bank+".app")
	c.wantFailure(app, corev1alpha1.ReasonDenied, `username "`+c.bank)
	c.wantBrokerUser(c.bank+".app", false)
	c.wantBrokerUser(c.shop+".app", true)

	c.Delete(app)
	c.WaitGone(app)
	c.wantBrokerUser(c.shop+".app", false)
}

func TestWithdrawingAGrantStopsSyncingAndDeletesNothing(t *testing.T) {
	c := start(t)
	backends := []*corev1alpha1.Backend{
		c.share(c.vault(c.operator.Namespace, "vault", c.Stack.Vault.URL), corev1alpha1.KindSecretDefinition),
		c.share(c.rabbitMQ(c.operator.Namespace, "broker", c.Stack.RabbitMQ.URL), corev1alpha1.KindUser),
		c.share(c.aws(c.operator.Namespace, "aws", c.Stack.AWS.URL), corev1alpha1.KindGroup),
	}
	grantTo := func(namespace string) {
		for _, backend := range backends {
			c.Update(backend, func() { backend.Spec.Grants[0].Namespaces = patterns{namespace} })
		}
	}
	db, app, team := definition(c.shop, "db", c.stored(c.shop, "first")), user(c.shop, "app"), group(c.shop, "team")
	c.createReady(db, app, team)

	grantTo(c.bank)
	for _, object := range []client.Object{db, app, team} {
		c.wantFailure(object, corev1alpha1.ReasonDenied, "to namespace "+c.shop)
	}
	c.stored(c.shop, "second")
	c.Reconcile(db)
	c.wantPassword(c.shop, "db", "first")
	c.wantBrokerUser(c.shop+".app", true)
	c.wantMembers(team.Spec.Name)

	// A deletion still cleans up.
	for _, object := range []client.Object{app, team} {
		c.Delete(object)
		c.WaitGone(object)
	}
	c.wantBrokerUser(c.shop+".app", false)
	if _, err := c.IAM().GetGroup(c.Context(), &iam.GetGroupInput{GroupName: &team.Spec.Name}); err == nil {
		t.Error("the group outlived its object")
	}

	grantTo(c.shop)
	c.WaitReady(db)
}
