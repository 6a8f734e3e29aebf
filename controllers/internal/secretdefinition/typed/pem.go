package typed

import (
	"bytes"
	"encoding/asn1"
	"encoding/pem"
	"regexp"
	"strings"
)

// blocks returns the PEM blocks whose type ends in suffix.
func blocks(text []byte, suffix string) (found []*pem.Block) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, suffix) {
			found = append(found, block)
		}
	}
	return found
}

func hasCertificate(text []byte) bool { return len(blocks(text, "CERTIFICATE")) > 0 }
func hasPrivateKey(text []byte) bool  { return len(blocks(text, "PRIVATE KEY")) > 0 }

// damages are the ways in which PEM is spoiled by being pasted, most telling first.
var damages = []struct {
	sign  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile(`^\s*\{\s*"`), "it is JSON; name the field that holds the PEM with key"},
	{regexp.MustCompile(`-----(\\+r)?\\+n`), `its line breaks are written as \n; store real ones, or use replace in a template`},
	{regexp.MustCompile(`-----\r[^\n]`), "its lines end in a carriage return alone; store it with line feeds"},
	{regexp.MustCompile(`BEGIN [A-Z0-9 ]+-----[ \t]+\S`), "its line breaks have become spaces; store it from a file, or as base64"},
	{regexp.MustCompile(`BEGIN [A-Z0-9 ]+-----[A-Za-z0-9]`), "its line breaks are missing; store it from a file, or as base64"},
	{regexp.MustCompile(`END [A-Z0-9 ]+-----[ \t]*-----BEGIN`), "two blocks are joined on one line; put a line break between them"},
	{regexp.MustCompile(`(?m)^[ \t]+-----(BEGIN|END)`), "its lines are indented; remove the indentation"},
	{regexp.MustCompile(`[–—]-*(BEGIN|END)`), "an editor has replaced its hyphens with dashes; store it from the original file"},
	{regexp.MustCompile(`\x{FEFF}-----BEGIN`), "a byte order mark comes before one of its blocks; save each part as UTF-8 without one"},
	{regexp.MustCompile(`^\s*PuTTY-User-Key-File`), "it is a PuTTY key; export it in OpenSSH's format"},
	{regexp.MustCompile(`^\s*(ssh-|ecdsa-sha2-|sk-)\S+ AAAA|BEGIN SSH2 PUBLIC KEY`), "it is an SSH public key; store the private one"},
}

// others are the types of blocks that get taken for a certificate or a private key.
var others = []struct{ suffix, cause string }{
	{"CERTIFICATE REQUEST", "it is a certificate request; store the certificate that was issued for it"},
	{"PKCS7", "it is a PKCS #7 bundle; convert it with openssl pkcs7 -print_certs"},
	{"PRIVATE KEY", "it is a private key; correct the entry"},
	{"CERTIFICATE", "it is a certificate; correct the entry"},
	{"PUBLIC KEY", "it is a public key; correct the entry"},
}

// notPEM says why a value has no block of the type that was looked for.
func notPEM(value []byte) string {
	if cause := damage(value); cause != "" {
		return cause
	}
	for _, other := range others {
		if len(blocks(value, other.suffix)) > 0 {
			return other.cause
		}
	}
	switch decoded := fromBase64(value); {
	case isPKCS12(value), isPKCS12(decoded):
		return "it is a PKCS #12 (PFX) bundle; store its certificates and key as PEM"
	case isDER(value):
		return "it is DER; convert it to PEM, or drop encoding if the store has base64 without BEGIN and END lines"
	case isDER(decoded):
		return "it is base64 without the BEGIN and END lines; store it with them"
	case bytes.Contains(decoded, []byte("-----BEGIN")):
		return "it is still base64, and once that is decoded " + notPEM(decoded)
	default:
		return "it is not PEM; correct the entry or the value in the store"
	}
}

// damage says what has spoiled PEM, or returns "" if there is no sign of that.
func damage(value []byte) string {
	for _, d := range damages {
		if d.sign.Match(value) {
			return d.cause
		}
	}
	switch begun, ended := bytes.Count(value, []byte("-BEGIN ")), bytes.Count(value, []byte("-END ")); {
	case begun > ended:
		return "an END line is missing, so it may be cut short; store all of it"
	case begun < ended:
		return "a BEGIN line is missing; store all of it"
	case begun > len(blocks(value, "")):
		return "characters of a block are missing or out of place; store it from the original file"
	default:
		return ""
	}
}

func isDER(value []byte) bool {
	var sequence asn1.RawValue
	rest, err := asn1.Unmarshal(value, &sequence)
	return err == nil && len(rest) == 0 && sequence.Tag == asn1.TagSequence
}

func isPKCS12(value []byte) bool {
	var bundle struct{ Version int }
	_, err := asn1.Unmarshal(value, &bundle)
	return err == nil && bundle.Version == 3
}
