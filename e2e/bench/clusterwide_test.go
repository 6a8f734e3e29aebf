package bench

import (
	"testing"
	"time"

	k8sfields "k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// BenchmarkClusterWide is Converge/SecretDefinitions without --watch-namespaces, on a control plane of its own.
func BenchmarkClusterWide(b *testing.B) {
	const n = 1000
	r := newRigOn(b, harness.New(b).PrivateCluster("*"))
	r.crowdedNamespace(unrelatedSecrets)
	work := r.definitions(n)
	r.againstFloor(func() time.Duration {
		r.deleteOtherDefinitions()
		took := r.untilReady([]load{work}, func() {
			r.operator = r.Launch(r.profiled(), r.WithVault(r.vault.URL), r.WithRabbitMQ(r.broker.URL), r.WithAWS(r.aws.URL))
		})
		b.ReportMetric(r.cpu(), "s-cpu")
		b.ReportMetric(r.apiWrites()/n, "writes/object")
		r.reportMemory()
		r.operator.Stop()
		return took
	})
}

// deleteOtherDefinitions keeps the operator from taking on those of the floor as well.
func (r *rig) deleteOtherDefinitions() {
	var all secretsv1alpha1.SecretDefinitionList
	r.Must(r.Client.List(r.Context(), &all, client.MatchingFieldsSelector{Selector: k8sfields.OneTermNotEqualSelector("metadata.namespace", r.namespace)}))
	r.each(len(all.Items), func(i int) error { return r.Client.Delete(r.Context(), &all.Items[i]) })
}
