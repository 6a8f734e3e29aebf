package tutorial_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	amqp "github.com/rabbitmq/amqp091-go"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestOnboardingAndOffboardingATenant(t *testing.T) {
	t.Parallel()
	billing := harness.Name("billing")
	name := billing + ".invoices"
	term := open(t, "shop", harness.Name("shop"), "billing", billing,
		"after: 10m", "after: 1s", "--timeout=15m", "--timeout=90s",
		// The audit also reads every user that other tests have left in moto.
		"defaultFor: [Group]", "qps: 0\n    defaultFor: [Group]")
	trusted := func() bool {
		t.Helper()
		role, err := term.IAM().GetRole(term.Context(), &iam.GetRoleInput{RoleName: &name})
		term.Must(err)
		return strings.Contains(*role.Role.AssumeRolePolicyDocument, "serviceaccount")
	}

	term.follow(tutorial, 1, 3)
	term.follow("guides/onboard.md", 1, 3)
	uri := term.uri(billing, "invoices")
	connection, err := amqp.Dial(uri)
	term.Must(err)
	if secret, err := term.Secret(billing, "payments"); secret["api-key"] != "example" || !trusted() {
		t.Fatalf("the Secret holds %v (%v), and the role's trust is %t", secret, err, trusted())
	}

	term.follow("guides/offboard.md", 1, 1)
	if err := connect(uri); !errors.Is(err, amqp.ErrCredentials) {
		t.Errorf("after the revocation, a login gave %v, want a refusal", err)
	}
	if _, err := term.Secret(billing, "payments"); !apierrors.IsNotFound(err) || trusted() {
		t.Errorf("after the revocation, reading the Secret gave %v, and the role's trust is %t", err, trusted())
	}
	term.Eventually(func() error {
		if !connection.IsClosed() {
			return fmt.Errorf("a connection of %s is still open", name)
		}
		return nil
	})

	term.follow("guides/offboard.md", 2, 3)
	_, err = term.Broker().GetUser(name)
	if refusal, _ := errors.AsType[rabbithole.ErrorResponse](err); refusal.StatusCode != http.StatusNotFound {
		t.Errorf("reading the broker user gave %v, want no such user", err)
	}
	if _, err := term.IAM().GetRole(term.Context(), &iam.GetRoleInput{RoleName: &name}); !errors.As(err, new(*types.NoSuchEntityException)) {
		t.Errorf("reading the role gave %v, want no such role", err)
	}
}
