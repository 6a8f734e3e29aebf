package template

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/crypto/blowfish" //nolint:staticcheck // bcrypt is defined on it, and x/crypto/bcrypt takes no salt.
)

const (
	bcryptCost = 10
	// bcryptRounds is the price of one hash, so that a Set gets 20.
	bcryptRounds = maxRounds / 20
	maxPassword  = 72

	errPassword  fault = "bcrypt takes a password of at most 72 bytes, with no zero byte; shorten it"
	errUsername  fault = "htpasswd takes a username without a colon or a line break"
	errAlgorithm fault = `the third argument of htpasswd is "bcrypt" or "sha"`
)

// derive returns bytes that differ with the seed and with each part, and give away neither.
func derive(seed []byte, parts ...string) [sha256.Size]byte {
	mac := hmac.New(sha256.New, seed)
	for _, part := range parts {
		mac.Write(binary.AppendUvarint(nil, uint64(len(part))))
		mac.Write([]byte(part))
	}
	return [sha256.Size]byte(mac.Sum(nil))
}

// hasher hashes passwords for one Render.
type hasher struct {
	*budget
	seed []byte
}

func (h hasher) htpasswd(username, password string, algorithm ...string) string {
	if strings.ContainsAny(username, ":\r\n") {
		panic(errUsername)
	}
	switch strings.Join(algorithm, " ") {
	case "", "bcrypt":
		return username + ":" + h.bcrypt(username, password)
	case "sha":
		sum := sha1.Sum([]byte(password))
		return username + ":{SHA}" + base64.StdEncoding.EncodeToString(sum[:])
	default:
		panic(errAlgorithm)
	}
}

// bcrypt gives each password a salt of its own. The salt is published, so it is derived from a first
// bcrypt hash: from the password itself, it would let whoever has the seed test guesses quickly.
func (h hasher) bcrypt(username, password string) string {
	// Readers ignore what is past the limit, and those written in C what is past a zero.
	if len(password) > maxPassword || strings.Contains(password, "\x00") {
		panic(errPassword)
	}
	h.compute(1, bcryptRounds)
	first := bcrypt(password, derive(h.seed, "bcrypt", username))
	return bcrypt(password, derive(h.seed, "bcrypt salt", first))
}

var bcryptEncoding = base64.NewEncoding("./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789").WithPadding(base64.NoPadding)

// bcrypt is the algorithm of Provos and Mazières, version 2a.
func bcrypt(password string, random [sha256.Size]byte) string {
	key, salt := []byte(password+"\x00"), random[:16]
	// It refuses only an empty key.
	state, _ := blowfish.NewSaltedCipher(key, salt)
	for range 1 << bcryptCost {
		blowfish.ExpandKey(key, state)
		blowfish.ExpandKey(salt, state)
	}
	text := []byte("OrpheanBeholderScryDoubt")
	for range 64 {
		for block := text; len(block) > 0; block = block[blowfish.BlockSize:] {
			state.Encrypt(block, block)
		}
	}
	// The format drops the last byte.
	return fmt.Sprintf("$2a$%02d$%s%s", bcryptCost, bcryptEncoding.EncodeToString(salt), bcryptEncoding.EncodeToString(text[:len(text)-1]))
}
