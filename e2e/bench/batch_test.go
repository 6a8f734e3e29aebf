package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictstores"
)

// BenchmarkIdleOnAWS counts the calls of 1,000 idle definitions that each read a secret or a parameter of
// their own. A round is 1,000 names read, and comes a little more often than once in an interval.
func BenchmarkIdleOnAWS(b *testing.B) {
	const definitions, interval, measured = 1000, 10 * time.Second, 5
	for _, work := range []struct{ name, prefix string }{{"SecretsManager", "app/"}, {"ParameterStore", "ssm:/app/"}} {
		b.Run(work.name, func(b *testing.B) {
			h, account := harness.New(b), strictstores.Start(b)
			r := &rig{Harness: h, b: b, namespace: h.Namespace()}
			proxy := h.Proxy(account.URL)
			proxy.After(func(harness.Request) { time.Sleep(backendDelay) })
			secrets, parameters := secretsmanager.NewFromConfig(account.Config()), ssm.NewFromConfig(account.Config())
			r.each(definitions, func(i int) (err error) {
				path := fmt.Sprint(work.prefix, i)
				if name, isParameter := strings.CutPrefix(path, "ssm:"); isParameter {
					_, err = parameters.PutParameter(h.Context(), &ssm.PutParameterInput{Name: &name, Value: &name, Type: ssmtypes.ParameterTypeSecureString})
				} else {
					_, err = secrets.CreateSecret(h.Context(), &secretsmanager.CreateSecretInput{Name: &name, SecretString: &name})
				}
				if err != nil {
					return err
				}
				d := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(r.namespace, fmt.Sprint("definition-", i))}
				d.Spec.BackendRef = &corev1alpha1.BackendRef{Name: "aws"}
				d.Spec.KeysMap = map[string]secretsv1alpha1.KeySource{"value": {Source: secretsv1alpha1.Source{Path: path}}}
				return h.Client.Create(h.Context(), d)
			})

			wait := r.watchReady(load{&secretsv1alpha1.SecretDefinitionList{}, r.namespace, definitions})
			r.operator = h.Operator(harness.Controllers("secretdefinition"), harness.Watch(r.namespace), harness.Flags("--refresh-interval="+interval.String()))
			meta := harness.Meta(r.operator.Namespace, "aws")
			h.Create(
				&corev1.Secret{ObjectMeta: meta, StringData: map[string]string{"AWS_ACCESS_KEY_ID": "local", "AWS_SECRET_ACCESS_KEY": "local-secret-key"}},
				&corev1alpha1.Backend{ObjectMeta: meta, Spec: corev1alpha1.BackendSpec{
					AWS:    &corev1alpha1.AWS{Region: account.Config().Region, Endpoint: corev1alpha1.URL(proxy.URL), SecretRef: &corev1alpha1.SecretRef{Name: meta.Name}},
					QPS:    new(int32(0)),
					Grants: []corev1alpha1.Grant{{Namespaces: []string{r.namespace}, Secrets: &corev1alpha1.SecretsGrant{Paths: []string{work.prefix + "*"}}}},
				}})
			wait()

			time.Sleep(2 * interval)
			callsBefore, batchesBefore := len(account.Calls()), len(account.Batches())
			time.Sleep(measured * interval)
			calls, batches := len(account.Calls())-callsBefore, account.Batches()[batchesBefore:]
			names := calls - len(batches)
			for _, batch := range batches {
				names += len(batch.Names)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(calls)*definitions/float64(names), "calls/round")
			b.ReportMetric(float64(calls)/measured, "calls/interval")
		})
	}
}
