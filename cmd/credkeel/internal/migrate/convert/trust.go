package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
)

// Trust holds the fields of a Backend from which an IAMRole's trust policy is written.
type Trust struct{ OIDCProviderARN, PodIdentityClusterARN string }

func (t Trust) String() string {
	field := func(name, value string) string {
		if value == "" {
			return "no aws." + name
		}
		return fmt.Sprintf("aws.%s %q", name, value)
	}
	return field("oidcProviderARN", t.OIDCProviderARN) + " and " + field("podIdentityClusterARN", t.PodIdentityClusterARN)
}

// trusted is all that a trust policy says.
type trusted struct {
	Trust

	accounts []string
	// respelled is set if the operator's comparison would tell the policy from the one that it writes.
	respelled bool
}

// oneOrMore is a list of the policy language, where a single item needs no brackets.
type oneOrMore[T any] []T

func (l *oneOrMore[T]) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]T)(l))
}

type trustStatement struct {
	Sid       *string
	Effect    string
	Principal map[string]oneOrMore[string]
	Action    oneOrMore[string]
	Condition map[string]map[string]oneOrMore[string]
}

// TrustedAccounts returns the ServiceAccounts of namespace that a trust policy admits, and fails if it says more.
func TrustedAccounts(document, namespace string) ([]string, error) {
	t, err := readTrust(document, namespace)
	return t.accounts, err
}

// readTrust fails unless an IAMRole in namespace can admit exactly whom the document does.
func readTrust(document, namespace string) (t trusted, err error) {
	var policy struct {
		Version   string
		ID        *string `json:"Id"`
		Statement oneOrMore[json.RawMessage]
	}
	if err := decodeExactly([]byte(document), &policy); err != nil {
		return t, err
	}
	if namespace == "" {
		return t, errors.New("the manifest has no namespace to hold its ServiceAccounts against; give it one, or use --cluster")
	}
	var byIRSA, byPodIdentity []string
	for i, text := range policy.Statement {
		one, err := readStatement(text, namespace)
		if err != nil {
			return t, fmt.Errorf("statement %d %w", i+1, err)
		}
		provider, accounts := &t.OIDCProviderARN, &byIRSA
		if one.OIDCProviderARN == "" {
			provider, accounts = &t.PodIdentityClusterARN, &byPodIdentity
		}
		named := cmp.Or(one.OIDCProviderARN, one.PodIdentityClusterARN)
		if *provider != "" && *provider != named {
			return t, fmt.Errorf("it trusts both %q and %q, and a Backend names one cluster", *provider, named)
		}
		t.respelled = t.respelled || one.respelled || *provider != ""
		*provider, *accounts = named, sorted(*accounts, one.accounts)
	}
	t.accounts, t.respelled = sorted(byIRSA, byPodIdentity), t.respelled || policy.ID != nil || policy.Version != "2012-10-17"
	switch {
	case t.accounts == nil:
		return t, errors.New("it names no ServiceAccount")
	case t.OIDCProviderARN != "" && t.PodIdentityClusterARN != "" && !slices.Equal(byIRSA, byPodIdentity):
		return t, errors.New("it trusts other ServiceAccounts by IRSA than by Pod Identity")
	}
	return t, nil
}

// decodeExactly refuses what it would otherwise pass over, since any of that may narrow or widen a policy.
func decodeExactly(text []byte, into any) error {
	strict, err := kjson.UnmarshalStrict(text, into)
	if err != nil {
		return errors.New("it is not a JSON policy whose principals are named and whose values are text")
	}
	if len(strict) > 0 {
		return fmt.Errorf("it has the %s", strings.Replace(strict[0].Error(), "unknown field", "element", 1))
	}
	return nil
}

