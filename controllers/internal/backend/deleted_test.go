package backend

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

type counted struct {
	providers.Client
	open *atomic.Int64
}

func (c counted) Close() error {
	c.open.Add(-1)
	return nil
}

func TestClientsOfDeletedBackendsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const kind = corev1alpha1.KindUser
		var open atomic.Int64
		config := testConfig()
		config.Open = map[corev1alpha1.Kind]Opener{kind: func(providers.Connection) (providers.Client, error) {
			open.Add(1)
			return counted{open: &open}, nil
		}}
		r := NewRegistry(config)
		useAndDelete := func(namespace, name string) {
			backend, key := broker(namespace, name)
			r.store(key, backend)
			b := r.lookup(key)
			var err error
			if b.connection, err = b.newConnection(settings{spec: backend.Spec}); err == nil {
				_, err = b.connection.client(kind, namespace)
			}
			if err != nil {
				t.Fatal(err)
			}
			r.store(key, nil)
		}
		kept := func(namespace, name string) bool {
			return r.Last(Request{Kind: kind, Namespace: namespace, Ref: &corev1alpha1.BackendRef{Name: name, Scope: corev1alpha1.ScopeLocal}}) != nil
		}

		useAndDelete("bank", "only")
		useAndDelete("shop", "first")
		for i := range 3 * maxDeleted {
			useAndDelete("shop", fmt.Sprint("flood-", i%2))
		}
		synctest.Wait()
		if got := open.Load(); got != maxDeleted+1 {
			t.Errorf("%d clients are open, want %d of shop's and one of bank's", got, maxDeleted)
		}
		if oldest, newest, neighbour := kept("shop", "first"), kept("shop", "flood-1"), kept("bank", "only"); oldest || !newest || !neighbour {
			t.Errorf("kept shop's oldest: %t, its newest: %t, bank's: %t; want all but the first", oldest, newest, neighbour)
		}

		time.Sleep(gracePeriod)
		synctest.Wait()
		if open.Load() != 0 || len(r.deleted) != 0 {
			t.Errorf("after the grace period %d clients are open, and %v is kept", open.Load(), r.deleted)
		}
	})
}
