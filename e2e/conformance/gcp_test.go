package conformance

import (
	"maps"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/fakegcp"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/gcpsm"
	"github.com/credkeel/credkeel/providers/store"
)

const gcpAccount = "conformance@shop-prod.iam.gserviceaccount.com"

func gcpConnection(gcp *fakegcp.Server, location string, permissions ...string) providers.Connection {
	gcp.Allow(gcpAccount, "", permissions...)
	return providers.Connection{
		Spec:        corev1alpha1.BackendSpec{GCP: &corev1alpha1.GCP{Project: fakegcp.Project, Location: location}},
		Credentials: map[string]string{"credentials.json": gcp.GoogleKey(gcpAccount)},
		HTTP:        gcp.Client(),
	}
}

func TestGCPSecretManager(t *testing.T) {
	run(t, func(t *testing.T, _ *harness.Harness) storeSubject {
		gcp := fakegcp.Start(t)
		replaced := gcp.GoogleKey(gcpAccount)
		return asStore("", storeSubject{
			open:             gcpsm.Open,
			conn:             gcpConnection(gcp, "", fakegcp.Read),
			wrongCredentials: map[string]string{"credentials.json": replaced},
			write:            func(name, value string) { gcp.Put("", name, value) },
			harmless:         harness.Path("/token"),
		})
	})
}

func TestWritingGCPSecretManager(t *testing.T)         { runWritable(t, writableGCP("")) }
func TestWritingRegionalGCPSecretManager(t *testing.T) { runWritable(t, writableGCP("europe-west1")) }

func writableGCP(location string) func(*testing.T, *harness.Harness) writable {
	return func(t *testing.T, _ *harness.Harness) writable {
		gcp := fakegcp.Start(t)
		gcp.ShortPages(2)
		return writable{
			open: gcpsm.Open, conn: gcpConnection(gcp, location, fakegcp.Find, fakegcp.Push, fakegcp.Delete), separator: "--",
			abilities: store.Abilities{Binary: true, MaxSize: 64 << 10, Marks: true, Recoverable: true},
			seed: func(name, value string, has tags) {
				gcp.Put(location, name, value)
				gcp.Edit(location, name, func(secret *fakegcp.Secret) { secret.Labels = has })
			},
			tags: func(name string) tags {
				secret, both := gcp.Get(location, name), tags{}
				maps.Copy(both, secret.Labels)
				maps.Copy(both, secret.Annotations)
				return both
			},
		}
	}
}
