package convert

import (
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/apis/dropin/ack"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
)

// ackUserSpec is the spec of ACK's User, all of which its Role has too.
type ackUserSpec struct {
	Name                   string            `json:"name"`
	Path                   string            `json:"path"`
	Policies               []string          `json:"policies"`
	PolicyRefs             []ack.PolicyRef   `json:"policyRefs"`
	InlinePolicies         map[string]string `json:"inlinePolicies"`
	PermissionsBoundary    string            `json:"permissionsBoundary"`
	PermissionsBoundaryRef *ack.PolicyRef    `json:"permissionsBoundaryRef"`
	Tags                   []struct {
		Key   string               `json:"key"`
		Value iamv1alpha1.TagValue `json:"value"`
	} `json:"tags"`
}

type ackRoleSpec struct {
	ackUserSpec

	AssumeRolePolicyDocument string `json:"assumeRolePolicyDocument"`
	Description              string `json:"description"`
	MaxSessionDuration       int32  `json:"maxSessionDuration"`
}

// ACKTags returns the tags that ACK, as its chart sets it up, adds by itself to the user or role of
// an object. The value of the controller's version is a pattern.
func ACKTags(object metav1.Object) map[string]string {
	tags := map[string]string{ackPrefix + "controller-version": "iam-*", ackPrefix + "namespace": object.GetNamespace()}
	for _, key := range []string{"app.kubernetes.io/managed-by", "kro.run/kro-version"} {
		if value := object.GetLabels()[key]; value != "" {
			tags[key] = value
		}
	}
	return tags
}

func (c *converter) iamUser(item *Item) (client.Object, error) {
	var old ackUserSpec
	// A manifest that adopts a user needs no spec.
	if err := item.decode(&old); err != nil && !errors.Is(err, errNoSpec) {
		return nil, err
	}
	user := &iamv1alpha1.IAMUser{TypeMeta: typeMeta(iamv1alpha1.GroupVersion, "IAMUser")}
	return user, c.principal(item, old, &user.ObjectMeta, &user.Spec.PrincipalSpec, &user.Status.PrincipalStatus)
}

func (c *converter) iamRole(item *Item) (_ client.Object, err error) {
	var old ackRoleSpec
	if err := item.decode(&old); err != nil && !errors.Is(err, errNoSpec) {
		return nil, err
	}
	if old.AssumeRolePolicyDocument == "" {
		return nil, errors.New("it has no assumeRolePolicyDocument; use --cluster once ACK has adopted the role")
	}
	role := &iamv1alpha1.IAMRole{TypeMeta: typeMeta(iamv1alpha1.GroupVersion, "IAMRole")}
	trusted, err := readTrust(old.AssumeRolePolicyDocument, item.Meta.Namespace)
	if err != nil {
		return nil, fmt.Errorf("no IAMRole has its trust policy: %w", err)
	}
	item.Trust, role.Spec.ServiceAccounts = trusted.Trust, trusted.accounts
	item.note("its Backend must have %s", trusted.Trust)
	if trusted.respelled {
		item.note("its trust policy is written anew with the same meaning, which a hand-over counts as a change")
	}
	if session := time.Duration(old.MaxSessionDuration) * time.Second; session != 0 && session != time.Hour {
		role.Spec.MaxSessionDuration = &metav1.Duration{Duration: session}
	}
	if old.Description != "" {
		item.note("its description stays in IAM, and is not managed")
	}
	return role, c.principal(item, old.ackUserSpec, &role.ObjectMeta, &role.Spec.PrincipalSpec, &role.Status.PrincipalStatus)
}

// principal fills in what users and roles share. The boundary is the grant's to set, so it goes where
// the operator reports it: the grant is then worked out alike before and after a hand-over.
func (c *converter) principal(item *Item, old ackUserSpec, meta *metav1.ObjectMeta, spec *iamv1alpha1.PrincipalSpec, status *iamv1alpha1.PrincipalStatus) error {
	asGroup := ack.Group{ObjectMeta: item.meta(), Spec: ack.GroupSpec{
		Name: old.Name, Path: old.Path, Policies: old.Policies, PolicyRefs: old.PolicyRefs, InlinePolicies: old.InlinePolicies,
	}}
	common, commonMeta, err := c.fromACK(item, asGroup)
	if err != nil {
		return err
	}
	*meta, *spec = commonMeta, iamv1alpha1.PrincipalSpec{
		SyncSpec: common.SyncSpec, Name: common.Name, Path: common.Path, Adopt: true, Policies: common.Policies, InlinePolicies: common.InlinePolicies,
	}

	// Absent tags mean what absent policies do.
	asGroup.Spec.Policies = nil
	if len(old.Tags) > 0 || asGroup.Convert(nil).Policies != nil {
		spec.Tags = map[string]iamv1alpha1.TagValue{}
	}
	seen := map[string]bool{}
	for _, tag := range old.Tags {
		folded := strings.ToLower(tag.Key)
		if seen[folded] {
			return fmt.Errorf("it has the tag %q twice, as IAM ignores letter case; remove one", tag.Key)
		}
		// ACK copies these from a user or role that it adopts, and never writes them back.
		if seen[folded] = true; !strings.HasPrefix(folded, "aws:") {
			spec.Tags[tag.Key] = tag.Value
		}
	}

	status.PermissionsBoundary = old.PermissionsBoundary
	if ref := old.PermissionsBoundaryRef; ref != nil {
		if status.PermissionsBoundary = c.policyARN(item, ref.From); status.PermissionsBoundary == "" {
			return fmt.Errorf("the ARN of Policy %q is only in its status; write it in spec.permissionsBoundary, or use --cluster", ref.From.Name)
		}
	}
	if status.PermissionsBoundary != "" {
		item.note("its grant must have permissionsBoundary %s", status.PermissionsBoundary)
	} else if len(spec.InlinePolicies) > 0 && meta.Namespace != c.OperatorNamespace {
		return errors.New("no grant allows inline policies without a permissions boundary; give it a permissionsBoundary, or make them managed policies")
	}
	return nil
}
