package convert

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	irsaStatement = `{"Effect":"Allow","Principal":{"Federated":"arn:aws:iam::111122223333:oidc-provider/i"},"Action":"sts:AssumeRoleWithWebIdentity",` +
		`"Condition":{"StringEquals":{"i:aud":"sts.amazonaws.com","i:sub":"system:serviceaccount:shop:web"}}}`
	podStatement = `{"Effect":"Allow","Principal":{"Service":["pods.eks.amazonaws.com"]},"Action":["sts:TagSession","sts:AssumeRole"],"Condition":{"StringEquals":{` +
		`"aws:RequestTag/eks-cluster-arn":"c","aws:RequestTag/kubernetes-namespace":"shop","aws:RequestTag/kubernetes-service-account":["web"]}}}`
)

func trustOf(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

func TestReadTrust(t *testing.T) {
	irsa := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(irsaStatement) }
	pod := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(podStatement) }
	for name, c := range map[string]struct{ document, want string }{
		"IRSA":                   {trustOf(irsa()), `oidc-provider/i" and no aws.podIdentityClusterARN [web] false`},
		"Pod Identity":           {trustOf(pod()), `no aws.oidcProviderARN and aws.podIdentityClusterARN "c" [web] false`},
		"both":                   {trustOf(pod(), irsa()), `/i" and aws.podIdentityClusterARN "c" [web] false`},
		"no list of statements":  {`{"Version":"2012-10-17","Statement":` + irsa() + `}`, "[web] false"},
		"a statement for each":   {trustOf(irsa(), irsa(":web", ":api")), "[api web] true"},
		"a Sid":                  {trustOf(irsa(`"Effect"`, `"Sid":"","Effect"`)), "[web] true"},
		"StringLike for a name":  {trustOf(irsa("StringEquals", "StringLike")), "[web] true"},
		"a wildcard":             {trustOf(irsa("StringEquals", "StringLike", ":web", ":*")), "has the pattern"},
		"a variable":             {trustOf(irsa(":web", ":${aws:username}")), "has the pattern"},
		"another namespace":      {trustOf(irsa(":shop:", ":shop2:")), "no ServiceAccount of namespace shop"},
		"any audience":           {trustOf(irsa(`"i:aud":"sts.amazonaws.com",`, "")), `no condition on "i:aud"`},
		"another audience":       {trustOf(irsa(`"sts.amazonaws.com"`, `["sts.amazonaws.com","x"]`)), "and not just"},
		"any subject":            {trustOf(irsa("i:sub", "j:sub")), `no condition on "i:sub"`},
		"one more condition":     {trustOf(irsa(`"i:aud"`, `"aws:SourceVpc":"v","i:aud"`)), `condition on "aws:SourceVpc"`},
		"another operator":       {trustOf(irsa("StringEquals", "StringNotEquals")), `operator "StringNotEquals"`},
		"two operators on a key": {trustOf(irsa(`"Condition":{`, `"Condition":{"StringLike":{"i:sub":"x"},`)), "two conditions"},
		"a repeated element":     {trustOf(irsa(`"Effect"`, `"Effect":"Deny","Effect"`)), `duplicate field "Effect"`},
		"NotAction":              {trustOf(irsa(`"Action"`, `"NotAction"`)), `statement 1 has the element "NotAction"`},
		"a denial":               {trustOf(irsa(), irsa("Allow", "Deny")), `statement 2 has the effect "Deny"`},
		"one more action":        {trustOf(pod(`"sts:TagSession"`, `"sts:TagSession","sts:SetSourceIdentity"`)), "not exactly"},
		"one more principal":     {trustOf(irsa(`{"Federated"`, `{"AWS":"111122223333","Federated"`)), "not one cluster's"},
		"anybody":                {trustOf(`{"Effect":"Allow","Principal":"*"}`), "principals are named"},
		"two clusters":           {trustOf(irsa(), irsa("/i", "/j", `"i:`, `"j:`)), "names one cluster"},
		"a list of clusters":     {trustOf(pod(`"c"`, `["c","d"]`)), "a Backend names one"},
		"any pod":                {trustOf(`{"Effect":"Allow","Principal":{"Service":"pods.eks.amazonaws.com"}}`), "no condition on"},
		"ways that differ":       {trustOf(irsa(), pod("web", "api")), "other ServiceAccounts by IRSA"},
		"no statement":           {trustOf(), "names no ServiceAccount"},
		"not JSON":               {"Statement: []", "not a JSON policy"},
	} {
		found, err := readTrust(c.document, "shop")
		got := fmt.Sprintf("%s %v %t", found.Trust, found.accounts, found.respelled)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestATrustPolicyConvertsOnlyIfEverySubjectIsOfItsNamespace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var statements, want []string
		foreign := false
		for range rapid.IntRange(1, 3).Draw(t, "statements") {
			subjects := rapid.SliceOfN(rapid.StringMatching(`(shop|shop|shop|shop2|sho):[a-c]{1,2}`), 1, 3).Draw(t, "subjects")
			for i, subject := range subjects {
				namespace, account, _ := strings.Cut(subject, ":")
				want, foreign, subjects[i] = append(want, account), foreign || namespace != "shop", "system:serviceaccount:"+subject
			}
			list, _ := json.Marshal(subjects)
			statements = append(statements, strings.Replace(irsaStatement, `"system:serviceaccount:shop:web"`, string(list), 1))
		}
		if got, err := readTrust(trustOf(statements...), "shop"); foreign != (err != nil) || !foreign && !slices.Equal(got.accounts, sorted(want)) {
			t.Fatalf("got %q, %v", got.accounts, err)
		}
	})
}

