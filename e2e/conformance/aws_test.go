package conformance

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	secretstypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
	"github.com/credkeel/credkeel/e2e/internal/strictstores"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/awsiam"
	"github.com/credkeel/credkeel/providers/awsstore"
	"github.com/credkeel/credkeel/providers/iam"
	"github.com/credkeel/credkeel/providers/store"
)

type iamSubject = subject[iam.Provider, iam.Ref, iam.State]

func awsConnection(h *harness.Harness, url string) providers.Connection {
	moto := h.Stack.AWS
	return providers.Connection{
		Spec:        corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{Region: moto.Region, Endpoint: corev1alpha1.URL(url)}},
		Credentials: map[string]string{"AWS_ACCESS_KEY_ID": moto.AccessKeyID, "AWS_SECRET_ACCESS_KEY": moto.SecretAccessKey},
	}
}

// awsRead picks the calls that only read, since AWS takes every call as a POST.
func awsRead(request harness.Request) bool {
	return harness.Body("Action=Get")(request) || harness.Body("Action=List")(request) ||
		strings.Contains(request.Header.Get("X-Amz-Target"), ".Get")
}

// asIAM describes a group by its path.
func asIAM(s iamSubject) iamSubject {
	s.open, s.harmless = new(awsiam.Accounts).Open, awsRead
	s.ref = func(name string, maxAge time.Duration) iam.Ref {
		return iam.Ref{Group: name, Policies: true, MaxAge: maxAge}
	}
	s.value = func(state iam.State) string { return strings.Trim(state.Path, "/") }
	s.create = func(ctx context.Context, provider iam.Provider, name, value string) error {
		return provider.Apply(ctx, iam.CreateGroup{Group: name, Path: "/" + value + "/"})
	}
	s.remove = func(ctx context.Context, provider iam.Provider, name string) error {
		return provider.Apply(ctx, iam.DeleteGroup{Group: name})
	}
	return s
}

func TestIAMOnStrictServer(t *testing.T) {
	run(t, func(t *testing.T, h *harness.Harness) iamSubject {
		server := strictiam.Start(t)
		server.ShortPages(2)
		return asIAM(iamSubject{
			conn:             awsConnection(h, server.URL),
			wrongCredentials: map[string]string{"AWS_ACCESS_KEY_ID": strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY": "not-this-one"},
			write:            func(name, value string) { server.PutGroup(strictiam.Group{Name: name, Path: "/" + value + "/"}) },
		})
	})
}

func TestIAMOnMoto(t *testing.T) {
	run(t, func(t *testing.T, h *harness.Harness) iamSubject {
		return asIAM(iamSubject{
			conn: awsConnection(h, h.Stack.AWS.URL),
			write: func(name, value string) {
				// Moto cannot change a path alone, so the group is made anew.
				_, err := h.IAM().DeleteGroup(t.Context(), &iamsdk.DeleteGroupInput{GroupName: &name})
				if !errors.As(err, new(*iamtypes.NoSuchEntityException)) {
					h.Must(err)
				}
				_, err = h.IAM().CreateGroup(t.Context(), &iamsdk.CreateGroupInput{GroupName: &name, Path: aws.String("/" + value + "/")})
				h.Must(err)
			},
		})
	})
}

func awsStoreSubject(h *harness.Harness, prefix string, write func(name, value string)) storeSubject {
	return asStore(prefix, storeSubject{open: awsstore.Open, conn: awsConnection(h, h.Stack.AWS.URL), write: write, harmless: awsRead})
}

func TestSecretsManager(t *testing.T) {
	run(t, func(t *testing.T, h *harness.Harness) storeSubject {
		api := secretsmanager.NewFromConfig(h.Stack.AWS.Config())
		return awsStoreSubject(h, "", func(name, value string) {
			_, err := api.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &name, SecretString: &value})
			if errors.As(err, new(*secretstypes.ResourceExistsException)) {
				_, err = api.PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{SecretId: &name, SecretString: &value})
			}
			h.Must(err)
		})
	})
}

