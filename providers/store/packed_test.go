package store

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestPackingLosesNothing(t *testing.T) {
	bytes := rapid.SliceOf(rapid.Byte())
	field := rapid.Map(bytes, func(value []byte) json.RawMessage { return value })
	rapid.Check(t, func(t *rapid.T) {
		asOf := time.Unix(1e9, 0)
		for _, want := range []State{
			{AsOf: asOf, Value: bytes.Draw(t, "value")},
			{AsOf: asOf, Fields: rapid.MapOf(rapid.String(), field).Draw(t, "fields")},
			{AsOf: asOf, Data: rapid.MapOf(rapid.String(), bytes).Draw(t, "data")},
		} {
			if diff := cmp.Diff(want, pack(want).unpack(asOf)); diff != "" {
				t.Fatalf("unpacked (-want +got):\n%s", diff)
			}
		}
	})
}
