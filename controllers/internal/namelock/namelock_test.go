package namelock

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAWaiterHoldsNoNameUntilItHasAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table Table
		lock := func(names ...string) (func(), error) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			return table.Lock(ctx, names...)
		}
		unlockA, err := lock("a")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := lock("b", "a"); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("took a held name: %v", err)
		}

		waited := make(chan error)
		go func() {
			_, err := lock("b", "a")
			waited <- err
		}()
		synctest.Wait()
		unlockB, err := lock("b")
		if err != nil {
			t.Fatalf("a waiter holds b: %v", err)
		}
		unlockA()
		unlockB()
		if err := <-waited; err != nil {
			t.Errorf("the waiter never got the names: %v", err)
		}
	})
}
