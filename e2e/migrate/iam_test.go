package migrate_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/originals"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// principal leaves one of ACK's Users or Roles. Its state has no tag that says who owns it.
func (f *fixture) principal(seed strictiam.Principal) relic {
	old := originals.Principal(f.Harness, f.iam, f.ns, seed)
	read, successor := f.iam.User, client.Object(&iamv1alpha1.IAMUser{ObjectMeta: harness.Meta(f.ns, seed.Name)})
	if seed.TrustPolicy != "" {
		read, successor = f.iam.Role, &iamv1alpha1.IAMRole{ObjectMeta: harness.Meta(f.ns, seed.Name)}
	}
	return newRelic(successor, func() any {
		held, _ := read(seed.Name)
		maps.DeleteFunc(held.Tags, func(key, _ string) bool { return strings.ContainsAny(key, ":/") })
		return held
	}, old)
}

func TestHandOverOfUsersAndRoles(t *testing.T) {
	f := newFixture(t)
	own := f.Namespace()
	f.sharedBackends(own)
	const issuer = "issuer.example/id/A"
	provider, cluster := "arn:aws:iam::"+f.iam.Account+":oidc-provider/"+issuer, "arn:aws:eks:eu-west-1:"+f.iam.Account+":cluster/a"
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(own, "aws")}
	f.Update(backend, func() { backend.Spec.AWS.OIDCProviderARN = provider })
	irsa := fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": {"Federated": %q}, "Action": "sts:AssumeRoleWithWebIdentity",
		"Condition": {"StringEquals": {"%[2]s:aud": "sts.amazonaws.com", "%[2]s:sub": ["system:serviceaccount:%[3]s:web", "system:serviceaccount:%[3]s:api"]}}}]}`,
		provider, issuer, f.ns)
	pods := fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": {"Service": "pods.eks.amazonaws.com"},
		"Action": ["sts:AssumeRole", "sts:TagSession"], "Condition": {"StringEquals": {"aws:RequestTag/eks-cluster-arn": %q,
		"aws:RequestTag/kubernetes-namespace": %q, "aws:RequestTag/kubernetes-service-account": "web"}}}]}`, cluster, f.ns)

	policies := []string{f.iam.AddPolicy("read")}
	moving := []relic{
		f.principal(strictiam.Principal{
			Name: "uploader", Path: "/shop/", Boundary: f.iam.AddPolicy("tenant"), Policies: policies, Tags: map[string]string{"team": "shop", "empty": ""},
			InlinePolicies: map[string]string{"list": `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:ListBucket","Resource":"*"}]}`},
		}),
		f.principal(strictiam.Principal{Name: "orders", TrustPolicy: irsa, Policies: policies, MaxSessionDuration: 2 * time.Hour}),
	}
	respelled := f.principal(strictiam.Principal{Name: "named", TrustPolicy: strings.Replace(irsa, `"Effect"`, `"Sid": "EKS", "Effect"`, 1)})
	byPodIdentity := f.principal(strictiam.Principal{Name: "pods", TrustPolicy: pods})
	keyed := f.principal(strictiam.Principal{Name: "keyed"})
	key := f.iam.AddAccessKey("keyed")
	keyed.before = keyed.state()
	staying := []relic{
		f.principal(strictiam.Principal{Name: "elsewhere", TrustPolicy: strings.ReplaceAll(irsa, issuer, "issuer.example/id/B")}),
		f.principal(strictiam.Principal{Name: "wide", TrustPolicy: strings.Replace(irsa, f.ns+":web", "kube-system:web", 1)}),
	}
	f.Operator(harness.Watch(f.ns), harness.InNamespace(own))
	args := func(more ...string) []string {
		return append(more, "--kinds", "iamusers,IAMRole", "--operator-namespace", own)
	}

	t.Log("they move only by name, and only with a grant")
	f.migrate(0, apply(), "0 handed over, 0 left")
	before, after := t.TempDir(), t.TempDir()
	f.migrate(2, apply(args("-o", before)...), "0 handed over, 7 left", "Denied", `any value for tag "empty"`, "no ServiceAccount of namespace "+f.ns)

	t.Log("the grants that were written are enough for what ACK has made")
	_, err := f.Kubectl("apply", "-f", filepath.Join(before, own))
	f.Must(err)
	f.WaitReady(backend)
	f.migrate(2, apply(args()...), "2 handed over, 5 left", "having an access key", "set the trust policy; put that right", "no flag changes whom a role trusts")
	for _, r := range moving {
		f.wantHandedOver(r)
	}
	for _, call := range f.iam.Writes() {
		if !strings.HasPrefix(call.Action, "Tag") && !strings.HasPrefix(call.Action, "Untag") {
			t.Errorf("the hand-over sent %s", call.Action)
		}
	}
	if user, _ := f.iam.User("uploader"); len(user.Tags) != 3 || user.Tags["credkeel:owner"] == "" {
		t.Errorf("the user has the tags %v", user.Tags)
	}

	t.Log("--allow-changes respells a trust policy, and moves no role to another cluster or way in")
	f.migrate(2, apply(args("--allow-changes", "-o", after)...), "1 handed over, 4 left")
	f.WaitReady(respelled.successor)
	for _, r := range append(staying, byPodIdentity, keyed) {
		f.wantUntouched(r)
	}
	for _, name := range []string{f.ns + "/iamuser-uploader.yaml", f.ns + "/iamrole-orders.yaml", own + "/backend-aws.yaml"} {
		f.equal(name, f.tree(before)[name], f.tree(after)[name])
	}

	t.Log("Pod Identity's role moves on its own Backend, and a user keeps its key")
	f.Update(backend, func() {
		backend.Spec.AWS.OIDCProviderARN, backend.Spec.AWS.PodIdentityClusterARN = "", cluster
		for _, grant := range backend.Spec.Grants {
			if grant.IAMUsers != nil {
				grant.IAMUsers.AccessKeys = true
			}
		}
	})
	f.WaitReady(backend)
	f.migrate(2, apply(args()...), "2 handed over, 2 left")
	f.wantHandedOver(byPodIdentity)
	f.wantHandedOver(keyed)
	if !f.iam.Accepts(key.ID, key.Secret) {
		t.Error("the user's key has stopped working")
	}
}
