package secretpush

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	smtypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	vaultapi "github.com/hashicorp/vault/api"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakeazure"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// stored is a secret as the store's own API shows it. One that does not exist is the zero value.
type stored struct {
	// value is JSON for Vault's fields, and empty once the secret is deleted.
	value, mark string
	versions    int
}

// noteTag takes a claim for the mark until that is there.
func (s *stored) noteTag(key, value string) {
	if key == "credkeel-owner" || s.mark == "" && strings.HasPrefix(key, "credkeel-claim-") {
		s.mark = value
	}
}

// farSide is a store, seen and changed behind the operator's back.
type farSide interface {
	// backend returns a spec that logs in with a Secret, and that Secret's data.
	backend(login corev1alpha1.SecretRef) (corev1alpha1.BackendSpec, data)
	path(name string) string
	read(path string) stored
	// write adds a version, and keeps the tags.
	write(path, fieldsAsJSON string)
}

type vaultStore struct {
	h   *harness.Harness
	url string
}

func onVault(h *harness.Harness) farSide { return vaultStore{h, h.Stack.Vault.URL} }

func (v vaultStore) backend(login corev1alpha1.SecretRef) (corev1alpha1.BackendSpec, data) {
	auth := corev1alpha1.VaultAuth{Token: &corev1alpha1.VaultTokenAuth{SecretRef: login}}
	return corev1alpha1.BackendSpec{Vault: &corev1alpha1.Vault{URL: corev1alpha1.URL(v.url), Auth: auth}}, data{"token": v.h.Stack.Vault.Token}
}

func (vaultStore) path(name string) string { return "secret/data/pushed/" + name }

func (v vaultStore) read(path string) (s stored) {
	kv, name := v.h.Vault().KVv2("secret"), strings.TrimPrefix(path, "secret/data/")
	meta, err := kv.GetMetadata(v.h.Context(), name)
	if errors.Is(err, vaultapi.ErrSecretNotFound) {
		return s
	}
	v.h.Must(err)
	for key, value := range meta.CustomMetadata {
		s.noteTag(key, value.(string))
	}
	if s.versions = meta.CurrentVersion; s.versions == 0 {
		return s
	}
	secret, err := kv.GetVersion(v.h.Context(), name, s.versions)
	if v.h.Must(err); secret.Data != nil {
		value, err := json.Marshal(secret.Data)
		v.h.Must(err)
		s.value = string(value)
	}
	return s
}

func (v vaultStore) write(path, fieldsAsJSON string) {
	_, err := v.h.Vault().Logical().WriteBytes(path, []byte(`{"data":`+fieldsAsJSON+`}`))
	v.h.Must(err)
}

type awsStore struct{ h *harness.Harness }

func (a awsStore) backend(login corev1alpha1.SecretRef) (corev1alpha1.BackendSpec, data) {
	moto := a.h.Stack.AWS
	return corev1alpha1.BackendSpec{QPS: new(int32(500)), AWS: &corev1alpha1.AWS{Region: moto.Region, Endpoint: corev1alpha1.URL(moto.URL), SecretRef: &login}},
		data{"AWS_ACCESS_KEY_ID": moto.AccessKeyID, "AWS_SECRET_ACCESS_KEY": moto.SecretAccessKey}
}

type secretsManager struct {
	awsStore
	api *secretsmanager.Client
}

func onSecretsManager(h *harness.Harness) farSide {
	return secretsManager{awsStore{h}, secretsmanager.NewFromConfig(h.Stack.AWS.Config())}
}

func (secretsManager) path(name string) string { return "pushed/" + name }

func (m secretsManager) read(path string) (s stored) {
	described, err := m.api.DescribeSecret(m.h.Context(), &secretsmanager.DescribeSecretInput{SecretId: &path})
	if errors.As(err, new(*smtypes.ResourceNotFoundException)) {
		return s
	}
	m.h.Must(err)
	for _, tag := range described.Tags {
		s.noteTag(*tag.Key, *tag.Value)
	}
	versions, err := m.api.ListSecretVersionIds(m.h.Context(), &secretsmanager.ListSecretVersionIdsInput{SecretId: &path, IncludeDeprecated: new(true)})
	m.h.Must(err)
	if s.versions = len(versions.Versions); described.DeletedDate == nil {
		current, err := m.api.GetSecretValue(m.h.Context(), &secretsmanager.GetSecretValueInput{SecretId: &path, VersionStage: new("AWSCURRENT")})
		m.h.Must(err)
		s.value = aws.ToString(current.SecretString) + string(current.SecretBinary)
	}
	return s
}

func (m secretsManager) write(path, value string) {
	_, err := m.api.PutSecretValue(m.h.Context(), &secretsmanager.PutSecretValueInput{SecretId: &path, SecretString: &value})
	if errors.As(err, new(*smtypes.ResourceNotFoundException)) {
		_, err = m.api.CreateSecret(m.h.Context(), &secretsmanager.CreateSecretInput{Name: &path, SecretString: &value})
	}
	m.h.Must(err)
}

type parameterStore struct {
	awsStore
	api *ssm.Client
}

func onParameterStore(h *harness.Harness) farSide {
	return parameterStore{awsStore{h}, ssm.NewFromConfig(h.Stack.AWS.Config())}
}

func (parameterStore) path(name string) string { return "ssm:/pushed/" + name }

func (p parameterStore) read(path string) (s stored) {
	name := strings.TrimPrefix(path, "ssm:")
	current, err := p.api.GetParameter(p.h.Context(), &ssm.GetParameterInput{Name: &name, WithDecryption: new(true)})
	if errors.As(err, new(*ssmtypes.ParameterNotFound)) {
		return s
	}
	p.h.Must(err)
	tags, err := p.api.ListTagsForResource(p.h.Context(), &ssm.ListTagsForResourceInput{ResourceId: &name, ResourceType: ssmtypes.ResourceTypeForTaggingParameter})
	p.h.Must(err)
	for _, tag := range tags.TagList {
		s.noteTag(*tag.Key, *tag.Value)
	}
	s.value, s.versions = *current.Parameter.Value, int(current.Parameter.Version)
	return s
}

func (p parameterStore) write(path, value string) {
	_, err := p.api.PutParameter(p.h.Context(), &ssm.PutParameterInput{
		Name: new(strings.TrimPrefix(path, "ssm:")), Value: &value, Type: ssmtypes.ParameterTypeSecureString, Overwrite: new(true),
	})
	p.h.Must(err)
}

type keyVault struct{ *fakeazure.Server }

func (k keyVault) backend(login corev1alpha1.SecretRef) (corev1alpha1.BackendSpec, data) {
	vault := &corev1alpha1.AzureKeyVault{URL: corev1alpha1.URL(k.URL), TenantID: fakeazure.TenantID, ClientID: fakeazure.ClientID, SecretRef: &login}
	return corev1alpha1.BackendSpec{AzureKeyVault: vault}, data{"AZURE_CLIENT_SECRET": fakeazure.ClientSecret}
}

func (keyVault) path(name string) string { return "pushed--" + name }

func (k keyVault) read(path string) (s stored) {
	versions, deleted := k.Versions(path)
	if s.versions = len(versions); s.versions == 0 {
		return s
	}
	current := versions[s.versions-1]
	for key, value := range current.Tags {
		s.noteTag(key, value)
	}
	if !deleted {
		s.value = current.Value
	}
	return s
}

func (k keyVault) write(path, value string) {
	next := fakeazure.Version{Value: value}
	if versions, _ := k.Versions(path); len(versions) > 0 {
		next.Tags = versions[len(versions)-1].Tags
	}
	k.PutVersion(path, next)
}
