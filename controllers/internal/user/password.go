package user

import (
	"crypto/rand"
	"encoding/base32"

	"github.com/credkeel/credkeel/providers/broker"
)

// generatedBytes gives 240 bits, and a multiple of five needs no padding.
const generatedBytes = 30

// password is what a user logs in with. The zero value is no password.
type password struct {
	// text is empty if only the hash is known.
	text string
	hash broker.Password
}

func clearPassword(text string) password {
	return password{text: text, hash: broker.HashPassword(text)}
}

// generatePassword uses letters and digits only, which are safe in any URL, shell or config file.
func generatePassword() password {
	random := make([]byte, generatedBytes)
	rand.Read(random)
	return clearPassword(base32.StdEncoding.EncodeToString(random))
}

// looksGenerated reports whether the password has the form that generatePassword gives.
func (p password) looksGenerated() bool {
	random, err := base32.StdEncoding.DecodeString(p.text)
	return err == nil && len(random) == generatedBytes
}

// toStore returns what the broker should hold: what it has, if that is this password under another salt.
func (p password) toStore(have broker.Password) broker.Password {
	if p.text != "" && have.Accepts(p.text) {
		return have
	}
	return p.hash
}

// is reports whether stored is a hash of this password.
func (p password) is(stored broker.Password) bool {
	return stored != broker.Password{} && p.toStore(stored) == stored
}

// String keeps the password out of logs and messages.
func (password) String() string { return "(password)" }
