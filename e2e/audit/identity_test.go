package audit

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestTheDeploymentGivesTheBackendsAndThePodsLoginIsLent(t *testing.T) {
	w := newWorld(t)
	w.everywhere = true
	w.BrokerBackend()
	w.Must(w.Apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: credkeel, namespace: %s, labels: {app.kubernetes.io/name: credkeel}}
spec:
  replicas: 0
  selector: {matchLabels: {app: credkeel}}
  template:
    metadata: {labels: {app: credkeel}}
    spec:
      containers:
      - name: credkeel
        image: credkeel
        args: [run, --watch-namespaces=%s, --aws.region=eu-west-1, "--rabbitmq.url=%s"]
        env:
        - {name: RABBITMQ_USERNAME, valueFrom: {secretKeyRef: {name: broker, key: username}}}
        - {name: RABBITMQ_PASSWORD, valueFrom: {secretKeyRef: {name: broker, key: password}}}
`, w.Home, w.Name, w.BrokerProxy.URL)))
	w.Account.PutGroup(strictiam.Group{Name: "admins", Members: []string{"bob"}})

	w.audit().says(1, "Read flags:rabbitmq: ", "Not read: flags:aws", "--own-identity")
	w.audit("--member", "alice").says(1, "--own-identity")
	if calls := w.Account.Calls(); len(calls) > 0 {
		t.Errorf("without a login, IAM was asked %v", calls)
	}

	// Nothing else shows that the shell's keys are for the account that was meant.
	w.env = []string{"AWS_ACCESS_KEY_ID=" + strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + strictiam.SecretAccessKey}
	w.audit("--own-identity", "--member", "alice").says(0, "account aws:"+w.Account.Account)
	w.audit("--own-identity", "--member", "bob").says(2, "admins/bob")
	w.audit("--own-identity", "--backend", "flags:aws").says(2, "account aws:"+w.Account.Account, "admins/bob")
}

func TestABackendForSecretsNeedsNoRightsInIAM(t *testing.T) {
	w := newWorld(t)
	iamBackend := w.AWSBackend()
	vaults := strictiam.Start(t)
	vaults.AddUsers("erin")
	store := w.Object("Backend", "store", fmt.Sprintf(`{defaultFor: [SecretDefinition], qps: 0, aws: {region: eu-west-1, endpoint: %q, secretRef: {name: aws}}}`, vaults.URL))
	w.Put(store)
	w.audit().says(2, "erin")

	vaults.Deny("GetAccountAuthorizationDetails")
	vaults.Deny("GetUser")
	w.audit().says(0, w.Home+"/store: nothing in IAM")
	w.audit("--member", "erin").says(1, "no account was asked")
	w.Put(iamBackend)
	w.audit("--member", "alice").says(0, w.Home+"/store: nothing in IAM")
	w.audit("--member", "alice", "--skip", "member").says(1, "could not fail")

	w.Put(w.Object("Backend", "store", fmt.Sprintf(`{defaultFor: [SecretDefinition], qps: 0, aws: {region: eu-west-1, endpoint: %q, secretRef: {name: aws}},
		grants: [{namespaces: [shop], iamRoles: {names: [a]}}]}`, vaults.URL)))
	w.audit("--member", "alice").says(1, "Not read: "+w.Home+"/store")
}

func TestAnAccountInMoto(t *testing.T) {
	w := newWorld(t)
	moto, name := w.Stack.AWS, harness.Name("audited")
	api := iam.NewFromConfig(aws.Config{Region: moto.Region, BaseEndpoint: &moto.URL, Credentials: credentials.NewStaticCredentialsProvider(moto.AccessKeyID, moto.SecretAccessKey, "")})
	did := func(_ any, err error) { t.Helper(); w.Must(err) }
	did(api.CreateUser(t.Context(), &iam.CreateUserInput{UserName: &name}))
	did(api.CreateAccessKey(t.Context(), &iam.CreateAccessKeyInput{UserName: &name}))
	did(api.CreateLoginProfile(t.Context(), &iam.CreateLoginProfileInput{UserName: &name, Password: new("by-hand-1A")}))
	did(api.CreateGroup(t.Context(), &iam.CreateGroupInput{GroupName: &name}))
	did(api.AddUserToGroup(t.Context(), &iam.AddUserToGroupInput{GroupName: &name, UserName: &name}))
	policy, err := api.CreatePolicy(t.Context(), &iam.CreatePolicyInput{
		PolicyName: &name, PolicyDocument: new(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "iam:*", "Resource": "*"}]}`),
	})
	w.Must(err)
	did(api.AttachGroupPolicy(t.Context(), &iam.AttachGroupPolicyInput{GroupName: &name, PolicyArn: policy.Policy.Arn}))
	w.AWSBackend()
	w.Put(w.Object("Backend", "aws", fmt.Sprintf(`{qps: 0, aws: {region: %s, endpoint: %q, secretRef: {name: aws}}}`, moto.Region, moto.URL)))

	w.audit("--member", name).says(2, name+"/"+name)
	w.audit("-o", "csv", "--max-age", "1ms").says(2, "iam-member,"+name+"/"+name, "iam-key,"+name+"/", "policy "+name+" through group "+name)
}
