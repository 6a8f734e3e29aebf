package user

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

func TestKilledInRotation(t *testing.T) {
	t.Parallel()
	f := newFragile(t)
	v := f.vhost()
	u := f.ready(spec{Rotation: overlapOf(0)})
	facts := append(f.furnish(u.Status.Username, v), "owned")
	// The record, the new user and its three entries, the Secret and status; then the old user, the record and the Secret.
	f.eachKill(10, func(n int) bool {
		old, request := f.login(u), strconv.Itoa(n)
		killed := f.killAfter(n, func() { f.askRotation(u, request) }, func() bool {
			return f.synced(u) && u.Status.Rotation.Request == request && u.Status.Rotation.PreviousUsername == ""
		})
		if killed {
			published := f.login(u)
			f.holds(published.name, facts...)
			f.Must(f.Login(published.name, published.password, string(v)))
			f.Must(f.Get(u))
			u.Status = user{}.Status
			f.Must(f.Client.Status().Update(f.Context(), u))
			f.op.Restart()
		}
		f.rotationIs(u, request, "")
		current := f.login(u)
		f.equal("switched exactly once", true, current.name != old.name)
		f.gone(old.name)
		f.holds(current.name, facts...)
		f.work(v, current)
		return killed
	})
}

// laggard is a client that logs in again and again, each time with the oldest copy of the
// Secret that it read no longer than lag ago.
type laggard struct {
	logins   int
	used     []login
	failures []error
}

func (l *laggard) run(ctx context.Context, w *world, u *user, in vhost, lag time.Duration) {
	type copyOfSecret struct {
		login
		read time.Time
	}
	var copies []copyOfSecret
	for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
		read := time.Now()
		data, err := w.Secret(w.ns, w.generated(u).Name)
		if err != nil {
			l.failures = append(l.failures, err)
			continue
		}
		copies = append(copies, copyOfSecret{login{data["username"], data["password"]}, read})
		if copies = slices.DeleteFunc(copies, func(c copyOfSecret) bool { return time.Since(c.read) > lag }); len(copies) == 0 {
			continue
		}
		// The newest copy shows that the Secret never names a user before it works.
		for _, c := range slices.CompactFunc([]copyOfSecret{copies[0], copies[len(copies)-1]}, func(a, b copyOfSecret) bool { return a.login == b.login }) {
			age := time.Since(c.read)
			if err := w.Login(c.name, c.password, string(in)); err != nil {
				l.failures = append(l.failures, fmt.Errorf("%s, from a copy %v old: %w", c.name, age, err))
			}
			if l.logins++; !slices.Contains(l.used, c.login) {
				l.used = append(l.used, c.login)
			}
		}
	}
}

func TestNoFailedLoginAcrossTenRotations(t *testing.T) {
	t.Parallel()
	const rotations, lag, overlap = 10, 2 * time.Second, 5 * time.Second
	f := newFragile(t)
	v := f.vhost()
	u := f.ready(spec{Permissions: all(v), Rotation: overlapOf(overlap)})

	var client laggard
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(f.Context())
	defer running.Wait()
	defer stop()
	app := u.DeepCopy()
	running.Go(func() { client.run(ctx, f.world, app, v, lag) })

	// Each request waits for the overlap before it, so a round's writes are: the old user, its
	// record and the Secret; then a new record, the new user, its permission and the switch.
	killAfterWrite := map[int]int{2: 1, 4: 5, 6: 6, 8: 7}
	var retired []login
	for round := 1; round <= rotations; round++ {
		old, request := f.login(u), strconv.Itoa(round)
		ask := func() { f.askRotation(u, request) }
		met := func() bool { return f.Get(u) == nil && u.Status.Rotation.Request == request }
		if n, kill := killAfterWrite[round]; kill {
			f.equal("killed", true, f.killAfter(n, ask, met))
			f.op.Restart()
		} else {
			ask()
		}
		// After a slow restart, the overlap may already be over.
		f.Eventually(func() error {
			if !met() {
				return fmt.Errorf("status.rotation = %+v, want request %q", u.Status.Rotation, request)
			}
			return nil
		})
		if round > 1 {
			f.shutOut(retired[round-2].name, retired[round-2].password)
		}
		retired = append(retired, old)
	}
	f.rotationIs(u, strconv.Itoa(rotations), "")
	stop()
	running.Wait()

	t.Logf("%d logins", client.logins)
	for _, err := range client.failures {
		t.Error(err)
	}
	f.equal("credentials that the client went through", rotations+1, len(client.used))
	f.work(v, f.login(u))
	// AMQP takes seconds over each refusal, so they are tried side by side.
	for _, dead := range retired {
		running.Go(func() {
			if f.Login(dead.name, dead.password, string(v)) == nil {
				t.Errorf("retired credentials of %s still log in", dead.name)
			}
		})
	}
}
