package iam

import "time"

// PrincipalChange is one write to a user or a role: a value, not a pointer, of one of the types in
// this file. It succeeds and fails as a Change does.
type PrincipalChange interface{ principalChange() }

// CreatePrincipal makes a user or a role in one request, so that it never exists without its tags
// and its boundary. A name that is taken is providers.ErrConflict.
type CreatePrincipal struct {
	Path string
	Tags map[string]string
	// Boundary may be empty.
	Boundary string
	// TrustPolicy and MaxSessionDuration are for a role.
	TrustPolicy        string
	MaxSessionDuration time.Duration
	// Result, if not nil, receives the Name, Path, ID and ARN of the new principal, which a read may not find yet.
	Result *PrincipalState
}

// DeletePrincipal deletes a user or a role. One that still holds something is providers.ErrConflict.
type DeletePrincipal struct{}

// MoveUser changes a user's path. A role's cannot be changed.
type MoveUser struct{ Path string }

// SetBoundary sets or replaces the permissions boundary.
type SetBoundary struct{ ARN string }

// SetTags adds tags, and replaces those whose keys differ at most in letter case.
type SetTags struct{ Tags map[string]string }

// RemoveTags removes tags.
type RemoveTags struct{ Keys []string }

// AttachPrincipalPolicy attaches a managed policy.
type AttachPrincipalPolicy struct{ ARN string }

// DetachPrincipalPolicy detaches a managed policy.
type DetachPrincipalPolicy struct{ ARN string }

// PutPrincipalPolicy creates or replaces an inline policy, as PutInlinePolicy does.
type PutPrincipalPolicy struct{ Name, Document string }

// DeletePrincipalPolicy deletes an inline policy.
type DeletePrincipalPolicy struct{ Name string }

// SetTrustPolicy replaces a role's trust policy. One that is too long is providers.ErrQuota.
type SetTrustPolicy struct{ Document string }

// SetMaxSessionDuration sets how long a role's sessions may last.
type SetMaxSessionDuration struct{ Duration time.Duration }

// SetAccessKeyActive activates or deactivates a user's key. Deactivating takes away.
type SetAccessKeyActive struct {
	ID     string
	Active bool
}

// DeleteAccessKey deletes a user's key.
type DeleteAccessKey struct{ ID string }

func (CreatePrincipal) principalChange()       {}
func (DeletePrincipal) principalChange()       {}
func (MoveUser) principalChange()              {}
func (SetBoundary) principalChange()           {}
func (SetTags) principalChange()               {}
func (RemoveTags) principalChange()            {}
func (AttachPrincipalPolicy) principalChange() {}
func (DetachPrincipalPolicy) principalChange() {}
func (PutPrincipalPolicy) principalChange()    {}
func (DeletePrincipalPolicy) principalChange() {}
func (SetTrustPolicy) principalChange()        {}
func (SetMaxSessionDuration) principalChange() {}
func (SetAccessKeyActive) principalChange()    {}
func (DeleteAccessKey) principalChange()       {}
