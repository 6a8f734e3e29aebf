package secretdefinition

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers/store"
)

// credentials is an entry of the ledger, and as much as is known of its values.
type credentials struct {
	ledger.Entry
	// secretData is the data of the Secret that holds them. values is nil if they cannot be read back
	// from it, because a template has changed them.
	values, secretData map[string][]byte
}

// issuedObservation is the observation of a definition whose credentials cannot be read a second time.
type issuedObservation struct {
	observation
	source
	// readErr is why the values of dataFrom and keysMap are unknown.
	readErr error

	// answer is the store's last answer, if it is still in memory. awaited is set while another is to come.
	answer  *answer
	awaited bool
	// asked is what the annotations say.
	asked ledger.Requests
	// record is the stored one, with the answer and the requests added. recordHasNews is set if one was new to it.
	record        *ledger.Record
	recordHasNews bool
	// unrecorded is set if revoke-at finds a Secret whose credentials the record does not know.
	unrecorded bool

	// held is what the definition's Secret holds, if the record knows it.
	held *credentials
	// current is what it is to hold: held, or an answer that is yet to be written. It is nil
	// if neither is what the definition asks for.
	current *credentials
	// leaseEnded is set if the store says that current's lease is over.
	leaseEnded bool
	// login is the one that the Backend keeps renewed. It is read only if current ends with a login.
	login store.Login
}

func observeIssued(ctx context.Context, plain observation, provider store.Provider, read loop.Read) (_ loop.Observation, asOf time.Time, err error) {
	k, definition := plain.kind, plain.pass.Object
	o := issuedObservation{observation: plain, asked: requestsOf(definition)}
	if o.source, err = plain.findSource(ctx, provider); err != nil {
		return nil, asOf, err
	}
	asOf, o.readErr = o.readSources(ctx, provider, read.MaxAge)
	if o.lifetime == store.Rotating {
		if o.readErr != nil {
			return nil, asOf, o.readErr
		}
		seen, err := observeStatic(ctx, o.observation, o.unleased)
		return seen, asOf, err
	}

	key := recordKey(o.pass)
	o.answer, o.awaited = k.answers.get(key)
	if o.record, err = k.ledger.Get(ctx, key); err != nil {
		return nil, asOf, err
	}
	o.record.Inherit(k.firstSeen.of(definition))
	o.findCredentials(time.Now())

	if o.current != nil && o.current.LeaseID != "" {
		if o.leaseEnded, err = o.issuer.Ended(ctx, o.current.LeaseID); err != nil {
			return nil, asOf, err
		}
	}
	if o.current != nil && o.current.Login.ID != "" {
		o.login, err = o.issuer.Login(ctx)
	}
	return o, asOf, err
}

// findCredentials adds the answer and the requests to the record, in memory, and then sets held and current.
func (o *issuedObservation) findCredentials(now time.Time) {
	owner, order := o.pass.Owner, ledger.Digest(o.spec.Order)
	newAnswer := o.answer.addTo(o.record, now)
	o.unrecorded = o.asked.Revoke.Follows(o.record.Taken.Revoke) && len(o.record.Entries) == 0 && owner.Owns(o.target)
	o.recordHasNews = o.record.Take(o.asked) || newAnswer

	for _, s := range slices.Concat([]*corev1.Secret{o.target}, o.owned) {
		for _, e := range slices.Backward(o.record.Entries) {
			if o.held == nil && owner.Owns(s) && e.In(s.Data) {
				o.held = &credentials{Entry: e, values: e.Recover(s.Data), secretData: s.Data}
			}
		}
	}
	// An entry without its serial number gets it from the Secret.
	if c := o.held; c != nil && !c.Revocable() && c.Order == order && o.spec.Order.Certificate != nil {
		if c.Serial = store.SerialOf(c.certificate()); c.Serial != "" {
			c.Path = o.spec.Order.Path
			o.record.Put(c.Entry)
		}
	}

	wanted := func(e ledger.Entry) bool { return e.Order == order && e.Backend == o.backend }
	if o.held != nil && wanted(o.held.Entry) {
		o.current = o.held
	}
	for _, e := range o.record.Entries {
		if o.answer != nil && e.Salt == o.answer.Salt && e.Fate == "" && wanted(e) {
			o.current = &credentials{Entry: e, values: o.answer.values}
		}
	}
}

// certificate returns the PEM of credentials that a Secret holds, or nil if it cannot be told.
//
// A template can hold anybody's certificate. So where only rendered values are left, it takes one
// that ends when these do and whose private key is there too: whoever has that may have it revoked.
func (c *credentials) certificate() []byte {
	if c.values != nil {
		return c.values[corev1.TLSCertKey]
	}
	var values [][]byte
	for _, key := range slices.Sorted(maps.Keys(c.secretData)) {
		values = append(values, c.secretData[key])
	}
	all := bytes.Join(values, []byte("\n"))
	for block, rest := pem.Decode(all); block != nil; block, rest = pem.Decode(rest) {
		leaf, err := x509.ParseCertificate(block.Bytes)
		if err != nil || leaf.IsCA || leaf.NotAfter.Sub(c.Expires).Abs() > time.Second {
			continue
		}
		certificate := pem.EncodeToMemory(block)
		if _, err := tls.X509KeyPair(certificate, all); err != nil {
			return nil
		}
		return certificate
	}
	return nil
}
