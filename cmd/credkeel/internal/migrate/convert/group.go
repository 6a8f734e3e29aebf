package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/credkeel/credkeel/apis/dropin/ack"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
)

const ackPrefix = "services.k8s.aws/"

func (c *converter) group(item *Item) (client.Object, error) {
	old := ack.Group{ObjectMeta: item.meta()}
	// A manifest that adopts a group needs no spec.
	if err := item.decode(&old.Spec); err != nil && !errors.Is(err, errNoSpec) {
		return nil, err
	}
	spec, meta, err := c.fromACK(item, old)
	if err != nil {
		return nil, err
	}
	return &iamv1alpha1.Group{TypeMeta: typeMeta(iamv1alpha1.GroupVersion, "Group"), ObjectMeta: meta, Spec: spec}, nil
}

// fromACK converts what ACK's Group, User and Role have in common: the annotations, the name, the path and the policies.
func (c *converter) fromACK(item *Item, old ack.Group) (spec iamv1alpha1.GroupSpec, meta metav1.ObjectMeta, err error) {
	if old.Convert(nil).Name == "" {
		return spec, meta, errors.New("spec.name is missing")
	}
	var inherited map[string]string
	if namespace, err := c.find(item, schema.GroupKind{Kind: "Namespace"}, "", item.Meta.Namespace, true); err == nil {
		inherited = namespace.Meta.Annotations
	} else if old.InheritsDeletionPolicy() {
		item.note("its Namespace is not in the input; if that has %s=retain, write deletionPolicy: Retain", ack.NamespaceDeletionPolicyAnnotation)
	}
	if account := inherited[ackPrefix+"owner-account-id"]; account != "" {
		item.note("its namespace is bound to AWS account %s; unless the default Backend leads there, set spec.backendRef", account)
	}

	var arns []string
	for _, ref := range old.Spec.PolicyRefs {
		arn := c.policyARN(item, ref.From)
		if arn == "" {
			return spec, meta, fmt.Errorf("the ARN of Policy %q is only in its status; write it in spec.policies, or use --cluster", ref.From.Name)
		}
		arns = append(arns, arn)
	}

	spec, meta = old.Convert(arns), item.meta()
	spec.Adopt, spec.DeletionPolicy = true, old.DeletionPolicy(inherited)
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, ackPrefix) })
	return spec, meta, nil
}

func (c *converter) policyARN(from *Item, ref ack.PolicyName) string {
	kind := schema.GroupKind{Group: ack.GroupVersion.Group, Kind: "Policy"}
	item, err := c.find(from, kind, cmp.Or(ref.Namespace, from.Meta.Namespace), ref.Name, false)
	var policy struct {
		Status struct{ ACKResourceMetadata struct{ ARN string } }
	}
	if err != nil || json.Unmarshal(item.JSON, &policy) != nil {
		return ""
	}
	return policy.Status.ACKResourceMetadata.ARN
}
