package content

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/providers/store"
)

// uniformStore has the same secret at every path.
type uniformStore struct {
	store.Provider
	state store.State
	reads int
}

func (s *uniformStore) Observe(context.Context, store.Ref) (store.State, error) {
	s.reads++
	return s.state, nil
}

func TestReadingStopsPastSixteenMiB(t *testing.T) {
	const size, nameBytes = 1 << 20, 8
	shortFields := map[string]json.RawMessage{}
	for i := range size / (fieldCost + nameBytes) {
		shortFields[fmt.Sprintf("%0*d", nameBytes, i)] = nil
	}
	for name, state := range map[string]store.State{"one value": {Value: make([]byte, size)}, "short fields": {Fields: shortFields}} {
		observe := func(paths int) (reads int, err error) {
			r := &Spec{}
			for i := range paths {
				r.reads = append(r.reads, read{ref: store.Ref{Path: fmt.Sprint(i)}, optional: true})
			}
			provider := &uniformStore{state: state}
			_, _, err = r.Read(t.Context(), provider, grant.All(), 0)
			return provider.reads, err
		}
		if _, err := observe(16); err != nil {
			t.Errorf("%s, at the limit: %v", name, err)
		}
		reads, err := observe(maxReads)
		if err == nil || failure.Reason(err) != corev1alpha1.ReasonInvalidSpec || !strings.Contains(err.Error(), "16 MiB") || reads != 17 {
			t.Errorf("%s, past the limit: got %v after %d reads, want InvalidSpec after 17", name, err, reads)
		}
	}
}
