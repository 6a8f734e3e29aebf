package importer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/providers/iam"
)

type accountReader interface {
	iam.Lister
	iam.Principals
}

func (r *run) readAccount(ctx context.Context) error {
	reader, ok := r.backend.Client.(accountReader)
	if !ok {
		return errors.New("it is not an AWS account that can be listed")
	}
	account, err := reader.List(ctx)
	if err != nil {
		return err
	}
	own, err := reader.Self(ctx)
	if err != nil {
		return err
	}
	for _, principals := range []struct {
		kind
		inIAM iam.PrincipalKind
		all   map[string]iam.PrincipalState
		draft func(context.Context, accountReader, *thing, iam.PrincipalState) error
	}{{iamUserKind, iam.User, account.Users, draftIAMUser}, {iamRoleKind, iam.Role, account.Roles, r.draftIAMRole}} {
		var names []string
		for _, have := range principals.all {
			names = append(names, have.Name)
		}
		for _, name := range r.list(principals.kind, names) {
			have := principals.all[iam.Fold(name)]
			isIt := func(p iam.Principal) bool { return p.Kind == principals.inIAM && strings.EqualFold(p.Name, name) }
			switch t := r.consider(principals.kind, name, slices.Sorted(maps.Keys(have.Tags))); {
			case t == nil:
			case slices.ContainsFunc(own, isIt):
				t.left = ownLogin
			default:
				if err := principals.draft(ctx, reader, t, have); err != nil {
					return fmt.Errorf("%s: %w", t, err)
				}
			}
		}
	}
	var names []string
	for _, have := range account.Groups {
		names = append(names, have.Name)
	}
	for _, name := range r.list(groupKind, names) {
		if t := r.consider(groupKind, name, nil); t != nil {
			r.draftGroup(t, account.Groups[iam.Fold(name)])
		}
	}
	return nil
}

// draftGroup leaves out the members that Memberships claim, who would otherwise outlast those.
func (r *run) draftGroup(t *thing, have iam.State) {
	spec := iamv1alpha1.GroupSpec{
		Name: t.name, Adopt: true, Users: []string{}, Policies: append([]string{}, sortedSet(have.Policies)...), InlinePolicies: documents(have.InlinePolicies),
	}
	members := slices.Sorted(maps.Values(have.Members))
	for _, user := range members {
		if membership, claimed := r.declared.members[member{iam.Fold(t.name), iam.Fold(user)}]; claimed {
			t.notes = append(t.notes, fmt.Sprintf("member %q is left to Membership %s", user, membership))
		} else {
			spec.Users = append(spec.Users, user)
		}
	}
	t.grant.Groups = &corev1alpha1.GroupsGrant{Names: []string{t.name}, Members: members, Policies: spec.Policies, InlinePolicies: len(spec.InlinePolicies) > 0, Adopt: true}
	if have.Path != "/" {
		spec.Path, t.grant.Groups.Paths = have.Path, []string{have.Path}
	}
	t.object = &iamv1alpha1.Group{Spec: spec}
}

// draftIAMUser has no accessKey, so the user's keys stay as they are and no new one is made.
func draftIAMUser(ctx context.Context, reader accountReader, t *thing, have iam.PrincipalState) error {
	credentials, err := reader.Credentials(ctx, t.name)
	if err != nil {
		return err
	}
	spec, granted := draftPrincipal(have)
	t.object = &iamv1alpha1.IAMUser{Spec: iamv1alpha1.IAMUserSpec{PrincipalSpec: spec}}
	t.grant.IAMUsers = &corev1alpha1.IAMUsersGrant{PrincipalsGrant: granted, AccessKeys: len(credentials.AccessKeys) > 0}
	if len(have.Groups) > 0 { // An adoption needs one grant for all that the user holds.
		t.grant.Groups = &corev1alpha1.GroupsGrant{Join: sortedSet(have.Groups), Members: []string{t.name}}
	}
	return nil
}

func (r *run) draftIAMRole(ctx context.Context, reader accountReader, t *thing, have iam.PrincipalState) error {
	if strings.HasPrefix(have.Path, "/aws-service-role/") || strings.HasPrefix(have.Path, "/aws-reserved/") {
		t.left = "it is AWS's own"
		return nil
	}
	accounts, refusal := convert.TrustedAccounts(have.TrustPolicy, r.Namespace)
	if refusal != nil {
		t.skipped = fmt.Sprintf("an IAMRole cannot have its trust policy: %v", refusal)
		return nil
	}
	live, err := reader.ObservePrincipal(ctx, iam.PrincipalRef{Principal: iam.Principal{Kind: iam.Role, Name: t.name}})
	if err != nil {
		return err
	}
	spec, granted := draftPrincipal(have)
	role := &iamv1alpha1.IAMRole{Spec: iamv1alpha1.IAMRoleSpec{PrincipalSpec: spec, ServiceAccounts: accounts}}
	if live.MaxSessionDuration > time.Hour {
		role.Spec.MaxSessionDuration = &metav1.Duration{Duration: live.MaxSessionDuration}
	}
	t.object = role
	t.grant.IAMRoles = &corev1alpha1.IAMRolesGrant{PrincipalsGrant: granted, MaxSessionDuration: role.Spec.MaxSessionDuration}
	return nil
}

func draftPrincipal(have iam.PrincipalState) (iamv1alpha1.PrincipalSpec, corev1alpha1.PrincipalsGrant) {
	spec := iamv1alpha1.PrincipalSpec{
		Name: have.Name, Adopt: true, Tags: map[string]iamv1alpha1.TagValue{},
		Policies: append([]string{}, sortedSet(have.Policies)...), InlinePolicies: documents(have.InlinePolicies),
	}
	granted := corev1alpha1.PrincipalsGrant{
		Names: []string{have.Name}, Tags: map[string]corev1alpha1.Patterns{}, Policies: spec.Policies,
		InlinePolicies: len(spec.InlinePolicies) > 0, PermissionsBoundary: have.Boundary, Adopt: true,
	}
	if have.Path != "/" {
		spec.Path, granted.Paths = have.Path, []string{have.Path}
	}
	for key, value := range have.Tags {
		if !strings.HasPrefix(iam.Fold(key), "aws:") { // Only AWS can change those.
			spec.Tags[key], granted.Tags[key] = iamv1alpha1.TagValue(value), []string{value}
		}
	}
	return spec, granted
}

// maxDocument is the longest inline policy that the schema takes.
const maxDocument = 32768

// documents indents each policy that has room for it, so that it can be reviewed.
func documents(have map[string]string) map[string]iamv1alpha1.PolicyDocument {
	all := map[string]iamv1alpha1.PolicyDocument{}
	for name, document := range have {
		var indented bytes.Buffer
		if json.Indent(&indented, []byte(strings.TrimSpace(document)), "", "  ") == nil && indented.Len() <= maxDocument {
			document = indented.String()
		}
		all[name] = iamv1alpha1.PolicyDocument(document)
	}
	return all
}
