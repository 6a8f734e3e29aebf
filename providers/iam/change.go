package iam

import "fmt"

// Change is one write: a value, not a pointer, of one of the types in this file. A change that
// takes something away succeeds if that thing, its user or its group is already gone. Any other
// fails with providers.ErrNotFound if something it names is missing, and with
// providers.ErrQuota, in a message that names the quota, if there is no room.
type Change interface {
	fmt.Stringer
	// Target is the name of the group that is changed.
	Target() string
}

// CreateGroup makes an empty group. Ownership rests on its errors: providers.ErrUnavailable
// is the only class that leaves open whether the group was made. So a name that is taken is
// providers.ErrConflict only if no earlier attempt within the same call can have taken it.
type CreateGroup struct {
	Group, Path string
	// Result, if not nil, receives the new group, which a read may not find yet.
	Result *Group
}

// UpdateGroup renames or moves a group in place. NewName and NewPath are both always set,
// and one may equal what is there. A name that is taken is providers.ErrConflict.
type UpdateGroup struct{ Group, NewName, NewPath string }

// DeleteGroup deletes a group. One that has members or policies is providers.ErrConflict.
type DeleteGroup struct{ Group string }

// AddMember puts a user into a group.
type AddMember struct{ Group, User string }

// RemoveMember takes a user out of a group.
type RemoveMember struct{ Group, User string }

// AttachPolicy attaches a managed policy.
type AttachPolicy struct{ Group, ARN string }

// DetachPolicy detaches a managed policy.
type DetachPolicy struct{ Group, ARN string }

// PutInlinePolicy creates or replaces an inline policy. Document is JSON, with no transport
// encoding. One that the service finds malformed is providers.ErrInvalid.
type PutInlinePolicy struct{ Group, Name, Document string }

// DeleteInlinePolicy deletes an inline policy.
type DeleteInlinePolicy struct{ Group, Name string }

// Target implements Change.
func (c CreateGroup) Target() string { return c.Group }

// Target implements Change.
func (c UpdateGroup) Target() string { return c.Group }

// Target implements Change.
func (c DeleteGroup) Target() string { return c.Group }

// Target implements Change.
func (c AddMember) Target() string { return c.Group }

// Target implements Change.
func (c RemoveMember) Target() string { return c.Group }

// Target implements Change.
func (c AttachPolicy) Target() string { return c.Group }

// Target implements Change.
func (c DetachPolicy) Target() string { return c.Group }

// Target implements Change.
func (c PutInlinePolicy) Target() string { return c.Group }

// Target implements Change.
func (c DeleteInlinePolicy) Target() string { return c.Group }

func (c CreateGroup) String() string { return fmt.Sprintf("create group %q", c.Group) }

func (c UpdateGroup) String() string {
	return fmt.Sprintf("rename group %q to %q", c.Group, c.NewPath+c.NewName)
}

func (c DeleteGroup) String() string { return fmt.Sprintf("delete group %q", c.Group) }

func (c AddMember) String() string { return fmt.Sprintf("add member %q to %q", c.User, c.Group) }

func (c RemoveMember) String() string {
	return fmt.Sprintf("remove member %q from %q", c.User, c.Group)
}

func (c AttachPolicy) String() string { return fmt.Sprintf("attach policy %q", c.ARN) }

func (c DetachPolicy) String() string { return fmt.Sprintf("detach policy %q", c.ARN) }

func (c PutInlinePolicy) String() string { return fmt.Sprintf("put inline policy %q", c.Name) }

func (c DeleteInlinePolicy) String() string { return fmt.Sprintf("delete inline policy %q", c.Name) }
