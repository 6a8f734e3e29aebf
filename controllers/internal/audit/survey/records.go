package survey

import (
	"cmp"
	"context"

	"github.com/credkeel/credkeel/controllers/internal/audit"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/records"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
	"github.com/credkeel/credkeel/providers/iam"
)

// readRecords comes after the backends are read: a record is written before the thing that it is of.
func (s *Survey) readRecords(ctx context.Context) {
	s.Progress("reading the operator's records")
	api, home := s.Env.API, s.Env.Scope.OperatorNamespace()
	var found audit.Records
	if err := cmp.Or(
		readAll(ctx, s, record.NewStore(api, api, home).Stored(), &found.Groups),
		readAll(ctx, s, principal.RecordsOf(s.Env, iam.User), &found.Users),
		readAll(ctx, s, principal.RecordsOf(s.Env, iam.Role), &found.Roles),
		readAll(ctx, s, ledger.Store{API: api, Namespace: home}.Stored(), &found.Issued),
		readAll(ctx, s, tenure.Records(api, home), &found.Access),
	); err != nil {
		s.gap("records", "groups, members and leases are not judged: %v", err)
		return
	}
	s.inventory.Records = &found
}

func readAll[T any](ctx context.Context, s *Survey, from records.Store[T], into *[]T) error {
	return from.Each(ctx, func(stored records.Stored) error {
		if found, err := from.Decode(stored); err != nil {
			s.gap("records", "%v", err)
		} else {
			*into = append(*into, found)
		}
		return nil
	})
}
