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

func (s revoke) String() string { return fmt.Sprintf("revoke a lease of %q", path.Dir(s.LeaseID)) }

type save struct{}

func (save) String() string { return "record what was issued" }

type forget struct{}

func (forget) String() string { return "delete the record of what was issued" }
