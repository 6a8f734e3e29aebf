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
}

// issuance is what is known of the credentials of a definition with dynamic or certificate.
// It does no I/O.
type issuance struct {
	request *request
	backend ledger.Backend
	now     time.Time
	record  *ledger.Record
	login   store.Login

	// held is what the definition's Secret holds, if the ledger knows it.
	held *credentials
	// current is what it is to hold: held, or credentials that are yet to be written. It is nil
	// if neither answers the order.
	current *credentials
	// ended is set if the store says that current's lease is over.
	ended bool
}

// locate finds held and current, among the owner's Secrets and what is waiting to be written.
func (i *issuance) locate(owner secret.Owner, seen observed, waiting *credentials) {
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
}

// plan keeps the credentials alive even while the rest of the Secret cannot be worked out,
// since what it holds is in use. unread is why the store's other values are unknown.
func (i *issuance) plan(owner secret.Owner, seen observed, unread error) (plan loop.Plan) {
	var inputs map[string][]byte
	if plan.Unmet = unread; unread == nil {
		inputs, plan.Unmet = i.request.inputs(seen.store)
	}
	i.record.Prune(i.inUse(), i.now)

	cause, scheduled := i.replacement(inputs, plan.Unmet == nil)
	if allowedAt := i.record.AllowedAt(); cause != "" && plan.Unmet == nil && !scheduled && i.now.Before(allowedAt) {
		plan.Unmet = failure.New(corev1alpha1.ReasonQuotaExceeded,
			"new credentials are needed (%s), but were issued too often: %d times in a row, then once in %.0f minutes; the next are issued at %s. Stop whatever keeps changing the Secret or the definition",
			cause, ledger.Burst, ledger.Pace.Minutes(), allowedAt.UTC().Format(time.RFC3339))
	}
	if cause != "" && plan.Unmet == nil {
		if surplus, ok := i.record.Surplus(i.inUse()); ok && surplus.LeaseID != "" {
			plan.Add(revoke{surplus})
		} else if ok {
			i.record.Remove(surplus.Salt)
		}
		plan.Steps = append(plan.Steps, loop.Step{Change: issue{order: i.request.order, cause: cause, scheduled: scheduled}, Scheduled: scheduled})
		plan.Add(deliver{name: i.request.secret.Name, inputs: inputs})
		return plan
	}

	var writes loop.Plan
	if plan.Unmet == nil {
		writes, plan.Unmet = i.writes(owner, seen, inputs)
	}
	if c := i.current; c != nil {
		c.Follow(i.login, i.now)
		i.record.Put(c.Entry)
		if c.Renewable && i.alive() && !i.now.Before(c.RenewAt()) {
			plan.Steps = append(plan.Steps, loop.Step{Change: renew{}, Scheduled: true})
		}
	}
	if i.record.Changed() {
		plan.Steps = append(plan.Steps, loop.Step{Change: save{}, Quiet: true})
	}
	plan.Steps = append(plan.Steps, writes.Steps...)
	return plan
}

// replacement says why new credentials are needed, if they are. Only the newest, in their
// Secret, fall due by schedule: an old copy of the Secret would be due each time it is put back.
func (i *issuance) replacement(inputs map[string][]byte, known bool) (cause string, scheduled bool) {
	c := i.current
	switch {
	case c == nil && i.held != nil:
		return "the request or the Backend changed", false
	case c == nil && len(i.record.Entries) > 0:
		return "the Secret no longer holds what was issued", false
	case c == nil:
		return "there are none yet", false
	}
	onTime := c == i.held && i.record.Newest(c.Salt)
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
func (i *issuance) writes(owner secret.Owner, seen observed, inputs map[string][]byte) (loop.Plan, error) {
	c := i.current
	if c.values == nil {
		return writeData(owner, i.request, seen, c.content)
	}
	data, err := i.request.render(inputs, c.values)
	if err != nil {
		return loop.Plan{}, err
	}
	c.SealContent(data, i.request.recipe(inputs)...)
	i.record.Put(c.Entry)
	return writeData(owner, i.request, seen, data)
}

func (i *issuance) alive() bool { return !i.ended && i.now.Before(i.current.Expires) }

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
