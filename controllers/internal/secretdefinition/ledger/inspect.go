package ledger

import "github.com/credkeel/credkeel/controllers/internal/records"

// Stored returns the records as the API server holds them, for an audit.
func (s Store) Stored() records.Store[Record] { return s.configMaps() }
