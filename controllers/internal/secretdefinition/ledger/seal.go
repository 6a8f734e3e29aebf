package ledger

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

// Seals recognise credentials in a Secret's data.
type Seals struct {
	// Fields names the issued fields, and Values seals their values.
	Fields []string `json:"fields"`
	Values string   `json:"values"`
	// Where the Secret does not hold every field as it was issued, Content seals its whole data,
	// and Recipe that data with everything else that it was rendered from.
	Content string `json:"content,omitempty"`
	Recipe  string `json:"recipe,omitempty"`
}

type data = map[string][]byte

// SealContent notes the data that the credentials were rendered into, by way of recipe.
func (e *Entry) SealContent(content data, recipe ...data) {
	e.Seals.Content, e.Seals.Recipe = "", ""
	if e.Recover(content) == nil {
		e.Seals.Content, e.Seals.Recipe = e.seal(content), e.seal(append([]data{content}, recipe...)...)
	}
}

// Recover returns the issued fields, or nil unless content holds them all unchanged.
func (e *Entry) Recover(content data) map[string][]byte {
	values := make(data, len(e.Seals.Fields))
	for _, field := range e.Seals.Fields {
		value, ok := content[field]
		if !ok {
			return nil
		}
		values[field] = value
	}
	if e.seal(values) != e.Seals.Values {
		return nil
	}
	return values
}

// In reports whether content holds the credentials, as they were issued or as they were rendered.
func (e *Entry) In(content data) bool {
	return e.Recover(content) != nil || e.Seals.Content == e.seal(content)
}

// Yields reports whether rendering the credentials by way of recipe would give content again.
func (e *Entry) Yields(content data, recipe ...data) bool {
	return e.Seals.Recipe == e.seal(append([]data{content}, recipe...)...)
}

func (e *Entry) seal(parts ...data) string {
	mac := hmac.New(sha256.New, []byte(e.Salt))
	count := func(n int) { mac.Write(binary.AppendVarint(nil, int64(n))) }
	for _, part := range parts {
		count(len(part))
		for _, key := range slices.Sorted(maps.Keys(part)) {
			for _, text := range [][]byte{[]byte(key), part[key]} {
				count(len(text))
				mac.Write(text)
			}
		}
	}
	return hex.EncodeToString(mac.Sum(nil))
}

// Digest stands for an order in an entry. Spelling it another way would have everything issued anew.
func Digest(order *store.Order) string {
	text := fmt.Sprintf("%q", order.Path)
	if c := order.Certificate; c != nil {
		text += fmt.Sprintf(" %q %q %q %q %d", c.CommonName, c.DNSNames, c.IPAddresses, c.URIs, c.TTL)
	}
	if post := order.Post; post != nil {
		// A map is printed in the order of its keys.
		text += fmt.Sprintf(" POST %q", post.Parameters)
	}
	if r := order.Registry; r != nil {
		text += fmt.Sprintf(" registry %q %t", r.Type, r.DockerConfig)
	}
	return digest(text)
}

// AccountDigest stands for the settings that choose an AWS Backend's registry and its identity there.
func AccountDigest(aws *corev1alpha1.AWS) string {
	return digest(fmt.Sprintf("%q %q %q %q %q", aws.Region, aws.Endpoint, aws.AccountID, aws.RoleARN, ptr.Deref(aws.SecretRef, corev1alpha1.SecretRef{}).Name))
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
