package doctor

import (
	"context"
	"slices"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

// checkAccess looks for access that is on record and does not end as it should.
func (p Patient) checkAccess(ctx context.Context, r *Report) {
	records, err := controllers.CheckAccessRecords(ctx, p.API, p.Options)
	if err != nil {
		r.add(unknown, "access", p.Options.Namespace, "the records of access cannot be read: %v", err)
		return
	}
	stuck := slices.DeleteFunc(slices.Clone(records), func(record controllers.AccessRecord) bool { return record.Err == nil })
	for _, record := range stuck {
		r.add(failed, "access", record.Object, "%v", record.Err)
	}
	if len(records) > 0 && len(stuck) == 0 {
		r.add(passed, "access", p.Options.Namespace, "%s on record, and no end is overdue", terminal.Count(len(records), "object"))
	}
}
