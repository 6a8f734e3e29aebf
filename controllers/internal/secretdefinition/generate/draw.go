package generate

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"math/big"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/uuid"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
)

const (
	defaultLength   = 32
	defaultAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

// draw returns a fresh value. That of an SSHKey is the private half.
func draw(g content.Generator) ([]byte, error) {
	switch g.Type {
	case secretsv1alpha1.GeneratorPassword:
		return password(g)
	case secretsv1alpha1.GeneratorUUID:
		return []byte(uuid.NewUUID()), nil
	case secretsv1alpha1.GeneratorSSHKey:
		return sshKey()
	default:
		return nil, invalid("%s: the type %.64q is unknown; write Password, UUID or SSHKey", g.Entry(), g.Type)
	}
}

func password(g content.Generator) ([]byte, error) {
	g.Alphabet = cmp.Or(g.Alphabet, defaultAlphabet)
	alphabet, drawn := g.Characters(), make([]rune, cmp.Or(g.Length, defaultLength))
	for i := range drawn {
		n, err := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet))))
		if err != nil {
			return nil, fmt.Errorf("drawing a password: %w", err)
		}
		drawn[i] = alphabet[n.Int64()]
	}
	return []byte(string(drawn)), nil
}

func sshKey() ([]byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, fmt.Errorf("drawing an SSH key: %w", err)
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, fmt.Errorf("encoding an SSH key: %w", err)
	}
	return pem.EncodeToMemory(block), nil
}
