package overview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

const notInForce = "A row that is not Synced shows what is declared; the backend may hold more or less."

// right is one thing that a subject (a broker user, an IAM group or a Secret) has.
type right struct{ subject, access, resource, detail string }

// Access lists what each namespace's objects declare, and whether that is in force.
func Access(objects []Object) *Table {
	table := &Table{columns: []string{"namespace", "object", "backend", "state", "subject", "access", "resource", "detail"}}
	for _, o := range objects {
		for _, r := range rightsOf(o) {
			table.add(o, o.GetNamespace(), o.Kind+"/"+o.GetName(), o.Backend, o.Ready.Reason, r.subject, r.access, r.resource, r.detail)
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
		for _, r := range rightsOf(o) {
			if r.access == "member" && strings.EqualFold(r.resource, user) {
				table.add(o, r.subject, o.Backend, o.GetNamespace(), o.Kind+"/"+o.GetName(), o.Ready.Reason)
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

func rightsOf(o Object) []right {
	switch object := o.view.(type) {
	case *brokerv1alpha1.User:
		return userRights(object)
	case *iamv1alpha1.Group:
		return groupRights(object)
	case *iamv1alpha1.Membership:
		var rights []right
		for _, group := range object.Spec.Groups {
			rights = append(rights, right{subject: group, access: "member", resource: object.Spec.User})
		}
		return rights
	case *secretsv1alpha1.SecretDefinition:
		return secretRights(object)
	default:
		return nil
	}
}

// userRights lists both users of a rotation's overlap, which have the same access.
func userRights(user *brokerv1alpha1.User) []right {
	var remarks []string
	if revocation := user.Status.Revocation; revocation != nil && revocation.Locked {
		remarks = append(remarks, "locked by revoke-at until its password is changed")
	}
	rights := loginRights(user.Spec, cmp.Or(user.Status.Username, user.Spec.Username), remarks...)
	if rotation := user.Status.Rotation; rotation.PreviousUsername != "" {
		remark := "the previous user of a rotation"
		if rotation.WaitingFor != "" {
			remark += ", kept for " + rotation.WaitingFor
		} else if rotation.OverlapEnds != nil {
			remark += ", until " + rotation.OverlapEnds.UTC().Format(time.RFC3339)
		}
		rights = append(rights, loginRights(user.Spec, rotation.PreviousUsername, remark)...)
	}
	return rights
}

func loginRights(spec brokerv1alpha1.UserSpec, name string, remarks ...string) []right {
	if spec.Permissions == nil {
		remarks = append(remarks, "its permissions are not managed")
	}
	rights := []right{{subject: name, access: "login", detail: strings.Join(remarks, "; ")}}
	for _, tag := range spec.Tags {
		rights = append(rights, right{subject: name, access: "tag", resource: tag})
	}
	for _, p := range spec.Permissions {
		rights = append(rights, right{name, "vhost", string(p.VHost), fmt.Sprintf("configure='%s' write='%s' read='%s'", p.Configure, p.Write, p.Read)})
	}
	for _, p := range spec.TopicPermissions {
		rights = append(rights, right{name, "topic", string(p.VHost), fmt.Sprintf("exchange='%s' write='%s' read='%s'", p.Exchange, p.Write, p.Read)})
	}
	return rights
}

func groupRights(group *iamv1alpha1.Group) []right {
	spec := group.Spec
	name := cmp.Or(group.Status.Name, spec.Name, group.Namespace+"."+group.Name)
	owner := right{subject: name, access: "group", resource: group.Status.ARN}
	if spec.Policies == nil {
		owner.detail = "its policies are not managed"
	}
	rights := []right{owner}
	for _, arn := range spec.Policies {
		rights = append(rights, right{subject: name, access: "policy", resource: arn})
	}
	for _, policy := range slices.Sorted(maps.Keys(spec.InlinePolicies)) {
		rights = append(rights, right{subject: name, access: "inline-policy", resource: policy})
	}
	for _, user := range spec.Users {
		rights = append(rights, right{subject: name, access: "member", resource: user})
	}
	return rights
}

func secretRights(definition *secretsv1alpha1.SecretDefinition) []right {
	spec := definition.Spec
	name := cmp.Or(spec.Name, definition.Name)
	var paths []string
	for _, source := range spec.KeysMap {
		paths = append(paths, source.Path)
	}
	for _, source := range spec.DataFrom {
		paths = append(paths, source.Path)
	}
	slices.Sort(paths)
	var rights []right
	for _, path := range slices.Compact(paths) {
		rights = append(rights, right{subject: name, access: "secret", resource: path})
	}
	if spec.Dynamic != nil {
		rights = append(rights, right{subject: name, access: "dynamic", resource: spec.Dynamic.Path})
	}
	if spec.Certificate != nil {
		rights = append(rights, right{subject: name, access: "certificate", resource: spec.Certificate.Path, detail: spec.Certificate.CommonName})
	}
	return rights
}
