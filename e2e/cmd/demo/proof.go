package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// prove applies the samples and checks each one where it takes effect.
func (d *demo) prove(ctx context.Context) error {
	fmt.Println("\n==> Applying the samples")
	files := strings.Join(d.samples.files, ",")
	for _, args := range [][]string{
		{"apply", "-f", files},
		{"wait", "--for=condition=Ready", "--timeout=2m", "-f", files},
		{"get", "credkeel"},
	} {
		args = append([]string{"-n", tenantNamespace}, args...)
		out, err := d.host.Kubectl(ctx, d.servers.Kubernetes, "", args...)
		if err != nil {
			return err
		}
		fmt.Printf("\n    $ kubectl %s\n", strings.Join(args, " "))
		for line := range strings.Lines(out) {
			fmt.Print("    ", line)
		}
	}
	for _, obj := range d.samples.objects() {
		if err := d.client.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
			return err
		}
	}
	fmt.Println("\n==> Proof from the far side")
	return errors.Join(d.proveLogin(ctx), d.proveMembers(ctx), d.proveSecret(ctx))
}

func (d *demo) proveLogin(ctx context.Context) error {
	user := d.samples.user
	if user.Status.Credentials == nil || len(user.Spec.Permissions) == 0 {
		return errors.New("the sample User needs credentials and a permission to log in with")
	}
	credentials, err := d.secret(ctx, user.Status.Credentials.Name)
	if err != nil {
		return err
	}
	username, vhost := string(credentials["username"]), string(user.Spec.Permissions[0].VHost)
	conn, err := d.servers.RabbitMQ.Dial(username, string(credentials["password"]), vhost)
	if err != nil {
		return fmt.Errorf("logging in to RabbitMQ as %s: %w", username, err)
	}
	fmt.Printf("    RabbitMQ  logged in over AMQP to vhost %s as %s, with the password from Secret %s\n", vhost, username, user.Status.Credentials.Name)
	return conn.Close()
}

func (d *demo) proveMembers(ctx context.Context) error {
	group := d.samples.group
	found, err := d.servers.AWS.IAM().GetGroup(ctx, &iam.GetGroupInput{GroupName: &group.Status.Name})
	if err != nil {
		return err
	}
	var members []string
	for _, user := range found.Users {
		members = append(members, *user.UserName)
	}
	slices.Sort(members)
	if want := slices.Sorted(slices.Values(group.Spec.Users)); !slices.Equal(members, want) {
		return fmt.Errorf("IAM group %s has members %q, want %q", group.Status.Name, members, want)
	}
	fmt.Printf("    IAM       %s has members %s\n", *found.Group.Arn, strings.Join(members, ", "))
	return nil
}

func (d *demo) proveSecret(ctx context.Context) error {
	definition := d.samples.definition
	synced, err := d.secret(ctx, definition.Status.SecretName)
	if err != nil {
		return err
	}
	vault, err := d.servers.Vault.Client()
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(definition.Spec.KeysMap)) {
		source := definition.Spec.KeysMap[key]
		stored, err := vault.KVv2("secret").Get(ctx, strings.TrimPrefix(source.Path, "secret/data/"))
		if err != nil {
			return err
		}
		if stored.Data[source.Key] != string(synced[key]) {
			return fmt.Errorf("key %s of Secret %s differs from %s", key, definition.Status.SecretName, source.Path)
		}
		fmt.Printf("    Vault     Secret %s has %s=%s, the same as %s\n", definition.Status.SecretName, key, synced[key], source.Path)
	}
	return nil
}

func (d *demo) secret(ctx context.Context, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	err := d.client.Get(ctx, client.ObjectKey{Namespace: tenantNamespace, Name: name}, &secret)
	return secret.Data, err
}
