package group

import (
	"fmt"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/iam"
)

func thing(group string) string { return fmt.Sprintf("IAM group %q", iam.Fold(group)) }

// Claims implements loop.Claimant.
func (g *groupSync) Claims() []loop.Claim { return []loop.Claim{{Thing: thing(g.wish.name)}} }

// Anticipate implements loop.Anticipator: a group that a Group is about to create can be joined.
func (m *membershipSync) Anticipate(coming func(thing string) bool) {
	for _, s := range m.wished {
		if !s.state.Exists() && coming(thing(s.name)) {
			s.state.Group = iam.Group{Name: s.name, ID: "coming"}
		}
	}
}
