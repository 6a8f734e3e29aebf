package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// createBackends creates the sample Backends with their grants, pointed at the local servers.
func (d *demo) createBackends(ctx context.Context) error {
	fmt.Println("\n==> Creating the sample Backends")
	s, root := d.servers, d.host.Tools.Root
	var broker, vault corev1alpha1.Backend
	if err := errors.Join(readSample(root, "config/samples/backend-rabbitmq.yaml", &broker), readSample(root, "config/samples/backend-vault.yaml", &vault)); err != nil {
		return err
	}
	brokerLogin, vaultLogin := *broker.Spec.RabbitMQ.SecretRef, vault.Spec.Vault.Auth.AppRole.SecretRef
	broker.Spec.RabbitMQ.URL = corev1alpha1.URL(s.RabbitMQ.URL)
	broker.Spec.RabbitMQ.AMQPURL = s.RabbitMQ.AMQPURL
	vault.Spec.Vault.URL = corev1alpha1.URL(s.Vault.URL)
	vault.Spec.Vault.Auth = corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: vaultLogin}}

	secret := func(ref corev1alpha1.SecretRef, data map[string]string) client.Object {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: operatorNamespace, Name: ref.Name}, StringData: data}
	}
	for _, object := range []client.Object{
		secret(brokerLogin, map[string]string{"username": s.RabbitMQ.Username, "password": s.RabbitMQ.Password}), &broker,
		secret(vaultLogin, map[string]string{"token": s.Vault.Token}), &vault,
	} {
		if err := d.client.Create(ctx, object); err != nil {
			return err
		}
	}
	fmt.Printf("    %s and %s, in namespace %s\n", broker.Name, vault.Name, operatorNamespace)
	return nil
}
