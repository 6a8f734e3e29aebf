package plans_test

import (
	"errors"
	"testing"
	"time"
)

func TestRestarts(t *testing.T) {
	tell(t, "--controllers=user,secretdefinition", func(s *story) {
		s.use(s.BrokerBackend(), s.VaultBackend())
		s.store(`{password: first}`)
		for _, name := range []string{"orders", "ledger"} {
			s.Must(s.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: `+name+`}, spec: {selector: {matchLabels: {app: a}},
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}`, "--namespace="+s.Name))
		}
		last := time.Now()
		s.declare("User/orders", `{restart: [{kind: Deployment, name: orders}]}`)
		s.declare("SecretDefinition/ledger", `{`+password+`, restart: [{kind: Deployment, name: ledger}]}`)
		s.step("Create")

		// The restart is due 8 s after the first change, and is owed to workloads that are older than the last.
		s.note("the content of both Secrets changed a while ago")
		for _, secret := range []string{"orders-user-credentials", "ledger"} {
			s.Annotate(s.SecretNamed(secret), "credkeel.io/restart-pending", last.Add(-time.Hour).UTC().Format(time.RFC3339Nano)+"/"+last.UTC().Format(time.RFC3339Nano))
		}
		s.Eventually(func() error {
			if time.Since(last) <= time.Second {
				return errors.New("the last change is within the allowance for other clocks")
			}
			return nil
		})
		s.step("Restart")
	})
}
