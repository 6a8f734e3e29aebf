package group

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

func (kind[O]) NeedsFinalizer(*loop.Pass[O]) bool { return true }

func (k kind[O]) Abandon(ctx context.Context, pass *loop.Pass[O]) error {
	records, err := k.records.Of(ctx, objectOf(pass.Object))
	return errors.Join(err, k.withdraw(ctx, pass, records))
}

// teardown withdraws a deleted object from the records of the groups that it leaves as they are,
// which takes no request to IAM. Only if other groups remain is there a task for the goal.
func (k kind[O]) teardown(ctx context.Context, pass *loop.Pass[O], goal goal) (loop.Observer[iam.Provider], error) {
	self, policy := objectOf(pass.Object), pass.Object.SyncSpec().DeletionPolicy
	records, err := k.records.Of(ctx, self)
	if err != nil {
		return nil, err
	}
	cleansUp := func(r record.Record) bool { return r.Owner.Object != self || !retains(policy, r.Owner) }
	if policy == corev1alpha1.DeletionPolicyRetain || !slices.ContainsFunc(records, cleansUp) {
		return withdrawal{self: self, records: records, do: func(ctx context.Context) error { return k.withdraw(ctx, pass, records) }}, nil
	}

	system, err := pass.Backend.System(ctx)
	if err != nil {
		return nil, err
	}
	elsewhere := slices.DeleteFunc(slices.Clone(records), func(r record.Record) bool { return r.System == system })
	if len(elsewhere) == len(records) {
		return nil, failure.New(corev1alpha1.ReasonBackendNotFound,
			"group %q is not in the account that %s now leads to; restore the Backend that this object used", records[0].Group, pass.Backend)
	}
	if !pass.Preview {
		err = k.withdraw(ctx, pass, elsewhere)
	}
	return k.task(pass, desired{self: self, leaving: true, limited: true}, goal), err
}

// withdrawal is the teardown of an object that leaves all its groups as they are.
type withdrawal struct {
	self    record.Object
	records []record.Record
	do      func(context.Context) error
}

// Offline implements loop.Offline.
func (withdrawal) Offline() {}

func (w withdrawal) Observe(context.Context, iam.Provider, loop.Read) (loop.Observation, time.Time, error) {
	return w, time.Time{}, nil
}

func (w withdrawal) Plan(time.Time) (plan loop.Plan, _ error) {
	for _, r := range w.records {
		plan.Leaves = append(plan.Leaves, leftBy(w.self, r)...)
	}
	plan.Add(loop.Step{Text: "withdraw from the records", Quiet: true, Do: w.do})
	return plan, nil
}

// withdraw takes a deleted object out of records, and leaves their groups as they are.
func (k kind[O]) withdraw(ctx context.Context, pass *loop.Pass[O], records []record.Record) error {
	self := objectOf(pass.Object)
	k.notes.forget(self)
	for _, r := range records {
		// A teardown that failed earlier in this pass may hold the name already.
		if err := pass.LockIn(ctx, r.System, r.Key().Group); err != nil {
			return err
		}
		r, err := k.records.Get(ctx, r.Key())
		if err != nil {
			return err
		}
		k.notes.release(r, self)
		err = k.records.Put(ctx, leftAsItIs(r, self, pass.KeepsMarks))
		k.wakeOwnerOf(r, self)
		if err != nil {
			return err
		}
	}
	return nil
}

// leftAsItIs returns the record of a group that a deleted object retains. If that access may yet
// have to be ended, the object stays on record.
func leftAsItIs(r record.Record, self record.Object, keepsMarks bool) record.Record {
	if !keepsMarks {
		return without(r, self)
	}
	r = r.Clone()
	if len(r.Claims[self]) > 0 {
		r.Retained[self] = true
	}
	return r
}
