package aws

import (
	"net/http"
	"strings"
	"testing"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/awsstore"
	"github.com/credkeel/credkeel/providers/store"
)

// stores seeds moto's two stores.
type stores struct {
	h          *harness.Harness
	secrets    *secretsmanager.Client
	parameters *ssm.Client
}

func storesOf(h *harness.Harness) stores {
	config := h.Stack.AWS.Config()
	return stores{h: h, secrets: secretsmanager.NewFromConfig(config), parameters: ssm.NewFromConfig(config)}
}

func (s stores) create(input secretsmanager.CreateSecretInput) *secretsmanager.CreateSecretOutput {
	out, err := s.secrets.CreateSecret(s.h.Context(), &input)
	s.h.Must(err)
	return out
}

func (s stores) createText(name, value string) *secretsmanager.CreateSecretOutput {
	return s.create(secretsmanager.CreateSecretInput{Name: &name, SecretString: &value})
}

func (s stores) putVersion(name, value string, stages ...string) {
	_, err := s.secrets.PutSecretValue(s.h.Context(), &secretsmanager.PutSecretValueInput{SecretId: &name, SecretString: &value, VersionStages: stages})
	s.h.Must(err)
}

func (s stores) putParameter(name, value string) {
	_, err := s.parameters.PutParameter(s.h.Context(),
		&ssm.PutParameterInput{Name: &name, Value: &value, Type: ssmtypes.ParameterTypeSecureString, Overwrite: awssdk.Bool(true)})
	s.h.Must(err)
}

// read is one Observe, and either its value or its error.
type read struct {
	path, version string
	class         error
	want          string
}

func checkReads(t *testing.T, provider store.Provider, reads ...read) {
	t.Helper()
	for _, r := range reads {
		state, err := provider.Observe(t.Context(), store.Ref{Path: r.path, Version: r.version})
		if r.class != nil {
			wantError(t, err, r.class, r.want)
		} else if err != nil || string(state.Value) != r.want {
			t.Errorf("%s at %q is %q, %v; want %q", r.path, r.version, state.Value, err, r.want)
		}
	}
}

func openStores(h *harness.Harness, url string) store.Provider {
	provider, err := awsstore.Open(connection(h, url))
	h.Must(err)
	return provider
}

func TestSecretsManagerNamesAndVersions(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	s, name := storesOf(h), harness.Name("shop")
	longStage := strings.Repeat("stage-", 6)
	first := s.createText(name, "one")
	s.putVersion(name, "two")
	s.putVersion(name, "staged", "next", longStage)
	s.createText("/"+name+"/slashed", "with a slash")
	s.createText("/"+name, "shadowed")
	s.create(secretsmanager.CreateSecretInput{Name: new(name + "/empty")})
	s.createText(name+"/deleted", "gone")
	_, err := s.secrets.DeleteSecret(t.Context(), &secretsmanager.DeleteSecretInput{SecretId: new(name + "/deleted")})
	h.Must(err)

	checkReads(t, openStores(h, h.Stack.AWS.URL),
		read{path: name, want: "two"},
		read{path: name, version: "AWSPREVIOUS", want: "one"},
		read{path: name, version: "awscurrent", want: "two"},
		read{path: name, version: *first.VersionId, want: "one"},
		read{path: name, version: "next", want: "staged"},
		read{path: name, version: longStage, want: "staged"},
		read{path: name + "/slashed", want: "with a slash"},
		read{path: name, version: "AWSPENDING", class: providers.ErrNotFound, want: `staging label or version id "AWSPENDING"`},
		read{path: name, version: strings.Repeat("v", 257), class: providers.ErrInvalid, want: "limit of 256"},
		read{path: strings.ToUpper(name), class: providers.ErrNotFound, want: "letter case"},
		read{path: name + "/empty", class: providers.ErrNotFound, want: "no value yet"},
		read{path: name + "/deleted", class: providers.ErrNotFound, want: "scheduled for deletion"},
	)
}

func TestParameterNamesAndVersions(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	s, bare := storesOf(h), harness.Name("shop")
	name := "/" + bare + "/db"
	s.putParameter(bare, "without a slash")
	s.putParameter(name, "one")
	s.putParameter(name, "two")
	_, err := s.parameters.LabelParameterVersion(t.Context(),
		&ssm.LabelParameterVersionInput{Name: &name, ParameterVersion: awssdk.Int64(1), Labels: []string{"stable"}})
	h.Must(err)

	checkReads(t, openStores(h, h.Stack.AWS.URL),
		read{path: "ssm:" + name, want: "two"},
		read{path: "ssm:" + name, version: "1", want: "one"},
		read{path: "ssm:" + name, version: "stable", want: "one"},
		read{path: "ssm:/" + bare, want: "without a slash"},
		read{path: "ssm:" + name, version: "3", class: providers.ErrNotFound, want: `version or label "3"`},
		read{path: "ssm:" + name, version: "beta", class: providers.ErrNotFound, want: `version or label "beta"`},
		read{path: "ssm:" + name, version: "1/../x", class: providers.ErrInvalid, want: "nor a label"},
		read{path: "ssm:" + strings.ToUpper(name), class: providers.ErrNotFound, want: "letter case"},
		read{path: name, class: providers.ErrNotFound, want: "write ssm: before a parameter"},
	)
}

