package secretdefinition

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers/store"
)

// credentials is an entry of the ledger, and as much as is known of its values.
type credentials struct {
	ledger.Entry
	// values is nil if they can no longer be told from content, the data of the Secret that holds them.
	values, content map[string][]byte

	// Of an answer that has just come: whether the clock called for it, and why it is of no use, if it is not.
	scheduled bool
	wasted    string
}

// issuance is what is known of the credentials of a definition with dynamic or certificate.
// It does no I/O.
type issuance struct {
	request *request
	backend ledger.Backend
	now     time.Time
	record  *ledger.Record
	login   store.Login
	asked   ledger.Requests

	// waiting is the last answer, if it is in the outbox, and awaited is set while another is to come.
	waiting *credentials
	awaited bool
	// saveFirst is set if the record has news that must be stored before anything is revoked or issued.
	saveFirst bool
	// unrecorded is set if revoke-at finds a Secret whose credentials the record does not know.
	unrecorded bool

	// held is what the definition's Secret holds, if the ledger knows it.
	held *credentials
	// current is what it is to hold: held, or credentials that are yet to be written. It is nil
	// if neither answers the order.
	current *credentials
	// ended is set if the store says that current's lease is over.
	ended bool
}

// note puts an answer on record and counts it, unless that has been done. It reports whether it was news.
func (i *issuance) note(answer *credentials) bool {
	if i.waiting = answer; answer == nil || answer.Salt == i.record.Latest {
		return false
	}
	i.record.Latest, i.record.Wasted = answer.Salt, answer.wasted
	if answer.wasted == "" || answer.Revocable() && answer.Fate != ledger.Revoked {
		i.record.Put(answer.Entry)
	}
	if answer.wasted != "" || !answer.scheduled {
		i.record.Spend(i.now)
	}
	return true
}

// locate brings the record up to date with the last answer and the requests. It then finds held and
// current, among the owner's Secrets and what is waiting to be written.
func (i *issuance) locate(owner secret.Owner, seen observed, waiting *credentials) {
	noted := i.note(waiting)
	i.unrecorded = i.asked.Revoke.Follows(i.record.Taken.Revoke) && len(i.record.Entries) == 0 && owner.Owns(seen.target)
	i.saveFirst = i.record.Take(i.asked) || noted
	if waiting != nil && !i.record.InService(waiting.Salt) {
		waiting = nil
	}

	for _, s := range slices.Concat([]*corev1.Secret{seen.target}, seen.owned) {
		for _, e := range slices.Backward(i.record.Entries) {
			if i.held == nil && owner.Owns(s) && e.In(s.Data) {
				i.held = &credentials{Entry: e, values: e.Recover(s.Data), content: s.Data}
			}
		}
	}
	for _, c := range []*credentials{waiting, i.held} {
		if i.current == nil && c != nil && c.Order == digest(i.request.order) && c.Backend == i.backend {
			i.current = c
		}
	}
	// An entry without its serial number gets it from the Secret.
	if c, order := i.held, i.request.order; c != nil && !c.Revocable() && c.Order == digest(order) {
		if c.Serial = store.SerialOf(c.certificate()); c.Serial != "" {
			c.Path = order.Path
			i.record.Put(c.Entry)
		}
	}
}

// plan keeps the credentials alive even while the rest of the Secret cannot be worked out,
// since what it holds is in use. unread is why the store's other values are unknown.
func (i *issuance) plan(owner secret.Owner, seen observed, unread error) (plan loop.OldPlan) {
	var inputs map[string][]byte
	if plan.Unmet = unread; unread == nil {
		inputs, plan.Unmet = i.request.inputs(seen.store)
	}
	i.record.Prune(i.inUse(), i.now)

	kept := inputs
	if plan.Unmet == nil {
		kept = i.keptInputs(seen.store, inputs)
	}
	cause, scheduled := i.replacement(kept, plan.Unmet == nil)
	if cause != "" && plan.Unmet == nil {
		plan.Unmet = i.mayIssue(cause, scheduled)
	}
	replacing := cause != "" && plan.Unmet == nil
	if plan.Steps = i.revocations(); i.saveFirst && (replacing || len(plan.Steps) > 0) {
		plan.Steps = slices.Insert(plan.Steps, 0, loop.OldStep{Change: save{}, Quiet: true})
	}

	var steps []loop.OldStep
	if replacing {
		steps = i.replace(cause, scheduled, inputs)
	} else {
		steps, plan.Unmet = i.keep(owner, seen, kept, plan.Unmet)
	}
	plan.Steps = append(plan.Steps, steps...)
	if i.record.Owed != "" && plan.Unmet == nil {
		plan.Steps = append(plan.Steps, loop.OldStep{Change: settle{}, Quiet: true})
	}
	return plan
}

// keptInputs returns the inputs with their empty rows, if the Secret was rendered from just those.
// Dropping the rows is not worth a write and a restart, let alone new credentials.
func (i *issuance) keptInputs(found states, inputs map[string][]byte) map[string][]byte {
	c, keeping := i.held, *i.request
	if keeping.keepEmptyRows = true; c == nil || c != i.current || len(keeping.imports) == 0 {
		return inputs
	}
	with, err := keeping.inputs(found)
	if err != nil || len(with) == len(inputs) {
		return inputs
	}
	if c.values == nil && c.Yields(c.content, keeping.recipe(with)...) {
		return with
	}
	if data, err := keeping.render(with, c.values); err == nil && sameData(data, c.content) {
		return with
	}
	return inputs
}

