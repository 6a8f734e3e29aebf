package iamrole

import (
	"fmt"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/policy"
)

func TestTrustPolicy(t *testing.T) {
	const (
		provider = "arn:aws:iam::111122223333:oidc-provider/oidc.example/id/A"
		cluster  = "arn:aws:eks:eu-west-1:111122223333:cluster/prod"
		irsa     = `{"Effect": "Allow", "Principal": {"Federated": "` + provider + `"}, "Action": "sts:AssumeRoleWithWebIdentity", "Condition": {"StringEquals": {
			"oidc.example/id/A:aud": "sts.amazonaws.com", "oidc.example/id/A:sub": ["system:serviceaccount:shop:a", "system:serviceaccount:shop:b"]}}}`
		podIdentity = `{"Effect": "Allow", "Principal": {"Service": "pods.eks.amazonaws.com"}, "Action": ["sts:AssumeRole", "sts:TagSession"], "Condition": {"StringEquals": {
			"aws:RequestTag/eks-cluster-arn": "` + cluster + `", "aws:RequestTag/kubernetes-namespace": "shop", "aws:RequestTag/kubernetes-service-account": ["a", "b"]}}}`
	)
	var many []string
	for i := range 64 {
		many = append(many, fmt.Sprint("account-", i))
	}
	two := []string{"b", "a", "b"}
	for name, tc := range map[string]struct {
		provider, cluster   string
		accounts            []string
		statements, refusal string
	}{
		"IRSA":          {provider: provider, accounts: two, statements: irsa},
		"Pod Identity":  {cluster: cluster, accounts: two, statements: podIdentity},
		"both":          {provider: provider, cluster: cluster, accounts: two, statements: irsa + "," + podIdentity},
		"nobody":        {provider: provider, statements: `{"Effect": "Deny", "Principal": {"AWS": "*"}, "Action": "sts:AssumeRole"}`},
		"no way to":     {accounts: two, refusal: "neither"},
		"past the size": {provider: provider, accounts: many, refusal: "IAM allows a trust policy 2048"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := trustPolicy(&corev1alpha1.AWS{Region: "eu-west-1", OIDCProviderARN: tc.provider, PodIdentityClusterARN: tc.cluster}, "shop", tc.accounts)
			if tc.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), tc.refusal) {
					t.Errorf("error = %v, want %q", err, tc.refusal)
				}
			} else if want := `{"Version": "2012-10-17", "Statement": [` + tc.statements + `]}`; err != nil || !policy.Equal(got, want) {
				t.Errorf("got %s (%v), want %s", got, err, want)
			}
		})
	}
}