func TestConvertPrincipals(t *testing.T) {
	object := func(kind, metadata, spec string) string {
		return "---\n{apiVersion: iam.services.k8s.aws/v1alpha1, kind: " + kind + ", metadata: {name: a, " + metadata + "}, spec: {" + spec + "}}\n"
	}
	user := func(spec string) string { return object("User", "namespace: shop", "name: u, "+spec) }
	const inline = "inlinePolicies: {p: '{}'}, "
	policy := "---\n{apiVersion: iam.services.k8s.aws/v1alpha1, kind: Policy, metadata: {name: b, namespace: shop}, status: {ackResourceMetadata: {arn: the-arn}}}\n"
	for name, c := range map[string]struct{ in, want, not string }{
		"absent means none":       {in: user(""), want: `"tags":{},"policies":[],"inlinePolicies":{}`, not: "accessKey"},
		"an adoption keeps all":   {in: object("User", "annotations: {services.k8s.aws/adoption-policy: adopt}", "name: u"), want: `"adopt":true`, not: "tags"},
		"AWS's own tags":          {in: user("tags: [{key: 'aws:x', value: z}, {key: k}]"), want: `"tags":{"k":""}`},
		"a tag twice":             {in: user("tags: [{key: k}, {key: K}]"), want: `tag "K" twice`},
		"inline, unbounded":       {in: user(inline), want: "without a permissions boundary"},
		"a boundary by reference": {in: user(inline+"permissionsBoundaryRef: {from: {name: b}}") + policy, want: "permissionsBoundary the-arn"},
		"a reference to nothing":  {in: user("permissionsBoundaryRef: {from: {name: b}}"), want: "only in its status"},
		"an unknown field":        {in: user("groups: [g]"), want: "spec.groups cannot be carried over"},
		"no trust policy":         {in: object("Role", "namespace: shop", "name: r"), want: "no assumeRolePolicyDocument"},
		"no namespace":            {in: object("Role", "", "name: r, assumeRolePolicyDocument: '"+trustOf(irsaStatement)+"'"), want: "has no namespace"},
	} {
		if got := outcome(t, c.in); !strings.Contains(got, c.want) || c.not != "" && strings.Contains(got, c.not) {
			t.Errorf("%s: got %s\nwant %s and not %q", name, got, c.want, c.not)
		}
	}
	if chosen := Select("user"); len(chosen) != 3 || chosen[0].Group != "rabbitmq.com" {
		t.Errorf("--kinds user chooses %v", chosen)
	}
}
