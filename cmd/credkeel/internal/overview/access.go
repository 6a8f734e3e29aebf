package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

const notInForce = "A row that is not Synced shows what is declared; the backend may hold more or less."

// Access lists what each namespace's objects declare, and whether that is in force.
func Access(objects []Object) *Table {
	table := &Table{columns: []string{"namespace", "object", "backend", "state", "subject", "access", "resource", "detail"}}
	for _, o := range objects {
		for _, r := range o.rights {
			table.add(o, o.GetNamespace(), o.Kind+"/"+o.GetName(), o.Backend, o.Ready.Reason, r.Subject, r.Access, r.Resource, r.Detail)
			if o.Ready.Status != metav1.ConditionTrue {
				table.footer = notInForce
			}
		}
	}
	if len(table.rows) == 0 {
		table.footer = "No object declares any access."
	}
	return table
}

// Member lists the groups that objects put an IAM user in.
func Member(objects []Object, user string) *Table {
	table := &Table{columns: []string{"group", "backend", "namespace", "object", "state"}}
	for _, o := range objects {
		for _, r := range o.rights {
			if r.Access == "member" && strings.EqualFold(r.Resource, user) {
				table.add(o, r.Subject, o.Backend, o.GetNamespace(), o.Kind+"/"+o.GetName(), o.Ready.Reason)
				if o.Ready.Status != metav1.ConditionTrue {
					table.footer = notInForce
				}
			}
		}
	}
	if len(table.rows) == 0 {
		table.footer = fmt.Sprintf("No Group or Membership claims %q.", user)
	}
	slices.SortStableFunc(table.rows, func(a, b terminal.Row) int {
		return cmp.Compare(strings.ToLower(a.Cells[0]), strings.ToLower(b.Cells[0]))
	})
	return table
}
