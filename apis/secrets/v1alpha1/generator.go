package v1alpha1

// GeneratorType says what sort of value is drawn.
// +kubebuilder:validation:Enum=Password;UUID;SSHKey
type GeneratorType string

// The sorts of value.
const (
	GeneratorPassword GeneratorType = "Password"
	GeneratorUUID     GeneratorType = "UUID"
	GeneratorSSHKey   GeneratorType = "SSHKey"
)

// Generator describes a random value. Changing it leaves a value that has been drawn as it is.
//
// +kubebuilder:validation:XValidation:rule="self.type == 'Password' || !has(self.length) && !has(self.alphabet)",message="length and alphabet are only for type Password"
type Generator struct {
	// Password, UUID, or SSHKey: an Ed25519 key, whose public half gets the key's name and .pub.
	Type GeneratorType `json:"type"`

	// How many characters a Password has. If unset: 32.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1024
	// +optional
	Length int32 `json:"length,omitempty"`

	// The characters that a Password is drawn from. If unset: letters and digits.
	// +kubebuilder:validation:MinLength=2
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Alphabet string `json:"alphabet,omitempty"`
}
