package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// UserStatus reports a broker user. It proves nothing: ownership is a tag on the broker.
type UserStatus struct {
	corev1alpha1.SyncStatus `json:",inline"`

	// The user's name on the broker. In a rename or a rotation it changes once the new user is complete.
	// +optional
	Username string `json:"username,omitempty"`

	// The Secret that the password comes from: the generated one or the imported one.
	// +optional
	Credentials *corev1alpha1.SecretRef `json:"credentials,omitempty"`

	// The generated Secret, as a Service Binding provisioned service.
	// +optional
	Binding *corev1alpha1.SecretRef `json:"binding,omitempty"`

	// Whether the user was taken over, not created. It is then retained unless deletionPolicy is Delete.
	// +optional
	Adopted bool `json:"adopted,omitempty"`

	// The entries that Credkeel has set, and withdraws if their list is dropped from the spec.
	// +optional
	Managed ManagedEntries `json:"managed,omitzero"`

	// Present from just before access shrinks until the user's connections have been closed.
	// It identifies the access they were opened with, so that an interrupted change is finished.
	// +optional
	PendingDisconnect string `json:"pendingDisconnect,omitempty"`

	// The last credkeel.io/revoke-at request that was carried out.
	// +optional
	Revocation *Revocation `json:"revocation,omitempty"`

	// The last and the next rotation, and the user that is on its way out.
	// +optional
	Rotation RotationStatus `json:"rotation,omitzero"`
}

// ManagedEntries names entries of a user's permissions, topic permissions and limits.
type ManagedEntries struct {
	// The virtual hosts of the permissions.
	// +optional
	Permissions []string `json:"permissions,omitempty"`

	// The exchanges of the topic permissions.
	// +optional
	TopicPermissions []Exchange `json:"topicPermissions,omitempty"`

	// The limits: max-connections, max-channels.
	// +optional
	Limits []string `json:"limits,omitempty"`
}

// Exchange names a topic exchange.
type Exchange struct {
	// The virtual host.
	VHost string `json:"vhost"`

	// The exchange.
	Exchange string `json:"exchange"`
}

// Revocation records that a password was retired and the user's connections closed.
type Revocation struct {
	// The value of the credkeel.io/revoke-at annotation.
	Request string `json:"request"`

	// When it was carried out or, after a restore without status, found to have been.
	Time metav1.Time `json:"time"`

	// Whether the user cannot log in, because the imported Secret still holds the retired password.
	// +optional
	Locked bool `json:"locked,omitempty"`
}
