package awsiam

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/internal/awsauth"
)

func TestWhoseARNItIs(t *testing.T) {
	for text, want := range map[string]iam.Principal{
		"arn:aws:iam::111122223333:user/a/role/ops":        {Kind: iam.User, Name: "ops"},
		"arn:aws:iam::111122223333:role/system/ops":        {Kind: iam.Role, Name: "ops"},
		"arn:aws:sts::111122223333:assumed-role/ops/login": {Kind: iam.Role, Name: "ops"},
		"arn:aws:sts::111122223333:federated-user/ops":     {},
		"arn:aws:iam::111122223333:root":                   {},
		"arn:aws:iam::444455556666:user/ops":               {},
		"arn:aws-cn:iam::111122223333:user/ops":            {},
	} {
		caller, err := arn.Parse(text)
		if got, ok := principalOf(caller, awsauth.Account{Partition: "aws", ID: "111122223333"}); err != nil || got != want || ok != (want.Name != "") {
			t.Errorf("%s is %v, %t, %v", text, got, ok, err)
		}
	}
}
