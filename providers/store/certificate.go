package store

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
)

// maxSerialBytes leaves room above the 20 bytes that a serial number may have.
const maxSerialBytes = 32

// CertificateRevoker is an Issuer that also revokes its certificates.
type CertificateRevoker interface {
	// RevokeCertificate succeeds if the certificate has already been revoked, or has expired.
	RevokeCertificate(ctx context.Context, certificate IssuedCertificate) error
}

// IssuedCertificate names a certificate to the store that issued it.
type IssuedCertificate struct {
	// Path is that of its Order, and Serial what SerialOf gives.
	Path, Serial string
	// PEM, if it is at hand, serves a store that has kept no copy.
	PEM []byte
}

// SerialOf returns the serial number of the first certificate in a PEM text, as hexadecimal bytes
// with colons between them. It is empty if there is none.
func SerialOf(text []byte) string {
	block, _ := pem.Decode(text)
	if block == nil {
		return ""
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil || certificate.SerialNumber.BitLen() > 8*maxSerialBytes {
		return ""
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", certificate.SerialNumber.Bytes()), " ", ":")
}
