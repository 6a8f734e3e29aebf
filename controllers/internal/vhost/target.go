package vhost

import (
	"context"
	"fmt"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

// target is the vhost that an object names. A sync and a deletion both start from it.
type target struct {
	pass  *pass
	name  string
	owner ownertag.Owner

	// The rest is filled in by read. have is the vhost as if it had not been closed.
	broker broker.VHosts
	exists bool
	have   broker.VHost
	closed *closure
}

func (t target) thing() loop.Thing { return loop.Thing{What: loop.VHost, Name: t.name} }

// read returns a copy with what the broker has.
func (t target) read(ctx context.Context, provider broker.Provider, read loop.Read) (_ target, asOf time.Time, err error) {
	var able bool
	if t.broker, able = provider.(broker.VHosts); !able {
		return t, asOf, failure.New(corev1alpha1.ReasonInvalidSpec, "%s cannot manage vhosts; name another Backend", t.pass.Backend)
	}
	if read.Lock {
		// No username holds a control character, so this lock is no user's.
		if err := t.pass.Lock(ctx, "\x00"+t.name); err != nil {
			return t, asOf, err
		}
	}
	found, asOf, err := t.broker.ObserveVHost(ctx, t.name, read.MaxAge)
	return t.with(found), asOf, err
}

func (t target) with(found *broker.VHost) target {
	if t.exists = found != nil; t.exists {
		t.have, t.closed = beforeClosing(*found)
	}
	return t
}

func (t target) put(text string, settings broker.VHostSettings) loop.Step {
	return loop.Step{Text: fmt.Sprintf("%s vhost %q", text, t.name), Do: func(ctx context.Context) error { return t.broker.PutVHost(ctx, t.name, settings) }}
}

// setLimit returns the step that gives a limit its value in limits, or lifts it if it has none there.
func (t target) setLimit(limit broker.Limit, limits map[broker.Limit]int) loop.Step {
	if value, set := limits[limit]; set {
		return loop.Step{Text: fmt.Sprintf("set limit %s to %d", limit, value), Do: func(ctx context.Context) error { return t.broker.SetVHostLimit(ctx, t.name, limit, value) }}
	}
	return loop.Step{Text: fmt.Sprintf("remove limit %s", limit), Do: func(ctx context.Context) error { return t.broker.ClearVHostLimit(ctx, t.name, limit) }}
}

// fromBroker quotes a name that only the broker knows, in a form fit for status.
func (t target) fromBroker(name string) string {
	if t.pass.Withholds() {
		return "(withheld)"
	}
	return fmt.Sprintf("%.128q", name)
}
