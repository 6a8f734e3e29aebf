package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
)

// A principal is an IAMUser or an IAMRole.
type principal interface {
	corev1alpha1.Object
	Principal() (*iamv1alpha1.PrincipalSpec, *iamv1alpha1.PrincipalStatus)
}

// withoutACKTags drops from a verdict the removal of the tags by which ACK marks its own. That is part of an adoption.
func withoutACKTags(message string, object principal) string {
	for key := range convert.ACKTags(object) {
		message = strings.Replace(message, fmt.Sprintf("; remove tag %q", key), "", 1)
	}
	return message
}

// checkTrust keeps --allow-changes from moving a role to another cluster, or opening it to a second way in.
func (h *handover) checkTrust(ctx context.Context) error {
	if h.item.Trust == (convert.Trust{}) {
		return nil
	}
	have, err := h.current(ctx)
	if err != nil {
		return err
	}
	if have == nil || have.SyncStatus().Backend == nil {
		return errors.New("its successor was changed meanwhile; run the command again")
	}
	pin, backend := have.SyncStatus().Backend, &corev1alpha1.Backend{}
	key := client.ObjectKey{Namespace: h.OperatorNamespace, Name: pin.Name}
	if pin.Scope == corev1alpha1.ScopeLocal {
		key.Namespace = have.GetNamespace()
	}
	if err := h.api.Get(ctx, key, backend); err != nil {
		return fmt.Errorf("reading Backend %s, which says whom the role would trust; check --operator-namespace: %w", key, err)
	}
	aws := cmp.Or(backend.Spec.AWS, &corev1alpha1.AWS{})
	if has := (convert.Trust{OIDCProviderARN: aws.OIDCProviderARN, PodIdentityClusterARN: aws.PodIdentityClusterARN}); has != h.item.Trust {
		return fmt.Errorf("its trust policy needs a Backend with %s, and Backend %s has %s; no flag changes whom a role trusts, so make the two agree", h.item.Trust, key, has)
	}
	return nil
}

// grantPrincipal makes a grant cover an object, and the tags that ACK has added to what it adopts.
// It allows no access keys: with those, a tenant could use rights that ACK only let it declare.
func grantPrincipal(grant *corev1alpha1.Grant, object principal, exactly func(...string) corev1alpha1.Patterns, warn func(string, ...any)) {
	spec, status := object.Principal()
	granted := corev1alpha1.PrincipalsGrant{
		Names: exactly(spec.Name), Policies: union(exactly(spec.Policies...), nil), InlinePolicies: len(spec.InlinePolicies) > 0,
		PermissionsBoundary: strings.Join(exactly(status.PermissionsBoundary), ""), Adopt: true, Tags: map[string]corev1alpha1.Patterns{},
	}
	if path := strings.Trim(spec.Path, "/"); path != "" {
		granted.Paths = exactly("/" + path + "/")
	}
	for key, value := range convert.ACKTags(object) {
		granted.Tags[key] = corev1alpha1.Patterns{value}
	}
	// The schema keeps the characters of a pattern out of a tag.
	for _, key := range slices.Sorted(maps.Keys(spec.Tags)) {
		value := string(spec.Tags[key])
		if value == "" {
			value = "*"
			warn("its grant allows any value for tag %q, as no pattern matches only an empty one", key)
		}
		granted.Tags[key] = union(granted.Tags[key], corev1alpha1.Patterns{value})
	}
	if role, ok := object.(*iamv1alpha1.IAMRole); ok {
		grant.IAMRoles = &corev1alpha1.IAMRolesGrant{PrincipalsGrant: granted, MaxSessionDuration: role.Spec.MaxSessionDuration}
	} else {
		grant.IAMUsers = &corev1alpha1.IAMUsersGrant{PrincipalsGrant: granted}
	}
}

// principalsOf returns the part of a grant from grantPrincipal, and nil for any other.
func principalsOf(grant *corev1alpha1.Grant) *corev1alpha1.PrincipalsGrant {
	switch {
	case grant.IAMUsers != nil:
		return &grant.IAMUsers.PrincipalsGrant
	case grant.IAMRoles != nil:
		return &grant.IAMRoles.PrincipalsGrant
	default:
		return nil
	}
}

// addPrincipal pools only names, or one role could take the policies of another.
func (s *service) addPrincipal(grant corev1alpha1.Grant) {
	nameless := func(grant *corev1alpha1.Grant) *corev1alpha1.Grant {
		if grant = grant.DeepCopy(); principalsOf(grant) != nil {
			principalsOf(grant).Names = nil
		}
		return grant
	}
	at := slices.IndexFunc(s.grants, func(have corev1alpha1.Grant) bool {
		return equality.Semantic.DeepEqual(nameless(&have), nameless(&grant)) && len(principalsOf(&have).Names) < maxPatterns
	})
	if at < 0 {
		s.grants = append(s.grants, grant)
		return
	}
	pooled := principalsOf(&s.grants[at])
	pooled.Names = union(pooled.Names, principalsOf(&grant).Names)
}
