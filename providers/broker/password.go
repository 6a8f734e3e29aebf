package broker

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"slices"

	"github.com/credkeel/credkeel/providers"
)

// Password is a password as RabbitMQ stores it, so that the clear text never has to
// travel. The zero value is no password: the user cannot log in with one.
type Password struct {
	// Algorithm is the broker's name for the hash function.
	Algorithm string
	// Hash is base64(salt, H(salt, password)), with a salt of four bytes.
	Hash string
}

const (
	algorithmSHA256 = "rabbit_password_hashing_sha256"
	algorithmSHA512 = "rabbit_password_hashing_sha512"
	saltSize        = 4
)

// HashPassword hashes a clear password with a new salt.
func HashPassword(text string) Password {
	salt := make([]byte, saltSize)
	rand.Read(salt)
	return Password{Algorithm: algorithmSHA512, Hash: hash(algorithmSHA512, salt, text)}
}

// ParsePasswordHash reads a SHA-256 or SHA-512 hash, and tells which it is by its length.
// The empty string is no password. The error's message continues a sentence about the hash.
func ParsePasswordHash(encoded string) (Password, error) {
	if encoded == "" {
		return Password{}, nil
	}
	// The decoder skips line breaks, such as those of base64(1); the broker does not.
	raw, err := base64.StdEncoding.DecodeString(encoded)
	canonical := base64.StdEncoding.EncodeToString(raw)
	switch {
	case err == nil && len(raw) == saltSize+sha256.Size:
		return Password{Algorithm: algorithmSHA256, Hash: canonical}, nil
	case err == nil && len(raw) == saltSize+sha512.Size:
		return Password{Algorithm: algorithmSHA512, Hash: canonical}, nil
	}
	return Password{}, providers.Errorf(providers.ErrInvalid,
		"is not a salted SHA-256 or SHA-512 hash in base64; make one with rabbitmqctl hash_password")
}

// Accepts reports whether the clear password logs in. It is false for hash functions
// other than SHA-256 and SHA-512.
func (p Password) Accepts(text string) bool {
	raw, err := base64.StdEncoding.DecodeString(p.Hash)
	if err != nil || len(raw) <= saltSize {
		return false
	}
	return subtle.ConstantTimeCompare([]byte(hash(p.Algorithm, raw[:saltSize], text)), []byte(p.Hash)) == 1
}

// String keeps the hash out of logs and messages.
func (Password) String() string { return "(password)" }

func hash(algorithm string, salt []byte, text string) string {
	salted := slices.Concat(salt, []byte(text))
	switch algorithm {
	case algorithmSHA256:
		sum := sha256.Sum256(salted)
		return base64.StdEncoding.EncodeToString(slices.Concat(salt, sum[:]))
	case algorithmSHA512:
		sum := sha512.Sum512(salted)
		return base64.StdEncoding.EncodeToString(slices.Concat(salt, sum[:]))
	default:
		return ""
	}
}
