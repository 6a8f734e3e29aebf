package cli

import (
	"testing"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestAGroupCountsOnTheIAMUserBesideIt(t *testing.T) {
	t.Parallel()
	h, account := harness.New(t), strictiam.Start(t)
	ns := h.Namespace()
	operator := h.Operator(harness.Controllers("group"), harness.Watch(ns))
	s := newShell(t, h, "$OWN", operator.Namespace, "$NS", ns, "$BOUNDARY", account.AddPolicy("boundary"))
	backend := object("Backend", "aws, namespace: $OWN", "{defaultFor: [Group], aws: {region: us-east-1, endpoint: '"+account.URL+"', secretRef: {name: login},"+
		" podIdentityClusterARN: 'arn:aws:eks:us-east-1:111122223333:cluster/prod'}, grants: [{namespaces: [$NS], groups: {names: ['*'], members: ['*']},"+
		" iamUsers: {names: ['$NS.*'], accessKeys: true, permissionsBoundary: '$BOUNDARY'}, iamRoles: {names: ['$NS.*']}}]}")
	s.apply(secret("login, namespace: $OWN", "{AWS_ACCESS_KEY_ID: "+strictiam.AccessKeyID+", AWS_SECRET_ACCESS_KEY: "+strictiam.SecretAccessKey+"}") + backend)
	group := object("Group", "staff, namespace: $NS", "{users: [$NS.App]}")
	user := object("IAMUser", "app, namespace: $NS", "{accessKey: {}, restart: [{kind: Deployment, name: app}]}")
	role := object("IAMRole", "app, namespace: $NS", "{serviceAccounts: [orders]}")

	const plan = "plan --operator-namespace $OWN --watch-namespaces $NS -f -"
	s.pipe(group, plan).want(1, "$NS.App")
	s.pipe(group+user+role, plan).want(2, `add member "$NS.App"`, `create IAM user "$NS.app" with the permissions boundary "$BOUNDARY"`,
		`issue an access key into Secret "app-access-key"`, `create IAM role "$NS.app"`, "0 errors")
	if writes := account.Writes(); len(writes) > 0 {
		t.Errorf("plan wrote: %v", writes)
	}

	const validate = "validate --operator-namespace $OWN -f -"
	s.pipe(role+user, validate).want(0, "0 errors")
	s.pipe(backend+object("IAMUser", "app, namespace: $NS", "{tags: {admin: 'yes'}}"), validate).want(1, `tag "admin=yes" is outside`)
	s.pipe(backend+user+object("IAMUser", "second, namespace: $NS", "{name: $NS.APP}"), validate).want(1, `IAM user "$NS.app" is also claimed`)

	s.apply(user + role)
	made := &iamv1alpha1.IAMUser{ObjectMeta: harness.Meta(ns, "app")}
	h.WaitReady(made)
	h.WaitReady(&iamv1alpha1.IAMRole{ObjectMeta: harness.Meta(ns, "app")})
	s.pipe(user+role, plan).want(0, "2 unchanged")
	s.run("status -n $NS --access").want(0, "boundary $BOUNDARY", "access-key "+made.Status.AccessKey.ID+" in Secret app-access-key", "trusts ServiceAccount $NS/orders")
	s.run("doctor -n $OWN --service-account unbound --controllers group --watch-namespaces $NS").want(1, "failed rbac $NS (restarts)", "deployments.apps app")
}
