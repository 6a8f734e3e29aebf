package secretdefinition

import (
	"fmt"
	"path"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/providers/store"
)

// issue makes new credentials.
type issue struct {
	order     *store.Order
	cause     string
	scheduled bool
}

func (s issue) String() string {
	what := "credentials"
	if s.order.Certificate != nil {
		what = "a certificate"
	}
	return fmt.Sprintf("issue %s from %q (%s)", what, s.order.Path, s.cause)
}

// deliver records what was just issued and writes it to the Secret, whose content no plan can know.
type deliver struct {
	name   string
	inputs map[string][]byte
}

func (s deliver) String() string { return fmt.Sprintf("write Secret %q", s.name) }

type renew struct{}

func (renew) String() string { return "renew the lease" }

type revoke struct{ ledger.Entry }

func (s revoke) String() string {
	if s.LeaseID == "" {
		return fmt.Sprintf("revoke certificate %s of %q", s.Serial, s.Path)
	}
	return fmt.Sprintf("revoke a lease of %q", path.Dir(s.LeaseID))
}

// revokeOnRequest is a revoke that revoke-at asks for.
type revokeOnRequest struct {
	revoke
	// certificate is its PEM, if the Secret still holds that.
	certificate []byte
}

// finishRevocation fails if a revokeOnRequest has.
type finishRevocation struct{}

func (finishRevocation) String() string { return "finish the revocation" }

// settle records that the Secret has the new credentials that were asked for.
type settle struct{}

func (settle) String() string { return "record that the request is carried out" }

type save struct{}

func (save) String() string { return "record what was issued" }

type forget struct{}

func (forget) String() string { return "delete the record of what was issued" }
