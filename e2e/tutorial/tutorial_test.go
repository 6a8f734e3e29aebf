package tutorial_test

import (
	"errors"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

const tutorial = "tutorial.md"

// uri returns the address, with its login, that a User's Secret gives to an application.
func (term *terminal) uri(namespace, user string) string {
	term.t.Helper()
	secret, err := term.Secret(namespace, user+"-user-credentials")
	term.Must(err)
	return secret["uri"]
}

func connect(uri string) error {
	connection, err := amqp.Dial(uri)
	if err != nil {
		return err
	}
	return connection.Close()
}

func TestTheTutorial(t *testing.T) {
	t.Parallel()
	shop := harness.Name("shop")
	term := open(t, "shop", shop)

	term.follow(tutorial, 1, 5)
	first := term.uri(shop, "orders")
	term.Must(connect(first))

	term.follow(tutorial, 6, 7)
	second := term.uri(shop, "orders")
	term.Must(errors.Join(connect(first), connect(second)))

	term.follow(tutorial, 8, 8)
	for _, uri := range []string{first, second} {
		if err := connect(uri); !errors.Is(err, amqp.ErrCredentials) {
			t.Errorf("after the clean-up, a login gave %v, want a refusal", err)
		}
	}
	if _, err := term.IAM().GetUser(term.Context(), &iam.GetUserInput{UserName: new(shop + ".orders")}); !errors.As(err, new(*types.NoSuchEntityException)) {
		t.Errorf("after the clean-up, reading the IAM user gave %v, want no such user", err)
	}
	_, err := term.Broker().GetVhost(shop)
	term.Must(err)
}
