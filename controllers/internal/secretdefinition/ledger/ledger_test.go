package ledger

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers/store"
)

// Every later release must read this, and find the password in it.
const version1 = `{"version":1,"namespace":"shop","name":"db","entries":[{"salt":"SALT","order":"0a1b",` +
	`"backend":{"name":"vault","scope":"Shared"},"leaseID":"db/creds/app/1","ttlNanoseconds":3600000000000,` +
	`"expires":"2030-01-01T01:00:00Z","renewable":true,"login":{"id":"2c3d","due":"2030-01-01T00:20:00Z","expires":"2030-01-01T00:30:00Z"},` +
	`"seals":{"fields":["password"],"values":"43e08429d3d21a7b91eb58e5a96c1995e544bf2de4a77944b87a52a87f3a2434"}}],"restedAt":"2030-01-01T00:05:00Z"}`

func TestStoredFormat(t *testing.T) {
	read := func(text string) (*Record, error) {
		configMap := &corev1.ConfigMap{Data: map[string]string{"record.json": text}}
		configMap.Name = "credkeel-issued-ad9c1afeaa0fadad5e4667fe1cfdb6a8"
		configMap.Namespace = "operator"
		return Store{API: fake.NewFakeClient(configMap), Namespace: "operator"}.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "db"})
	}
	record, err := read(version1)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(version1, record.encode()); diff != "" {
		t.Errorf("written back (-want +got):\n%s", diff)
	}
	if !record.Entries[0].In(data{"password": []byte("held"), "other": nil}) {
		t.Error("the credentials were not recognised")
	}
	for _, unfit := range []string{"", strings.Replace(version1, `"version":1`, `"version":2`, 1), strings.Replace(version1, "shop", "bank", 1)} {
		if _, err := read(unfit); failure.Reason(err) != corev1alpha1.ReasonConflict {
			t.Errorf("%.50q: got %v, want a conflict", unfit, err)
		}
	}
}

func TestSealsTellContentsApart(t *testing.T) {
	content := rapid.MapOfN(rapid.StringMatching(`[ab]{1,2}`), rapid.SliceOfN(rapid.ByteRange('a', 'b'), 1, 2), 1, 2)
	rapid.Check(t, func(t *rapid.T) {
		rendered, other := content.Draw(t, "rendered"), content.Draw(t, "other")
		e := NewEntry(&store.Order{}, Backend{}, store.Issued{}, data{"password": []byte("held")})
		e.SealContent(rendered, rendered)
		same := cmp.Equal(rendered, other)
		if !e.In(rendered) || e.In(other) != same || e.Yields(rendered, other) != same {
			t.Fatalf("equal: %v; In: %v; Yields: %v", same, e.In(other), e.Yields(rendered, other))
		}
	})
}

func TestIssuingIsBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var record Record
		start := time.Unix(1e9, 0)
		now, issued := start, 0
		for i, seconds := range rapid.SliceOfN(rapid.IntRange(0, 200), 30, 200).Draw(t, "pauses") {
			if now = now.Add(time.Duration(seconds) * time.Second); !now.Before(record.AllowedAt()) {
				record.Spend(now)
				issued++
			}
			if issued < min(i+1, Burst) || issued > Burst+int(now.Sub(start)/Pace) {
				t.Fatalf("%d of %d allowed in %v", issued, i+1, now.Sub(start))
			}
		}
	})
}