// mayIssue says why new credentials, which are needed for cause, have to wait.
func (i *issuance) mayIssue(cause string, scheduled bool) error {
	if i.awaited {
		return errAwaited
	}
	allowedAt := i.record.AllowedAt()
	if scheduled || !i.now.Before(allowedAt) {
		return nil
	}
	advice := "Stop whatever keeps changing the Secret or the definition"
	if i.record.Wasted != "" {
		advice = "The last answer was of no use: " + i.record.Wasted
	}
	return failure.New(corev1alpha1.ReasonQuotaExceeded,
		"new credentials are needed (%s), but were issued too often: %d times in a row, then once in %.0f minutes; the next are issued at %s. %s",
		cause, ledger.Burst, ledger.Pace.Minutes(), allowedAt.UTC().Format(time.RFC3339), advice)
}

// replace returns the steps that put new credentials in the Secret.
func (i *issuance) replace(cause string, scheduled bool, inputs map[string][]byte) (steps []loop.OldStep) {
	if i.current != nil && i.current.Fate == ledger.Retired {
		steps = i.renewal()
	}
	owed := string(i.record.Owed)
	switch surplus, ok := i.record.Surplus(i.inUse()); {
	case !ok:
	case surplus.LeaseID != "", surplus.Revocable() && slices.ContainsFunc(i.revoking(), func(e ledger.Entry) bool { return e.Salt == surplus.Salt }):
		steps = append(steps, loop.OldStep{Change: revoke{surplus}, Cause: owed})
	default:
		i.record.Remove(surplus.Salt)
	}
	return append(steps,
		loop.OldStep{Change: issue{order: i.request.order, cause: cause, scheduled: scheduled}, Scheduled: scheduled, Cause: owed},
		loop.OldStep{Change: deliver{name: i.request.secret.Name, inputs: inputs}, Cause: owed})
}

// keep returns the steps that keep the current credentials alive and, unless something is unmet, in their Secret.
func (i *issuance) keep(owner secret.Owner, seen observed, inputs map[string][]byte, unmet error) ([]loop.OldStep, error) {
	var writes loop.OldPlan
	if unmet == nil {
		writes, unmet = i.writes(owner, seen, inputs)
	}
	if c := i.current; c != nil {
		c.Follow(i.login, i.now)
		i.record.Put(c.Entry)
	}
	steps := i.renewal()
	if i.record.Changed() {
		steps = append(steps, loop.OldStep{Change: save{}, Quiet: true})
	}
	for _, write := range writes.Steps {
		write.Cause = string(i.record.Owed)
		steps = append(steps, write)
	}
	return steps, unmet
}

// replacement says why new credentials are needed, if they are. Only the newest, in their
// Secret, fall due by schedule: an old copy of the Secret would be due each time it is put back.
func (i *issuance) replacement(inputs map[string][]byte, known bool) (cause string, scheduled bool) {
	c := i.current
	switch outOfService := c == nil || c.Fate != ""; {
	case outOfService && i.record.Owed == ledger.Revocation:
		return "revoke-at asks for it", false
	case outOfService && i.record.Owed == ledger.Rotation:
		return "rotate-at asks for it", false
	case outOfService && c != nil:
		return "the Secret holds earlier ones, which were retired", false
	case c == nil && i.held != nil:
		return "the request or the Backend changed", false
	case c == nil && slices.ContainsFunc(i.record.Entries, func(e ledger.Entry) bool { return e.Fate == "" }):
		return "the Secret no longer holds what was issued", false
	case c == nil:
		return "there are none yet", false
	}
	onTime := c == i.held && i.record.Newest(c.Salt) && i.record.Wasted == ""
	switch {
	case !i.now.Before(c.Expires), !c.Renewable && !i.now.Before(c.RenewAt()):
		return "the last are due", onTime
	case c.Orphaned(i.login, i.now):
		return "the last end with a token that is no longer renewed", onTime
	case i.ended:
		return "the last were revoked", false
	case known && c.values == nil && !c.Yields(c.content, i.request.recipe(inputs)...):
		return "the Secret must be rendered anew, and does not hold the issued values", false
	default:
		return "", false
	}
}

// writes renders the current credentials, and seals the result in the record.
func (i *issuance) writes(owner secret.Owner, seen observed, inputs map[string][]byte) (loop.OldPlan, error) {
	c := i.current
	if c.values == nil {
		return writeData(owner, i.request, seen, c.content)
	}
	data, err := i.request.render(inputs, c.values)
	if err != nil {
		return loop.OldPlan{}, err
	}
	c.SealContent(data, i.request.recipe(inputs)...)
	i.record.Put(c.Entry)
	return writeData(owner, i.request, seen, data)
}

// renewal also keeps retired credentials alive, for as long as the Secret has no others.
func (i *issuance) renewal() []loop.OldStep {
	c := i.current
	if c == nil || !c.Renewable || c.Fate == ledger.Revoking || i.ended || !i.now.Before(c.Expires) || i.now.Before(c.RenewAt()) {
		return nil
	}
	return []loop.OldStep{{Change: renew{}, Scheduled: true}}
}

func (i *issuance) inUse() string {
	if i.held == nil {
		return ""
	}
	return i.held.Salt
}

// nextLook returns when the credentials next need a pass, or zero if the refresh will do.
func (i *issuance) nextLook(justRenewed bool) time.Time {
	if i.current == nil {
		return time.Time{}
	}
	switch due, expiry := i.current.Deadlines(); {
	case due.After(i.now):
		return due
	case justRenewed && !i.current.RenewAt().After(i.now):
		// The lease has reached its maximum.
		return i.now
	case expiry.After(i.now):
		return i.now.Add(max(expiry.Sub(i.now)/4, time.Second))
	default:
		return time.Time{}
	}
}
