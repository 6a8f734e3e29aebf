package principal

import (
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/records"
	"github.com/credkeel/credkeel/providers/iam"
)

// RecordsOf returns where the records of users or of roles are kept, for an audit.
func RecordsOf(env *loop.Env, of iam.PrincipalKind) records.Store[Record] {
	return NewKind(env, of, "", "").records
}

// OwnerTagsOf returns a principal's ownership tag, if it has one, as package ownertag spells it.
func OwnerTagsOf(state iam.PrincipalState) []string { return Target{Have: state}.ownerTags() }
