package strictiam

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
)

// These tests show that the server sets the traps that others rely on. Its refusals are
// tested through the provider, in e2e/aws.

func start(t *testing.T) (*Server, *iam.Client) {
	s := Start(t)
	return s, iam.New(iam.Options{
		Region: "us-east-1", BaseEndpoint: &s.URL,
		Credentials: credentials.NewStaticCredentialsProvider(AccessKeyID, SecretAccessKey, ""),
	})
}

func TestPagesAreCut(t *testing.T) {
	s, api := start(t)
	seed := Group{Name: "team"}
	for i := range 1001 {
		seed.Members = append(seed.Members, fmt.Sprint("user", i))
	}
	s.PutGroup(seed)
	truncatedAt := func(maxItems *int32) int {
		page, err := api.GetGroup(t.Context(), &iam.GetGroupInput{GroupName: new("TEAM"), MaxItems: maxItems})
		if err != nil || !page.IsTruncated {
			return -1
		}
		return len(page.Users)
	}
	if usual, most, beyond := truncatedAt(nil), truncatedAt(new(int32(1000))), truncatedAt(new(int32(1001))); usual != 100 || most != 1000 || beyond != -1 {
		t.Errorf("pages hold %d by default, %d at most and %d beyond that", usual, most, beyond)
	}
	s.ShortPages(1)
	if first, second := truncatedAt(nil), truncatedAt(nil); min(first, second) != 0 || max(first, second) != 1 {
		t.Errorf("short pages hold %d and %d", first, second)
	}
}

func TestANewGroupIsMissingFromStaleReads(t *testing.T) {
	s, api := start(t)
	s.StaleReads(time.Hour)
	if _, err := api.CreateGroup(t.Context(), &iam.CreateGroupInput{GroupName: new("team")}); err != nil {
		t.Fatal(err)
	}
	if _, err := api.GetGroup(t.Context(), &iam.GetGroupInput{GroupName: new("team")}); !errors.As(err, new(*types.NoSuchEntityException)) {
		t.Errorf("reading it gave %v", err)
	}
	if all, err := api.GetAccountAuthorizationDetails(t.Context(), nil); err != nil || len(all.GroupDetailList) > 0 {
		t.Errorf("reading the account gave %+v, %v", all, err)
	}
	if _, err := api.CreateGroup(t.Context(), &iam.CreateGroupInput{GroupName: new("team")}); !errors.As(err, new(*types.EntityAlreadyExistsException)) {
		t.Errorf("creating it again gave %v", err)
	}
}
