package v1alpha1

const (
	// RotateAtAnnotation has dynamic credentials or a certificate issued anew, and the values of
	// spec.generate drawn again, once for each new value.
	RotateAtAnnotation = "credkeel.io/rotate-at"
	// RevokeAtAnnotation does the same, and revokes in Vault all that was issued before.
	RevokeAtAnnotation = "credkeel.io/revoke-at"
)

// Answered names a request that has been carried out.
type Answered struct {
	// The annotation's value.
	// +optional
	Request string `json:"request,omitempty"`
}
