package template

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"slices"
	"unicode/utf16"

	pkcs12 "software.sslmate.com/src/go-pkcs12"
)

// The structures of RFC 7292, as far as they can be read without the password.
type (
	pfx struct {
		Version  int
		AuthSafe contentInfo
		MAC      asn1.RawValue `asn1:"optional"`
	}
	contentInfo struct {
		Type    asn1.ObjectIdentifier
		Content asn1.RawValue `asn1:"tag:0,explicit,optional"`
	}
	safeBag struct {
		Type  asn1.ObjectIdentifier
		Value asn1.RawValue `asn1:"tag:0,explicit"`
	}
	digestInfo struct {
		Algorithm pkix.AlgorithmIdentifier
		Digest    []byte
	}
	macData struct {
		MAC  digestInfo
		Salt []byte
	}
)

var (
	oidData           = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}
	oidKeyBag         = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 1}
	oidShroudedKeyBag = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 2}
	oidSHA256         = asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 1}
)

// decode pays for every iteration that a bundle asks for, and then has the library read it.
//
// An encrypted part could hide a key with any count of iterations. The library refuses a second key
// before it decrypts it, so the part whose key has been paid for is put first.
func (b *budget) decode(der []byte, password string) (key any, leaf *x509.Certificate, others []*x509.Certificate, err error) {
	var (
		bundle pfx
		parts  []contentInfo
	)
	fromDER(der, &bundle)
	fromDER(bundle.AuthSafe.data(), &parts)
	b.iterations(bundle.MAC.FullBytes, 0)
	keyPart := -1
	for i, part := range parts {
		if b.payForPart(part) && keyPart < 0 {
			keyPart = i
		}
	}
	switch keyPart {
	case -1:
		panic(errBundle)
	case 0:
		return pkcs12.DecodeChain(der, password)
	}

	// This checks the bundle's own MAC, and stops there at a bundle of several parts.
	if _, err := pkcs12.DecodeTrustStore(der, password); errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, nil, nil, err
	}
	parts[0], parts[keyPart] = parts[keyPart], parts[0]
	key, leaf, others, err = pkcs12.DecodeChain(assemble(parts, utf16Password(password)), password)
	// Programs differ in whether an empty password has its terminator. The MAC tells the library which.
	if err != nil && password == "" {
		return pkcs12.DecodeChain(assemble(parts, nil), password)
	}
	return key, leaf, others, err
}

// payForPart reports whether the part shows a key.
func (b *budget) payForPart(part contentInfo) (hasKey bool) {
	if !part.Type.Equal(oidData) {
		b.iterations(part.Content.Bytes, 0)
		return false
	}
	var bags []safeBag
	fromDER(part.data(), &bags)
	for _, bag := range bags {
		if bag.Type.Equal(oidShroudedKeyBag) {
			b.iterations(bag.Value.Bytes, 0)
		} else if !bag.Type.Equal(oidKeyBag) {
			continue
		}
		b.payForKey(len(bag.Value.Bytes))
		hasKey = true
	}
	return hasKey
}

// iterations charges for the key derivations among some DER values. Every scheme states its count
// as an integer after the salt, and PBKDF2 may follow that with the length of the key.
func (b *budget) iterations(der []byte, depth int) {
	if depth > maxDepth {
		panic(errBundle)
	}
	var numbers []int
	for salted := false; len(der) > 0; {
		b.spend(1, 4*elementCost)
		var value asn1.RawValue
		der = fromDER(der, &value)
		if value.IsCompound {
			b.iterations(value.Bytes, depth+1)
		} else if salted && value.Class == asn1.ClassUniversal && value.Tag == asn1.TagInteger {
			var number int
			fromDER(value.FullBytes, &number)
			numbers = append(numbers, max(number, 1))
		}
		salted = salted || value.Tag == asn1.TagOctetString
	}
	const maxDerivedKey = 64
	if len(numbers) > 1 && slices.Max(numbers[1:]) > maxDerivedKey {
		panic(errBundleCipher)
	}
	if len(numbers) > 0 {
		b.compute(numbers[0], 1)
	}
}

func (c contentInfo) data() (data []byte) {
	fromDER(c.Content.Bytes, &data)
	return data
}

// assemble returns a bundle of the parts, under a MAC of one iteration and no salt. Appendix B of
// RFC 7292 then comes down to one hash: of a block that says "MAC key", and the password filled up to whole blocks.
func assemble(parts []contentInfo, password []byte) []byte {
	content := toDER(parts)
	material := bytes.Repeat([]byte{3}, sha256.BlockSize)
	for i := 0; i < len(password) || i%sha256.BlockSize != 0; i++ {
		material = append(material, password[i%len(password)])
	}
	key := sha256.Sum256(material)
	mac := hmac.New(sha256.New, key[:])
	mac.Write(content)
	return toDER(pfx{
		Version:  3,
		AuthSafe: contentInfo{oidData, asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: toDER(content)}},
		MAC:      asn1.RawValue{FullBytes: toDER(macData{MAC: digestInfo{pkix.AlgorithmIdentifier{Algorithm: oidSHA256}, mac.Sum(nil)}})},
	})
}

func utf16Password(password string) (encoded []byte) {
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		encoded = binary.BigEndian.AppendUint16(encoded, unit)
	}
	return encoded
}

func fromDER(der []byte, into any) (rest []byte) {
	rest, err := asn1.Unmarshal(der, into)
	if err != nil {
		panic(errBundle)
	}
	return rest
}

func toDER(value any) []byte {
	der, err := asn1.Marshal(value)
	if err != nil {
		panic(errBundle)
	}
	return der
}
