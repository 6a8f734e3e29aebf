package faults

import (
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// newBackend creates the Secret of a Backend, and returns the Backend for the caller to finish.
func newBackend(h *harness.Harness, ns, name string, kind corev1alpha1.Kind, login map[string]string) (*corev1alpha1.Backend, *corev1alpha1.SecretRef) {
	h.Create(&corev1.Secret{ObjectMeta: harness.Meta(ns, name), StringData: login})
	spec := corev1alpha1.BackendSpec{DefaultFor: []corev1alpha1.Kind{kind}, QPS: new(int32(0))}
	return &corev1alpha1.Backend{ObjectMeta: harness.Meta(ns, name), Spec: spec}, &corev1alpha1.SecretRef{Name: name}
}

func vaultBackend(h *harness.Harness, ns, url string, login map[string]string) *corev1alpha1.Backend {
	backend, secret := newBackend(h, ns, "vault", corev1alpha1.KindSecretDefinition, login)
	auth := corev1alpha1.VaultAuth{AppRole: &corev1alpha1.VaultAppRoleAuth{SecretRef: *secret}}
	if login["token"] != "" {
		auth = corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: *secret}}
	}
	backend.Spec.Vault = &corev1alpha1.Vault{URL: corev1alpha1.URL(url), Auth: auth}
	return backend
}

func brokerBackend(h *harness.Harness, ns, url string) *corev1alpha1.Backend {
	backend, secret := newBackend(h, ns, "broker", corev1alpha1.KindUser,
		map[string]string{"username": h.Stack.RabbitMQ.Username, "password": h.Stack.RabbitMQ.Password})
	backend.Spec.RabbitMQ = &corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(url), SecretRef: secret}
	return backend
}

func iamBackend(h *harness.Harness, ns, url string) *corev1alpha1.Backend {
	backend, secret := newBackend(h, ns, "iam", corev1alpha1.KindGroup,
		map[string]string{"AWS_ACCESS_KEY_ID": strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY": strictiam.SecretAccessKey})
	backend.Spec.AWS = &corev1alpha1.AWS{Region: h.Stack.AWS.Region, Endpoint: corev1alpha1.URL(url), SecretRef: secret}
	return backend
}

func duration(d time.Duration) *metav1.Duration { return &metav1.Duration{Duration: d} }

// closed finishes a write by the broker's client.
func closed(reply *http.Response, err error) error {
	if err != nil {
		return err
	}
	return reply.Body.Close()
}
