package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	amqp "github.com/rabbitmq/amqp091-go"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// prove applies the samples and checks each one where it takes effect.
func (d *demo) prove(ctx context.Context) error {
	fmt.Println("\n==> Applying the samples")
	files := strings.Join(d.samples.files, ",")
	for _, args := range [][]string{
		{"apply", "-n", tenantNamespace, "-f", files},
		{"apply", "-f", "e2e/cmd/demo/shared-password.yaml"},
		{"wait", "--for=condition=Ready", "--timeout=2m", "--all-namespaces", "--all", "credkeel"},
		{"get", "--all-namespaces", "credkeel"},
	} {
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
	return errors.Join(d.proveMessage(ctx), d.proveMembers(ctx), d.proveSecret(ctx), d.proveSharedPassword(ctx))
}

// proveMessage goes by the generated uri alone, into a vhost that the broker did not have.
func (d *demo) proveMessage(ctx context.Context) error {
	const queue, sent = "orders.demo", "one order"
	binding := d.samples.user.Status.Binding
	if binding == nil {
		return errors.New("the sample User has no generated Secret")
	}
	credentials, err := d.secret(ctx, tenantNamespace, binding.Name)
	if err != nil {
		return err
	}
	conn, err := amqp.Dial(string(credentials["uri"]))
	if err != nil {
		return fmt.Errorf("connecting to RabbitMQ as %s: %w", credentials["username"], err)
	}
	defer conn.Close()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	if _, err := channel.QueueDeclare(queue, true, false, false, false, nil); err != nil {
		return err
	}
	if err := channel.PublishWithContext(ctx, "", queue, true, false, amqp.Publishing{Body: []byte(sent)}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	deliveries, err := channel.ConsumeWithContext(ctx, queue, "", true, false, false, false, nil)
	if err != nil {
		return err
	}
	if got := (<-deliveries).Body; string(got) != sent {
		return fmt.Errorf("published %q to queue %s, and consumed %q", sent, queue, got)
	}
	fmt.Printf("    RabbitMQ  %s published and consumed %q in vhost %s, with the uri from Secret %s\n", credentials["username"], sent, d.samples.vhost.Status.Name, binding.Name)
	return nil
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
	synced, err := d.secret(ctx, tenantNamespace, definition.Status.SecretName)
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

func (d *demo) proveSharedPassword(ctx context.Context) error {
	const name, path = "webhook", "shop/for-billing/webhook"
	vault, err := d.servers.Vault.Client()
	if err != nil {
		return err
	}
	stored, err := vault.KVv2("secret").Get(ctx, path)
	if err != nil {
		return err
	}
	for _, namespace := range []string{tenantNamespace, secondNamespace} {
		if synced, err := d.secret(ctx, namespace, name); err != nil {
			return err
		} else if stored.Data["password"] != string(synced["password"]) {
			return fmt.Errorf("the password in Secret %s/%s differs from secret/data/%s", namespace, name, path)
		}
	}
	fmt.Printf("    Vault     the password %s was generated for %s, stored at secret/data/%s and read in %s\n", stored.Data["password"], tenantNamespace, path, secondNamespace)
	return nil
}

func (d *demo) secret(ctx context.Context, namespace, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	err := d.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret)
	return secret.Data, err
}
