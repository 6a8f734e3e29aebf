package secretsmanager

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestANameStaysFoundWhileListingsMayLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r recent
		found := func(query string, listed map[string]bool) bool {
			r.complete(query, listed)
			return listed["db"]
		}
		found("a", map[string]bool{"db": true})
		time.Sleep(listingLag - time.Second)
		if !found("a", map[string]bool{}) || found("b", map[string]bool{}) {
			t.Error("a name must stay found by its own query, and by no other")
		}
		time.Sleep(time.Second)
		if found("a", map[string]bool{}) {
			t.Error("a name stays found past the lag")
		}
		found("a", map[string]bool{"db": true})
		if found("a", map[string]bool{"db": false}) || found("a", map[string]bool{}) {
			t.Error("a name stays found although its tags have stopped fitting")
		}
	})
}
