package v1alpha1

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// GeneratedSecretName returns the name of the Secret that keeps an object's generated values. Where
// the object's name leaves no room for the suffix, a digest stands for the end of it.
func GeneratedSecretName(object string) string {
	const suffix, maxLength, digestLength = "-generated", 253, 4
	if len(object)+len(suffix) > maxLength {
		sum := sha256.Sum256([]byte(object))
		object = fmt.Sprintf("%s-%x", strings.TrimRight(object[:maxLength-len(suffix)-1-2*digestLength], "."), sum[:digestLength])
	}
	return object + suffix
}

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
