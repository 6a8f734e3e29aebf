package secretdefinition

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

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

// answer is what came of one request to issue. It does not change.
type answer struct {
	credentials
	// scheduled is set if the clock called for it.
	scheduled bool
	// wasted says why it is of no use, if it is not.
	wasted string
}

// addTo puts the answer, which may be nil, on record and counts it. It reports whether it was new there.
func (a *answer) addTo(record *ledger.Record, now time.Time) bool {
	if a == nil || a.Salt == record.Latest {
		return false
	}
	record.Latest, record.Wasted = a.Salt, a.wasted
	if a.wasted == "" || a.Revocable() && a.Fate != ledger.Revoked {
		record.Put(a.Entry)
	}
	if a.wasted != "" || !a.scheduled {
		record.Spend(now)
	}
	return true
}

// obtain has the store issue. Unless it is certain that nothing was, it returns an answer even
// with an error: a wasted one, whose credentials are revoked at once if they can be.
func (k *kind) obtain(ctx context.Context, from source, order *store.Order, scheduled bool) (a *answer, err error) {
	defer failure.Contain(k.env.Log, &err)
	issued, err := from.issue(ctx, *order)
	if err != nil && issued.At.IsZero() {
		return nil, err
	}
	var values map[string][]byte
	if err == nil {
		values, err = textOf(issued.Fields)
	}
	a = &answer{credentials: credentials{Entry: ledger.NewEntry(order, from.backend, issued, values), values: values}, scheduled: scheduled}
	if err == nil {
		return a, nil
	}

	a.wasted, a.Fate, a.Seals = err.Error(), ledger.Retired, ledger.Seals{}
	if !a.Revocable() {
		return a, err
	}
	if unrevoked := revokeWith(ctx, from.issuer, a.Entry, nil); unrevoked != nil {
		return a, fmt.Errorf("%w. What was issued stays on record, since revoking it failed: %s", err, unrevoked.Error())
	}
	a.Fate = ledger.Revoked
	return a, fmt.Errorf("%w. What was issued has been revoked", err)
}

// textOf spells each field as dataFrom would.
func textOf(issued map[string]json.RawMessage) (map[string][]byte, error) {
	budget := decode.MaxWork
	fields, err := decode.Plain.Object(issued).Fields(&budget)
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

// pendingAnswers holds each answer until it is on record and in its Secret, so that a late answer, a
// failed write or a wrong template issues no second one. Its values are kept nowhere else.
type pendingAnswers struct {
	mu      sync.Mutex
	arrived map[client.ObjectKey]*answer
	// awaited holds the definitions whose request to issue is under way.
	awaited map[client.ObjectKey]bool
}

func (p *pendingAnswers) get(key client.ObjectKey) (last *answer, awaited bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.arrived[key], p.awaited[key]
}

func (p *pendingAnswers) await(key client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awaited[key] = true
}

// arrive ends the wait, with nil if nothing was issued.
func (p *pendingAnswers) arrive(key client.ObjectKey, a *answer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.awaited, key); a != nil {
		p.arrived[key] = a
	}
}

// drop forgets a, and not another that has arrived since.
func (p *pendingAnswers) drop(key client.ObjectKey, a *answer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.arrived[key] == a {
		delete(p.arrived, key)
	}
}

func (p *pendingAnswers) dropIf(unwanted func(client.ObjectKey) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.arrived, func(key client.ObjectKey, _ *answer) bool { return unwanted(key) })
}
