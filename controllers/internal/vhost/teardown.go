package vhost

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/ownertag"
	"github.com/credkeel/credkeel/providers/broker"
)

// teardown deletes or releases a deleted object's vhost. Observe returns a copy with the rest filled in.
//
// One reading does not prove a vhost empty, since messages and connections show late, and a client may be about to
// connect. So an unused vhost is closed first, and deleted once it has stayed unused for as long as the lag.
type teardown struct {
	target
	memory *sync.Map

	usage broker.Usage
	// quietFor is how long the vhost had been closed and unused when usage was read.
	quietFor time.Duration
}

func (t teardown) Observe(ctx context.Context, provider broker.Provider, read loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	// Any pass that does not see it closed and unused starts the wait anew.
	since, wasQuiet := t.memory.LoadAndDelete(t.pass.Object.UID)
	if t.target, asOf, err = t.read(ctx, provider, read); err != nil || !t.owns() || !t.deletes() || t.forced() {
		return t, asOf, err
	}
	if t.usage, err = t.broker.Usage(ctx, t.name); err != nil || !t.isShut() || t.inUse() != "" {
		return t, asOf, err
	}
	if !wasQuiet {
		since = time.Now()
	}
	if t.quietFor = asOf.Sub(since.(time.Time)); !t.provenEmpty() {
		t.memory.Store(t.pass.Object.UID, since)
	}
	return t, asOf, nil
}

// owns is false for a vhost that still has the predecessor's tag, which was never taken over.
func (t teardown) owns() bool {
	verdict, _ := t.owner.Judge(t.have.Tags)
	return verdict == ownertag.ThisObject
}

func (t teardown) deletes() bool {
	return t.pass.Object.Spec.DeletionPolicy == corev1alpha1.DeletionPolicyDelete
}

func (t teardown) forced() bool {
	return t.pass.Object.Annotations[brokerv1alpha1.DeleteMessagesAnnotation] == "true"
}

func (t teardown) provenEmpty() bool {
	return t.isShut() && t.inUse() == "" && t.quietFor >= broker.UsageLag
}

// inUse says what a deletion would destroy. It has no counts, which would change status at every pass.
func (t teardown) inUse() string {
	var uses []string
	if len(t.usage.NotEmpty) > 0 {
		uses = append(uses, "holds messages, in queue "+t.fromBroker(t.usage.NotEmpty[0])+" for one")
	}
	if t.usage.Connections > 0 {
		uses = append(uses, "has connections")
	}
	return strings.Join(uses, ", and ")
}

func (t teardown) Plan(now time.Time) (plan loop.Plan, _ error) {
	switch {
	case !t.owns():
	case !t.deletes():
		t.reopen(&plan)
		settings := t.have.VHostSettings
		settings.Tags = ownertag.Plain(settings.Tags)
		plan.Add(t.put("release", settings))
		plan.Leaves = []string{t.thing().String()}
	case t.have.Protected:
		t.keep(&plan, broker.ErrProtected)
	case t.forced(), t.provenEmpty():
		plan.Add(loop.Step{Text: fmt.Sprintf("delete vhost %q", t.name), Removes: t.thing().String(), Do: func(ctx context.Context) error { return t.broker.DeleteVHost(ctx, t.name) }})
	case t.inUse() != "":
		t.keep(&plan, failure.New(corev1alpha1.ReasonConflict, "vhost %q %s; it is deleted once it is unused, or at once if this object is annotated %s=true",
			t.name, t.inUse(), brokerv1alpha1.DeleteMessagesAnnotation))
		plan.WakeAt = now.Add(broker.UsageLag)
	default:
		if plan.WakeAt = now.Add(broker.UsageLag - t.quietFor); !t.isShut() {
			t.shut(&plan)
			plan.WakeAt = now.Add(time.Second)
		}
		plan.Unmet = failure.New(corev1alpha1.ReasonDrifted, "vhost %q is closed to new connections, and is deleted once the broker's counts have shown it unused for %s", t.name, broker.UsageLag)
	}
	return plan, nil
}

// keep leaves the vhost open, so that its messages can be consumed.
func (t teardown) keep(plan *loop.Plan, why error) {
	if t.reopen(plan); t.closed != nil {
		t.note(plan, "end the closure of", t.have.VHostSettings)
	}
	plan.Unmet = why
}
