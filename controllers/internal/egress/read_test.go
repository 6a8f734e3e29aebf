package egress

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"testing"

	"github.com/credkeel/credkeel/providers"
)

func TestAReplyIsReadWholeUpToTheLimit(t *testing.T) {
	reader := NewClient(policy()).Transport.(*transport)
	limit := int(policy().MaxReplyBytes)
	for _, size := range []int{0, 1, chunkBytes - 1, chunkBytes, chunkBytes + 1, limit + 1, limit} {
		sent := make([]byte, size)
		_, _ = rand.Read(sent)
		body, err := reader.read(t.Context(), bytes.NewReader(sent))
		if size > limit {
			if !errors.Is(err, providers.ErrUnavailable) {
				t.Errorf("%d bytes: got %v, want a refusal", size, err)
			}
		} else if got, _ := io.ReadAll(&body); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("%d bytes: got %d and %v", size, len(got), err)
		}
	}
}

func TestLongRepliesTakeTurns(t *testing.T) {
	reader := NewClient(policy()).Transport.(*transport)
	stream, server := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = reader.read(t.Context(), stream)
	}()
	// The write returns once its last byte is read, which takes the turn.
	_, _ = server.Write(make([]byte, chunkBytes+1))

	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := reader.read(impatient, bytes.NewReader(make([]byte, chunkBytes-1))); err != nil {
		t.Errorf("a short reply had to wait: %v", err)
	}
	long := bytes.NewReader(make([]byte, 2*chunkBytes))
	if _, err := reader.read(impatient, long); !errors.Is(err, context.Canceled) || long.Len() != chunkBytes {
		t.Errorf("a second long reply was read down to %d bytes, with %v; want it to wait after one chunk", long.Len(), err)
	}

	_ = server.Close()
	<-done
	if _, err := reader.read(t.Context(), long); err != nil {
		t.Errorf("after the first had ended: %v", err)
	}
}
