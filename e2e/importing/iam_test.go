package importing

import (
	"fmt"
	"slices"
	"testing"
	"time"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

const (
	document = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::a+b/100%25 c"}]}`
	readOnly = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	issuer   = "oidc.example/id/A"
	provider = "arn:aws:iam::111122223333:oidc-provider/" + issuer
)

func trusting(namespace, sid string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{%s"Effect":"Allow","Principal":{"Federated":%q},"Action":"sts:AssumeRoleWithWebIdentity",`+
		`"Condition":{"StringEquals":{"%s:aud":"sts.amazonaws.com","%[3]s:sub":"system:serviceaccount:%s:orders"}}}]}`, sid, provider, issuer, namespace)
}

func TestImportAnAccount(t *testing.T) {
	w := newWorld(t)
	account := strictiam.Start(t)
	boundary, inline := account.AddPolicy("boundary"), map[string]string{"Read": document}
	w.Must(w.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: %[1]s}
stringData: {AWS_ACCESS_KEY_ID: %[2]q, AWS_SECRET_ACCESS_KEY: %[3]q}
---
apiVersion: credkeel.io/v1alpha1
kind: Backend
metadata: {name: aws, namespace: %[1]s}
spec:
  defaultFor: [Group]
  qps: 0
  aws: {region: us-east-1, endpoint: %[4]q, secretRef: {name: login}, oidcProviderARN: %[5]q}
  grants:
  - namespaces: ["*"]
    groups: {names: ["{namespace}.*"], join: ["*"], members: [visitor]}
    iamUsers: {names: [half-granted], adopt: true, permissionsBoundary: %[6]q}
`, w.home, strictiam.AccessKeyID, strictiam.SecretAccessKey, account.URL, provider, boundary)))
	w.operator("group")

	account.PutUser(strictiam.Principal{
		Name: "Uploader+CI", Path: "/teams/", Boundary: boundary, Tags: map[string]string{"Team": "no", "Größe": "1"}, Policies: []string{readOnly}, InlinePolicies: inline,
	})
	key := account.AddAccessKey("Uploader+CI")
	account.AddUsers("uploader-ci", "visitor")
	account.PutUser(strictiam.Principal{Name: "alice", LoginProfile: true})
	account.PutUser(strictiam.Principal{Name: "unbounded", InlinePolicies: inline})
	account.AddAccessKey("half-granted")
	account.PutUser(strictiam.Principal{Name: "theirs", Tags: map[string]string{"credkeel:owner": "elsewhere:0123"}})
	account.PutGroup(strictiam.Group{Name: "Readers", Path: "/teams/", Members: []string{"alice", "Uploader+CI"}, Policies: []string{readOnly}, InlinePolicies: inline})
	account.PutGroup(strictiam.Group{Name: "empty"})
	account.PutRole(strictiam.Principal{Name: "orders", TrustPolicy: trusting(w.ns, ""), MaxSessionDuration: 2 * time.Hour, Policies: []string{readOnly}})
	account.PutRole(strictiam.Principal{Name: "labelled", TrustPolicy: trusting(w.ns, `"Sid":"Pods",`)})
	account.PutRole(strictiam.Principal{Name: "neighbour", TrustPolicy: trusting("other", "")})
	account.PutRole(strictiam.Principal{Name: "ec2"})

	visit := &iamv1alpha1.Membership{ObjectMeta: harness.Meta(w.ns, "visit"), Spec: iamv1alpha1.MembershipSpec{User: "visitor", Groups: []string{"readers"}}}
	w.Create(visit)
	w.WaitReady(visit)
	groups := account.Groups()
	account.ResetCalls()

	manifests := w.run("", w.importing("iam"), 2,
		`IAM user "alice": skipped:`, "having a login profile",
		`IAM user "unbounded": skipped:`, "and no permissions boundary",
		`IAM user "half-granted": skipped:`, "having an access key",
		`IAM user "theirs": left alone`,
		`IAM role "labelled": skipped: mode Enforce would set the trust policy`,
		`IAM role "neighbour": skipped:`, "no ServiceAccount of namespace "+w.ns,
		`IAM role "ec2": skipped:`, "ec2.amazonaws.com",
		`member "visitor" is left to Membership `+w.ns+"/visit",
		"Imported 6 objects;", "6 skipped.")
	objects := w.observe(manifests, 6, &iamv1alpha1.GroupList{}, &iamv1alpha1.IAMUserList{}, &iamv1alpha1.IAMRoleList{})
	w.equal("writes before Enforce", 0, len(account.Writes()))

	w.enforce(objects)
	var writes []string
	for _, call := range account.Writes() {
		writes = append(writes, call.Action+" "+call.Params.Get("Tags.member.1.Key")+call.Params.Get("Tags.member.2.Key"))
	}
	slices.Sort(writes)
	w.equal("writes", []string{"TagRole credkeel:owner", "TagUser credkeel:owner", "TagUser credkeel:owner", "TagUser credkeel:owner"}, writes)
	w.equal("the groups", groups, account.Groups())
	w.equal("the access key works", true, account.Accepts(key.ID, key.Secret))

	// The Membership still decides how long its member stays.
	w.Delete(visit)
	w.WaitGone(visit)
	readers, _ := account.Group("Readers")
	w.equal("the visitor is a member", false, slices.Contains(readers.Members, "visitor"))
}
