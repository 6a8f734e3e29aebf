package aws

import (
	"slices"
	"strings"
	"testing"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictstores"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// strictAccount is a strict server, the SDK's clients for it, and the provider.
type strictAccount struct {
	*strictstores.Server
	stores
	store.Writer
	store.Lister
}

func startStrict(t *testing.T) strictAccount {
	t.Parallel()
	h, server := harness.New(t), strictstores.Start(t)
	provider := openStores(h, server.URL)
	seed := stores{h: h, secrets: secretsmanager.NewFromConfig(server.Config()), parameters: ssm.NewFromConfig(server.Config())}
	return strictAccount{server, seed, provider.(store.Writer), provider.(store.Lister)}
}

func (a strictAccount) inspect(path string) store.Stored {
	seen, err := a.Inspect(a.h.Context(), path)
	a.h.Must(err)
	return seen
}

func (a strictAccount) write(path, value string) error {
	seen, err := a.Inspect(a.h.Context(), path)
	if err != nil {
		return err
	}
	return a.Put(a.h.Context(), seen, store.State{Value: []byte(value)}, "ours")
}

func TestWritesThatAWSWouldRefuse(t *testing.T) {
	a := startStrict(t)
	a.createText("managed", "x")
	a.Manage("managed", "rds")
	a.createText("replica", "x")
	a.Replicate("replica", "eu-west-1")
	for _, tc := range []struct{ path, value, text string }{
		{"managed", "x", "another AWS service"},
		{"replica", "x", "primary region"},
		{"db", "", "is empty"},
		{"ssm:/db", "", "is empty"},
		{"ssm:/db", "a {{\nb }}", "{{ and }}"},
		{"ssm:/AWS-thing/db", "x", "starts with aws or ssm"},
		{"ssm:" + strings.Repeat("/a", 16), "x", "15 levels"},
	} {
		wantError(t, a.write(tc.path, tc.value), providers.ErrInvalid, tc.text)
	}
	if slices.ContainsFunc(a.Calls(), func(action string) bool { return strings.HasPrefix(action, "Put") }) {
		t.Errorf("sent %v", a.Calls())
	}
}

func TestADeniedActionIsNamed(t *testing.T) {
	a := startStrict(t)
	prefixes := map[string]string{"ssm": "ssm:/"}
	for service, actions := range map[string][]string{
		"secretsmanager": {"DescribeSecret", "GetSecretValue", "TagResource", "PutSecretValue", "UpdateSecretVersionStage", "UntagResource"},
		"ssm":            {"GetParameter", "ListTagsForResource", "DescribeParameters", "AddTagsToResource", "PutParameter"},
	} {
		for _, action := range actions {
			a.Deny()
			a.createText(action, "theirs")
			a.putParameter("/"+action, "theirs")
			a.Deny(action)
			wantError(t, a.write(prefixes[service]+action, "ours"), providers.ErrRejected, service+":"+action)
		}
	}
}

func TestAMoveThatKeepsFailingUsesOneVersion(t *testing.T) {
	a := startStrict(t)
	must(t, a.write("db", "first"))
	a.Deny("UpdateSecretVersionStage")
	for range 3 {
		wantError(t, a.write("db", "second"), providers.ErrRejected, "UpdateSecretVersionStage")
	}
	a.Deny()
	must(t, a.write("db", "second"))
	previous, err := a.secrets.GetSecretValue(t.Context(), &secretsmanager.GetSecretValueInput{SecretId: new("db"), VersionStage: new("AWSPREVIOUS")})
	must(t, err)
	if got := a.Versions("db"); got != 2 || *previous.SecretString != "first" {
		t.Errorf("%d versions, of which the previous is %q", got, *previous.SecretString)
	}
}

func TestASecretWithoutAValueGetsItsFirstOnce(t *testing.T) {
	a := startStrict(t)
	a.create(secretsmanager.CreateSecretInput{Name: new("db")})
	empty := a.inspect("db")
	must(t, a.write("db", "first"))
	wantError(t, a.Put(t.Context(), empty, store.State{Value: []byte("late")}, "late"), providers.ErrConflict, "someone else")
	if seen := a.inspect("db"); empty.Presence != store.Absent || string(seen.State.Value) != "first" || seen.Mark != "ours" {
		t.Errorf("got %+v, and then %+v", empty, seen)
	}
}

func TestANameWithASlashIsWrittenAndFoundAsItIsRead(t *testing.T) {
	a := startStrict(t)
	for _, name := range []string{"/shop/slash", "shop/both", "/shop/both", "shop/young"} {
		a.createText(name, "theirs")
	}
	must(t, a.write("shop/slash", "ours"))
	if got := a.Versions("/shop/slash"); got != 2 {
		t.Errorf("the secret has %d versions", got)
	}
	for range 2 {
		found, err := a.List(t.Context(), store.Query{Under: "shop/", Limit: 3})
		must(t, err)
		want := []store.Listed{{Path: "shop/both", Name: "both", Full: "shop/both"}, {Path: "shop/slash", Name: "slash", Full: "/shop/slash"}, {Path: "shop/young", Name: "young", Full: "shop/young"}}
		if !slices.Equal(found, want) {
			t.Errorf("found %v, want %v", found, want)
		}
		a.Unlist("shop/young")
	}
}

func TestAParameterKeepsItsSettings(t *testing.T) {
	a := startStrict(t)
	for _, input := range []ssm.PutParameterInput{
		{Name: new("/own-key"), Type: ssmtypes.ParameterTypeSecureString, KeyId: new("alias/shop"), Tier: ssmtypes.ParameterTierAdvanced, Description: new("kept")},
		{Name: new("plain"), Type: ssmtypes.ParameterTypeString},
	} {
		input.Value = new("theirs")
		_, err := a.parameters.PutParameter(t.Context(), &input)
		must(t, err)
	}
	for _, path := range []string{"ssm:/created", "ssm:/own-key", "ssm:/plain"} {
		must(t, a.write(path, "ours"))
	}
	described, err := a.parameters.DescribeParameters(t.Context(), &ssm.DescribeParametersInput{})
	must(t, err)
	var got []string
	for _, p := range described.Parameters {
		got = append(got, strings.Join([]string{*p.Name, string(p.Type), awssdk.ToString(p.KeyId), string(p.Tier), awssdk.ToString(p.Description)}, ","))
	}
	if want := []string{"/created,SecureString,alias/aws/ssm,Standard,", "/own-key,SecureString,alias/shop,Advanced,kept", "plain,String,,Standard,"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	found, err := a.List(t.Context(), store.Query{Under: "ssm:/", Limit: 3})
	if err != nil || len(found) != 3 || found[2].Path != "ssm:/plain" {
		t.Errorf("all parameters: %v, %v", found, err)
	}
}
