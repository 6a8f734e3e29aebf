package ack

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
)

// Group is an AWS IAM group with its members and policies.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Group struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The group, its members and its policies.
	// +optional
	Spec GroupSpec `json:"spec,omitzero"`

	// What was last seen in IAM.
	// +optional
	Status GroupStatus `json:"status,omitzero"`
}

// GroupList is a list of Groups.
// +kubebuilder:object:root=true
type GroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Group `json:"items"`
}

// GroupSpec describes an IAM group.
type GroupSpec struct {
	// The group's name in IAM.
	Name string `json:"name"`

	// The group's IAM path, such as /teams/. If unset: /.
	// +optional
	Path string `json:"path,omitempty"`

	// The ARNs of the managed policies to attach; all others are detached.
	// +optional
	Policies []string `json:"policies,omitempty"`

	// The ACK Policy objects whose policies to attach.
	// +optional
	PolicyRefs []PolicyRef `json:"policyRefs,omitempty"`

	// The inline policies, as JSON documents by name; all others are deleted.
	// +optional
	InlinePolicies map[string]string `json:"inlinePolicies,omitempty"`

	// The IAM users to make members. An empty list means none; without the list, members are not managed.
	// +optional
	Users []string `json:"users,omitzero"`
}

// PolicyRef refers to an ACK Policy.
type PolicyRef struct {
	// The Policy.
	// +optional
	From PolicyName `json:"from,omitzero"`
}

// PolicyName names an ACK Policy.
type PolicyName struct {
	// The object's name.
	// +optional
	Name string `json:"name,omitempty"`

	// The object's namespace. If unset: the Group's.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// GroupStatus reports an IAM group.
type GroupStatus struct {
	// Where the group is.
	// +optional
	ACKResourceMetadata *ResourceMetadata `json:"ackResourceMetadata,omitempty"`

	// Ready and ACK.ResourceSynced, whose messages say what to do.
	// +optional
	Conditions []Condition `json:"conditions,omitempty"`

	// When the group was created.
	// +optional
	CreateDate *metav1.Time `json:"createDate,omitempty"`

	// The id that IAM gave the group.
	// +optional
	GroupID string `json:"groupID,omitempty"`

	// Whether Credkeel has begun to take the object over from ACK, and has yet to sync it.
	// +optional
	TakingOver bool `json:"takingOver,omitempty"`

	// What Credkeel reports for its own kind.
	// +optional
	Credkeel *iamv1alpha1.GroupStatus `json:"credkeel,omitempty"`
}

// ResourceMetadata locates something in AWS.
type ResourceMetadata struct {
	// Its ARN.
	// +optional
	ARN string `json:"arn,omitempty"`

	// The account that holds it.
	// +optional
	OwnerAccountID string `json:"ownerAccountID,omitempty"`

	// The partition of that account, such as aws.
	// +optional
	Partition string `json:"partition,omitempty"`

	// The region through which it is reached.
	// +optional
	Region string `json:"region,omitempty"`
}

// Condition is one aspect of a Group's state.
type Condition struct {
	// The aspect, such as Ready.
	Type string `json:"type"`

	// True, False or Unknown.
	Status string `json:"status"`

	// When the status last changed.
	// +optional
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`

	// The cause, in brief.
	// +optional
	Reason string `json:"reason,omitempty"`

	// The cause, for people.
	// +optional
	Message string `json:"message,omitempty"`
}