func TestParameterStore(t *testing.T) {
	run(t, func(t *testing.T, h *harness.Harness) storeSubject {
		api := ssm.NewFromConfig(h.Stack.AWS.Config())
		return awsStoreSubject(h, store.ParameterPrefix+"/conformance/", func(name, value string) {
			_, err := api.PutParameter(t.Context(), &ssm.PutParameterInput{
				Name: aws.String("/conformance/" + name), Value: &value, Type: ssmtypes.ParameterTypeSecureString, Overwrite: aws.Bool(true),
			})
			h.Must(err)
		})
	})
}

// onStrictServer and onMoto run a store's cases on each, since the two were written apart.
func onStrictServer(t *testing.T, describe func(*harness.Harness, aws.Config) writable) {
	runWritable(t, func(t *testing.T, h *harness.Harness) writable {
		server := strictstores.Start(t)
		server.ShortPages(2)
		return describe(h, server.Config())
	})
}

func onMoto(t *testing.T, describe func(*harness.Harness, aws.Config) writable) {
	runWritable(t, func(_ *testing.T, h *harness.Harness) writable {
		s := describe(h, h.Stack.AWS.Config())
		s.serial = true
		return s
	})
}

func TestWritingSecretsManager(t *testing.T)       { onStrictServer(t, writableSecrets) }
func TestWritingSecretsManagerOnMoto(t *testing.T) { onMoto(t, writableSecrets) }
func TestWritingParameterStore(t *testing.T)       { onStrictServer(t, writableParameters) }
func TestWritingParameterStoreOnMoto(t *testing.T) { onMoto(t, writableParameters) }

func writableSecrets(h *harness.Harness, config aws.Config) writable {
	api := secretsmanager.NewFromConfig(config)
	return writable{
		open: awsstore.Open, conn: awsConnection(h, *config.BaseEndpoint), separator: "/",
		abilities: store.Abilities{Binary: true, MaxSize: 64 << 10, Marks: true, CreateOnly: true, CheckAndSet: true, Recoverable: true},
		seed: func(name, value string, has tags) {
			input := &secretsmanager.CreateSecretInput{Name: &name, SecretString: &value}
			for key, value := range has {
				input.Tags = append(input.Tags, secretstypes.Tag{Key: &key, Value: &value})
			}
			_, err := api.CreateSecret(h.Context(), input)
			h.Must(err)
		},
		tags: func(name string) tags {
			secret, err := api.DescribeSecret(h.Context(), &secretsmanager.DescribeSecretInput{SecretId: &name})
			h.Must(err)
			has := tags{}
			for _, tag := range secret.Tags {
				has[*tag.Key] = *tag.Value
			}
			return has
		},
	}
}

func writableParameters(h *harness.Harness, config aws.Config) writable {
	api := ssm.NewFromConfig(config)
	return writable{
		open: awsstore.Open, conn: awsConnection(h, *config.BaseEndpoint), root: store.ParameterPrefix, lead: "/", separator: "/",
		abilities: store.Abilities{MaxSize: 4 << 10, Marks: true, CreateOnly: true},
		seed: func(name, value string, has tags) {
			input := &ssm.PutParameterInput{Name: &name, Value: &value, Type: ssmtypes.ParameterTypeSecureString}
			for key, value := range has {
				input.Tags = append(input.Tags, ssmtypes.Tag{Key: &key, Value: &value})
			}
			_, err := api.PutParameter(h.Context(), input)
			h.Must(err)
		},
		tags: func(name string) tags {
			out, err := api.ListTagsForResource(h.Context(), &ssm.ListTagsForResourceInput{ResourceType: ssmtypes.ResourceTypeForTaggingParameter, ResourceId: &name})
			h.Must(err)
			has := tags{}
			for _, tag := range out.TagList {
				has[*tag.Key] = *tag.Value
			}
			return has
		},
	}
}
