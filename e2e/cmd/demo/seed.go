package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// samples holds the tenant's objects, from config/samples.
type samples struct {
	files      []string
	vhost      *brokerv1alpha1.Vhost
	user       *brokerv1alpha1.User
	group      *iamv1alpha1.Group
	definition *secretsv1alpha1.SecretDefinition
}

func (s samples) objects() []client.Object {
	return []client.Object{s.vhost, s.user, s.group, s.definition}
}

func readSamples(root string) (samples, error) {
	s := samples{
		files:      []string{"config/samples/vhost.yaml", "config/samples/user.yaml", "config/samples/group.yaml", "config/samples/secretdefinition.yaml"},
		vhost:      &brokerv1alpha1.Vhost{},
		user:       &brokerv1alpha1.User{},
		group:      &iamv1alpha1.Group{},
		definition: &secretsv1alpha1.SecretDefinition{},
	}
	for i, obj := range s.objects() {
		if err := readSample(root, s.files[i], obj); err != nil {
			return s, err
		}
		obj.SetNamespace(tenantNamespace)
	}
	return s, nil
}

func readSample(root, file string, into client.Object) error {
	data, err := os.ReadFile(filepath.Join(root, file))
	if err != nil {
		return err
	}
	if err := yaml.UnmarshalStrict(data, into); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// seed creates what the samples refer to and Credkeel does not manage.
func (d *demo) seed(ctx context.Context) error {
	fmt.Println("\n==> Creating what the samples refer to")
	for _, name := range d.samples.group.Spec.Users {
		if _, err := d.servers.AWS.IAM().CreateUser(ctx, &iam.CreateUserInput{UserName: &name}); err != nil {
			return err
		}
		fmt.Println("    IAM user", name)
	}

	vault, err := d.servers.Vault.Client()
	if err != nil {
		return err
	}
	secrets := map[string]map[string]any{}
	for _, source := range d.samples.definition.Spec.KeysMap {
		if secrets[source.Path] == nil {
			secrets[source.Path] = map[string]any{}
		}
		secrets[source.Path][source.Key] = source.Key + "-" + strings.ToLower(rand.Text()[:6])
	}
	for path, fields := range secrets {
		if _, err := vault.Logical().WriteWithContext(ctx, path, map[string]any{"data": fields}); err != nil {
			return err
		}
		fmt.Println("    Vault secret", path)
	}
	return nil
}
