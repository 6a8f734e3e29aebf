// Package faults changes objects of every kind while everything around the operator fails, and
// feeds it input past its limits. docs/reference/reliability.md states what must hold.
package faults

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

var (
	seed = flag.Uint64("seed", 1, "decides the faults' order and the changes; 0 draws one")
	soak = flag.Duration("soak", 0, "start further rounds for this long, with the slow faults too")
	only = flag.String("only", "", "deal only the faults whose names match this regular expression")
)

func TestMain(m *testing.M) { harness.Main(m) }

// A round deals every fault once. Most do not wait for the last one's damage to be repaired.
func TestFaults(t *testing.T) {
	t.Parallel()
	chosen := *seed
	if chosen == 0 {
		chosen = rand.Uint64()
	}
	t.Logf("seed %d", chosen)
	w := newWorld(t, rand.New(rand.NewPCG(chosen, 0)))
	w.await("the first objects", w.asDeclared)
	w.await("the load at rest", func() (err error) {
		w.atRest, err = w.operator.load()
		return err
	})

	deck := quickFaults()
	if *soak > 0 {
		deck = slices.Concat(deck, slowFaults())
	}
	deck = slices.DeleteFunc(deck, func(f fault) bool { return !regexp.MustCompile(*only).MatchString(f.name) })
	if len(deck) == 0 {
		t.Fatalf("no fault's name matches %q", *only)
	}
	for end := time.Now().Add(*soak); !t.Failed(); {
		for _, i := range w.random.Perm(len(deck)) {
			w.note("fault: %s", deck[i].name)
			deck[i].strike(w)
			w.await("nothing to have piled up", w.nothingPiledUp)
		}
		w.note("the round is over")
		w.await("everything to be as declared", w.asDeclared)
		// Amid faults a new password often falls into one reconcile with a rename, which only creates.
		for _, object := range slices.Concat(w.all(importedUser), w.all(storedSecret)) {
			w.rotate(object)
		}
		w.await("new passwords to arrive", w.asDeclared)
		w.await("nothing to have piled up", w.nothingPiledUp)
		w.checkHistory()
		w.note("the round is judged")
		if time.Now().After(end) {
			return
		}
	}
}
