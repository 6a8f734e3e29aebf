package secretdefinition

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers/store"
)

// uniformStore has the same value at every path.
type uniformStore struct {
	store.Provider
	value []byte
	reads int
}

func (s *uniformStore) Observe(context.Context, store.Ref) (store.State, error) {
	s.reads++
	return store.State{Value: s.value}, nil
}

func TestReadingStopsPastSixteenMiB(t *testing.T) {
	observe := func(paths int) (reads int, err error) {
		r := &request{}
		for i := range paths {
			r.reads = append(r.reads, read{ref: store.Ref{Path: fmt.Sprint(i)}, optional: true})
		}
		provider := &uniformStore{value: make([]byte, 1<<20)}
		_, err = (&task{request: r}).observeStore(t.Context(), provider, 0)
		return provider.reads, err
	}
	if _, err := observe(16); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	reads, err := observe(maxReads)
	if err == nil || failure.Reason(err) != corev1alpha1.ReasonInvalidSpec || !strings.Contains(err.Error(), "16 MiB") || reads != 17 {
		t.Errorf("past the limit: got %v after %d reads, want InvalidSpec after 17", err, reads)
	}
}