// readStatement's errors go on a sentence that starts with the statement.
func readStatement(text []byte, namespace string) (t trusted, err error) {
	var s trustStatement
	if err := decodeExactly(text, &s); err != nil {
		return t, errors.New(strings.TrimPrefix(err.Error(), "it "))
	}
	if s.Effect != "Allow" {
		return t, fmt.Errorf("has the effect %q", s.Effect)
	}
	c, err := conditionsOf(s)
	if err != nil {
		return t, err
	}
	var principals []string
	for _, kind := range slices.Sorted(maps.Keys(s.Principal)) {
		for _, name := range sorted(s.Principal[kind]) {
			principals = append(principals, kind+" "+name)
		}
	}
	var actions []string
	switch who := strings.Join(principals, ", "); {
	case who == "Service pods.eks.amazonaws.com":
		actions = []string{"sts:AssumeRole", "sts:TagSession"}
		t, err = c.podIdentity(namespace)
	case len(principals) == 1 && strings.HasPrefix(who, "Federated ") && strings.Contains(who, ":oidc-provider/"):
		actions = []string{"sts:AssumeRoleWithWebIdentity"}
		t, err = c.irsa(s.Principal["Federated"][0], namespace)
	default:
		err = fmt.Errorf("trusts %q, which is not one cluster's ServiceAccounts", who)
	}
	switch {
	case err != nil:
		return t, err
	case !slices.Equal(sorted(s.Action), actions):
		return t, fmt.Errorf("allows %q and not exactly %q", s.Action, actions)
	case len(c) > 0:
		return t, fmt.Errorf("has a condition on %q", slices.Min(slices.Collect(maps.Keys(c))))
	}
	t.respelled = s.Sid != nil || s.Condition["StringLike"] != nil
	return t, nil
}

// conditions holds the sorted values that each key must have one of. Reading a key takes it out.
type conditions map[string][]string

func conditionsOf(s trustStatement) (conditions, error) {
	c := conditions{}
	for _, operator := range slices.Sorted(maps.Keys(s.Condition)) {
		if operator != "StringEquals" && operator != "StringLike" {
			return nil, fmt.Errorf("has the condition operator %q", operator)
		}
		for _, key := range slices.Sorted(maps.Keys(s.Condition[operator])) {
			values := sorted(s.Condition[operator][key])
			if at := slices.IndexFunc(values, func(value string) bool { return strings.ContainsAny(value, "*?$") }); at >= 0 {
				return nil, fmt.Errorf("has the pattern %q; name each ServiceAccount", values[at])
			}
			if _, twice := c[key]; twice {
				return nil, fmt.Errorf("has two conditions on %q", key)
			}
			c[key] = values
		}
	}
	return c, nil
}

// take returns the values of a key, of which there must be some.
func (c conditions) take(key string) ([]string, error) {
	values := c[key]
	if delete(c, key); len(values) == 0 {
		return nil, fmt.Errorf("has no condition on %q; add one", key)
	}
	return values, nil
}

// require takes a key that must have this one value.
func (c conditions) require(key, want string) error {
	values, err := c.take(key)
	if err == nil && !slices.Equal(values, []string{want}) {
		return fmt.Errorf("admits %q for %q, and not just %q", values, key, want)
	}
	return err
}

func (c conditions) irsa(provider, namespace string) (t trusted, err error) {
	_, issuer, _ := strings.Cut(provider, ":oidc-provider/")
	subjects, err := c.take(issuer + ":sub")
	if err != nil {
		return t, err
	}
	for _, subject := range subjects {
		account, own := strings.CutPrefix(subject, "system:serviceaccount:"+namespace+":")
		if !own {
			return t, fmt.Errorf("trusts %q, which is no ServiceAccount of namespace %s", subject, namespace)
		}
		t.accounts = append(t.accounts, account)
	}
	t.OIDCProviderARN = provider
	return t, c.require(issuer+":aud", "sts.amazonaws.com")
}

func (c conditions) podIdentity(namespace string) (t trusted, err error) {
	const tag = "aws:RequestTag/"
	if err := c.require(tag+"kubernetes-namespace", namespace); err != nil {
		return t, err
	}
	if t.accounts, err = c.take(tag + "kubernetes-service-account"); err != nil {
		return t, err
	}
	clusters, err := c.take(tag + "eks-cluster-arn")
	if err != nil {
		return t, err
	}
	if t.PodIdentityClusterARN = clusters[0]; len(clusters) > 1 || clusters[0] == "" {
		return t, fmt.Errorf("admits the clusters %q, and a Backend names one", clusters)
	}
	return t, nil
}

func sorted(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
