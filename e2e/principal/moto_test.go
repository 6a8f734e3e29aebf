package principal

import (
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestALifetimeOnMoto(t *testing.T) {
	w := newWorld(t)
	moto, ctx, proxy := w.IAM(), w.Context(), w.Proxy(w.Stack.AWS.URL)
	boundary, err := moto.CreatePolicy(ctx, &iam.CreatePolicyInput{PolicyName: aws.String(harness.Name("boundary")), PolicyDocument: aws.String(document)})
	w.Must(err)
	w.boundary = *boundary.Policy.Arn
	w.start(proxy.URL)

	r, roleName := w.readyRole(`{serviceAccounts: [a], maxSessionDuration: 2h, tags: {team: x}, inlinePolicies: {own: $DOCUMENT}}`)
	role, err := moto.GetRole(ctx, &iam.GetRoleInput{RoleName: &roleName})
	w.Must(err)
	w.equal("role", []any{r.Status.ARN, w.boundary, int32(7200)}, []any{*role.Role.Arn, *role.Role.PermissionsBoundary.PermissionsBoundaryArn, *role.Role.MaxSessionDuration})
	proxy.Reset()
	w.Reconcile(r)
	w.equal("writes of an idle check", 0, proxy.Count(harness.Writes))

	// Moto keeps no boundary on a user.
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(w.home, "aws")}
	w.Update(backend, func() { backend.Spec.Grants[0].IAMUsers.PermissionsBoundary = "" })
	w.WaitReady(backend)
	u, name := w.readyUser(`{tags: {team: x}, accessKey: {}, rotation: {overlap: 0s}}`)
	first := w.published(u).ID
	w.annotate(u, rotateAt, "1")
	w.Eventually(func() error {
		listed, err := moto.ListAccessKeys(ctx, &iam.ListAccessKeysInput{UserName: &name})
		if w.Must(err); len(listed.AccessKeyMetadata) != 1 || *listed.AccessKeyMetadata[0].AccessKeyId == first {
			return errors.New("the first key is still there")
		}
		return differ("key", w.published(u).ID, *listed.AccessKeyMetadata[0].AccessKeyId)
	})

	w.remove(u)
	w.remove(r)
	_, userErr := moto.GetUser(ctx, &iam.GetUserInput{UserName: &name})
	_, roleErr := moto.GetRole(ctx, &iam.GetRoleInput{RoleName: &roleName})
	w.equal("gone", []bool{true, true}, []bool{errors.As(userErr, new(*types.NoSuchEntityException)), errors.As(roleErr, new(*types.NoSuchEntityException))})
}
