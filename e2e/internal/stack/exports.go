package stack

import (
	"fmt"
	"os"
	"strings"
)

// SaveExports writes the servers' addresses and logins as a file for a shell to source.
// docs/tutorial.md relies on the variables' names.
func (s Stack) SaveExports(path string) error {
	var script strings.Builder
	for _, variable := range [][2]string{
		{"KUBECONFIG", s.Kubernetes.Kubeconfig},
		{"RABBITMQ_URL", s.RabbitMQ.URL},
		{"RABBITMQ_AMQP_URL", s.RabbitMQ.AMQPURL},
		{"RABBITMQ_USERNAME", s.RabbitMQ.Username},
		{"RABBITMQ_PASSWORD", s.RabbitMQ.Password},
		{"VAULT_ADDR", s.Vault.URL},
		{"VAULT_TOKEN", s.Vault.Token},
		{"AWS_ENDPOINT_URL", s.AWS.URL},
		{"AWS_ACCESS_KEY_ID", s.AWS.AccessKeyID},
		{"AWS_SECRET_ACCESS_KEY", s.AWS.SecretAccessKey},
		{"AWS_EC2_METADATA_DISABLED", "true"},
	} {
		fmt.Fprintf(&script, "export %s='%s'\n", variable[0], strings.ReplaceAll(variable[1], "'", `'\''`))
	}
	return os.WriteFile(path, []byte(script.String()), 0o600)
}
