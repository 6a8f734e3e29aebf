package secretdefinition

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// The names of issued fields go on record in the operator's namespace, and a tenant's own server
	// can choose them.
	maxIssuedFields = 32
	maxIssuedName   = 64

	// issueTimeout ends an issue that its pass may have left.
	issueTimeout = 4 * time.Minute
)

var errAwaited = providers.Errorf(providers.ErrUnavailable,
	"the server did not answer in time; its answer is still awaited, so that what it issues is not lost. If that is usual, raise the Backend's timeout")

// issue waits for the answer only until the Backend's timeout. The request goes on without the pass,
// leaves its outcome in the outbox, and wakes the definition.
func (t *issuingTask) issue(ctx context.Context, issuer store.Issuer, step issue) error {
	var (
		k, key, backend = t.kind, t.key(), t.state.backend
		done, overdue   = make(chan struct{}), make(chan struct{})
		answer          *credentials
		err             error
	)
	k.outbox.await(key)
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), issueTimeout)
		defer cancel()
		answer, err = k.obtain(providers.OnOverdue(ctx, sync.OnceFunc(func() { close(overdue) })), issuer, step, backend)
		k.outbox.arrive(key, answer)
		close(done)
		select {
		case <-overdue:
			k.wake(key)
		default:
		}
	}()
	select {
	case <-done:
	case <-overdue:
		return errAwaited
	case <-ctx.Done():
		return errAwaited
	}

	if answer == nil {
		return err
	}
	t.state.note(answer)
	if err != nil {
		return errors.Join(err, k.ledger.Save(ctx, t.state.record))
	}
	t.state.current, t.state.ended = answer, false
	return nil
}

// obtain has the store issue. Unless it is certain that nothing was, it returns credentials even
// with an error: wasted ones, which are revoked at once if they can be.
func (k *kind) obtain(ctx context.Context, issuer store.Issuer, step issue, backend ledger.Backend) (answer *credentials, err error) {
	defer failure.Contain(k.env.Log, &err)
	issued, err := issuer.Issue(ctx, *step.order)
	if err != nil && issued.At.IsZero() {
		return nil, err
	}
	var values map[string][]byte
	if err == nil {
		values, err = textOf(issued)
	}
	answer = &credentials{Entry: ledger.NewEntry(digest(step.order), backend, issued, values), values: values, scheduled: step.scheduled}
	if issued.Serial != "" {
		answer.Path = step.order.Path
	}
	if err == nil {
		return answer, nil
	}

	answer.wasted, answer.Fate, answer.Seals = err.Error(), ledger.Retired, ledger.Seals{}
	if !answer.Revocable() {
		return answer, err
	}
	if unrevoked := revokeWith(ctx, issuer, answer.Entry, nil); unrevoked != nil {
		return answer, fmt.Errorf("%w. What was issued stays on record, since revoking it failed: %s", err, unrevoked.Error())
	}
	answer.Fate = ledger.Revoked
	return answer, fmt.Errorf("%w. What was issued has been revoked", err)
}

// textOf spells each field as dataFrom would.
func textOf(issued store.Issued) (map[string][]byte, error) {
	budget := decode.Budget(maxWork)
	fields, err := decode.Object(issued.Fields).Fields(&budget)
	if err != nil {
		return nil, fmt.Errorf("the answer %w", err)
	}
	values := make(map[string][]byte, len(fields))
	for name, field := range fields {
		if len(fields) > maxIssuedFields || len(name) > maxIssuedName {
			return nil, invalid("the answer has more than %d fields, or one with a name of more than %d bytes; name a path that issues credentials",
				maxIssuedFields, maxIssuedName)
		}
		if values[name], err = field.Text(&budget); err != nil {
			return nil, fmt.Errorf("field %.128q of the answer %w", name, err)
		}
	}
	return values, nil
}
