package iamrole

import (
	"encoding/json"
	"slices"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

const (
	// maxTrustPolicy is IAM's default quota, in characters that are not white space.
	maxTrustPolicy = 2048
	// trustNobody has a statement because IAM takes no trust policy without one.
	trustNobody = `{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Principal":{"AWS":"*"},"Action":"sts:AssumeRole"}]}`
)

type document struct {
	Version   string
	Statement []statement
}

type statement struct {
	Effect    string
	Principal map[string]string
	Action    []string
	// StringEquals knows no wildcards, and the schema keeps ${variables} out of the values.
	Condition struct{ StringEquals map[string][]string }
}

func allow(principalType, principal string, actions []string, conditions map[string][]string) statement {
	s := statement{Effect: "Allow", Principal: map[string]string{principalType: principal}, Action: actions}
	s.Condition.StringEquals = conditions
	return s
}

// trustPolicy returns the policy that trusts exactly these ServiceAccounts, in each way that the Backend names.
func trustPolicy(aws *corev1alpha1.AWS, namespace string, accounts []string) (string, error) {
	// A Backend without a region stands in for one that `credkeel validate` was not given.
	if len(accounts) == 0 || aws.Region == "" {
		return trustNobody, nil
	}
	accounts = slices.Compact(slices.Sorted(slices.Values(accounts)))
	var statements []statement
	if _, issuer, ok := strings.Cut(aws.OIDCProviderARN, ":oidc-provider/"); ok {
		subjects := make([]string, len(accounts))
		for i, account := range accounts {
			subjects[i] = "system:serviceaccount:" + namespace + ":" + account
		}
		statements = append(statements, allow("Federated", aws.OIDCProviderARN, []string{"sts:AssumeRoleWithWebIdentity"},
			map[string][]string{issuer + ":aud": {"sts.amazonaws.com"}, issuer + ":sub": subjects}))
	}
	if aws.PodIdentityClusterARN != "" {
		statements = append(statements, allow("Service", "pods.eks.amazonaws.com", []string{"sts:AssumeRole", "sts:TagSession"}, map[string][]string{
			"aws:RequestTag/eks-cluster-arn":            {aws.PodIdentityClusterARN},
			"aws:RequestTag/kubernetes-namespace":       {namespace},
			"aws:RequestTag/kubernetes-service-account": accounts,
		}))
	}
	if len(statements) == 0 {
		return "", failure.New(corev1alpha1.ReasonInvalidSpec,
			"the Backend has neither aws.oidcProviderARN nor aws.podIdentityClusterARN, so no ServiceAccount can be trusted; have one of them set")
	}
	text, err := json.Marshal(document{Version: "2012-10-17", Statement: statements})
	if len(text) > maxTrustPolicy {
		return "", failure.New(corev1alpha1.ReasonInvalidSpec,
			"trusting %d ServiceAccounts takes %d characters, and IAM allows a trust policy %d; divide them between several IAMRoles", len(accounts), len(text), maxTrustPolicy)
	}
	return string(text), err
}
