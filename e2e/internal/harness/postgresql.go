package harness

import (
	"os"

	"github.com/credkeel/credkeel/e2e/internal/stack"
)

// PostgreSQL starts a database server of this test's own. That takes a few seconds.
func (h *Harness) PostgreSQL() stack.PostgreSQL {
	h.t.Helper()
	server, err := h.newHost().StartPostgreSQL(h.Context(), os.Stderr)
	h.Must(err)
	return server
}