// Secrets Manager does not fill in the stage before it evaluates a condition on secretsmanager:VersionStage.
func TestAPolicyThatAllowsOnlySomeStages(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	s, name, longStage := storesOf(h), harness.Name("shop"), strings.Repeat("stage-", 6)
	first := s.createText(name, "one")
	s.putVersion(name, "two")
	s.putVersion(name, "staged", longStage)
	s.createText("/"+name+"/slashed", "with a slash")
	proxy := h.Proxy(h.Stack.AWS.URL)
	proxy.Fail(http.StatusBadRequest, `{"__type":"AccessDeniedException","Message":"not authorized to perform: secretsmanager:GetSecretValue"}`,
		harness.Body(`"SecretId"`), harness.Not(harness.Body(`"VersionStage":"AWSCURRENT"`)), harness.Not(harness.Body(`"VersionStage":"`+longStage)))

	checkReads(t, openStores(h, proxy.URL),
		read{path: name, want: "two"},
		read{path: name + "/slashed", want: "with a slash"},
		// A label as long as a version id is first tried as one.
		read{path: name, version: longStage, want: "staged"},
		read{path: name, version: longStage + "x", class: providers.ErrRejected, want: "denied secretsmanager:GetSecretValue"},
		read{path: name, version: "AWSPREVIOUS", class: providers.ErrRejected, want: "denied secretsmanager:GetSecretValue"},
		read{path: name, version: *first.VersionId, class: providers.ErrRejected, want: "denied secretsmanager:GetSecretValue"},
		read{path: name + "/missing", class: providers.ErrNotFound, want: "no secret"},
	)
}

// Moto has no policies and no KMS refusals, so a proxy gives those answers.
func TestStoreRefusals(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	name := harness.Name("shop")
	storesOf(h).createText("/"+name, "allowed")
	proxy := h.Proxy(h.Stack.AWS.URL)
	provider := openStores(h, proxy.URL)
	answer := func(status int, body, requestPart string) { proxy.Fail(status, body, harness.Body(requestPart)) }
	const denied = `{"__type":"AccessDeniedException","Message":"not authorized"}`

	answer(http.StatusBadRequest, denied, `"SecretId":"`+name)
	answer(http.StatusBadRequest, denied, `"SecretId":"/missing-`+name)
	answer(http.StatusBadRequest, denied, `"/denied"`)
	answer(http.StatusBadRequest, `{"__type":"AccessDeniedException","Message":"Access to KMS is not allowed"}`, `"SecretId":"sealed"`)
	answer(http.StatusBadRequest, `{"__type":"AccessDeniedException","Message":"User: x is not authorized to perform: kms:Decrypt on resource: y"}`, `"SecretId":"/sealed-`+name)
	answer(http.StatusBadRequest, `{"__type":"InvalidKeyId"}`, `"Name":"/sealed"`)
	answer(http.StatusBadRequest, `{"__type":"ResourceNotFoundException","Message":"Secrets Manager can't find the specified secret value for staging label: AWSCURRENT"}`, `"SecretId":"empty"`)
	answer(http.StatusOK, `{"Name":"billing","SecretString":"theirs"}`, `"SecretId":"billing-AbCdEf"`)
	answer(http.StatusOK, `{"Parameter":{"Name":"/BILLING/db","Value":"theirs"}}`, `"Name":"/billing/db"`)

	checkReads(t, provider,
		// A policy that names one spelling denies the other.
		read{path: name, want: "allowed"},
		read{path: name + "/other", class: providers.ErrRejected, want: "denied secretsmanager:GetSecretValue"},
		// So a secret counts as missing only if both are.
		read{path: "missing-" + name, class: providers.ErrRejected, want: "on both names"},
		read{path: "ssm:/denied", class: providers.ErrRejected, want: "ssm:GetParameter"},
		read{path: "sealed", class: providers.ErrRejected, want: "kms:Decrypt"},
		read{path: "sealed-" + name, class: providers.ErrRejected, want: "kms:Decrypt"},
		read{path: "ssm:/sealed", class: providers.ErrRejected, want: "kms:Decrypt"},
		read{path: "empty", class: providers.ErrNotFound, want: "no value yet; put one"},
		// Were a service to match loosely, its answer for another name is still not used.
		read{path: "billing-AbCdEf", class: providers.ErrNotFound, want: "no secret"},
		read{path: "ssm:/billing/db", class: providers.ErrNotFound, want: "no parameter"},
	)
}
