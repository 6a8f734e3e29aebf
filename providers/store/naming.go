package store

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

// ParameterPrefix starts the path of an SSM parameter. Any other AWS path is Secrets Manager's.
const ParameterPrefix = "ssm:"

const (
	maxPathLength    = 1024
	maxAWSSecretName = 512
)

// Naming is the way one type of store names its secrets. It needs no client, so that a path
// can be judged against a grant before anything is sent.
type Naming struct {
	// spell removes the differences that the store ignores.
	spell func(string) string
	// check refuses a spelled path that could name anything but what it seems to.
	check func(string) error
}

// NamingOf returns the naming of the store that spec describes.
func NamingOf(spec corev1alpha1.BackendSpec) Naming {
	switch {
	case spec.Vault != nil:
		return Naming{spell: dropSpareSlashes, check: checkVault}
	case spec.AWS != nil:
		return Naming{spell: spellAWS, check: checkAWS}
	case spec.AzureKeyVault != nil:
		return Naming{spell: spellAzure, check: checkAzure}
	default:
		return Naming{spell: dropSpareSlashes, check: func(string) error {
			return providers.Errorf(providers.ErrInvalid, "the Backend is not a secret store; name one of type vault, aws or azureKeyVault")
		}}
	}
}

// Canonical returns the one spelling of path that grants are matched against and that
// providers read. It fails with providers.ErrInvalid or providers.ErrDenied.
func (n Naming) Canonical(path string) (string, error) {
	if len(path) > maxPathLength {
		return "", providers.Errorf(providers.ErrInvalid, "a path of %d bytes is past the limit of %d", len(path), maxPathLength)
	}
	if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return "", providers.Errorf(providers.ErrInvalid, "path %q holds a control character or is not UTF-8; remove it", path)
	}
	spelled := n.spell(path)
	if spelled == "" {
		return "", providers.Errorf(providers.ErrInvalid, "path %q names no secret", path)
	}
	if err := n.check(spelled); err != nil {
		return "", err
	}
	return spelled, nil
}

// Pattern spells a grant's pattern the way Canonical spells paths, so that the two can be
// compared byte for byte. That includes lower case, where the store ignores case.
func (n Naming) Pattern(pattern string) string {
	return n.spell(pattern)
}

func dropSpareSlashes(path string) string {
	return strings.Join(strings.FieldsFunc(path, func(r rune) bool { return r == '/' }), "/")
}

func hasDotSegment(path string) bool {
	segments := strings.Split(path, "/")
	return slices.Contains(segments, ".") || slices.Contains(segments, "..")
}

// Vault's client resolves dot segments and its server decodes escapes, so a path with either
// would be granted as one secret and read as another.
func checkVault(path string) error {
	if hasDotSegment(path) {
		return providers.Errorf(providers.ErrInvalid, "path %q has a . or .. segment; write the path in full", path)
	}
	if strings.ContainsAny(path, "%?#") {
		return providers.Errorf(providers.ErrInvalid, "path %q holds %%, ? or #; write it unescaped, and pin a version with the version field", path)
	}
	first, _, _ := strings.Cut(path, "/")
	switch strings.ToLower(first) {
	case "auth", "sys", "identity", "cubbyhole":
		return providers.Errorf(providers.ErrDenied, "path %q is under %s/, which Credkeel never reads; keep secrets in a KV mount", path, first)
	}
	return nil
}

var (
	azureName     = regexp.MustCompile(`^[a-z0-9-]{1,127}$`)
	awsSecretName = regexp.MustCompile(`^[A-Za-z0-9/_+=.@!-]+$`)
	parameterName = regexp.MustCompile(`^/[A-Za-z0-9/_.-]+$`)
)

func spellAzure(path string) string {
	return strings.ToLower(dropSpareSlashes(path))
}

func checkAzure(path string) error {
	if !azureName.MatchString(path) {
		return providers.Errorf(providers.ErrInvalid, "path %q is not the name of a Key Vault secret, which is 1 to 127 letters, digits and dashes; pin a version with the version field", path)
	}
	return nil
}

func spellAWS(path string) string {
	path = dropSpareSlashes(path)
	if n := len(ParameterPrefix); len(path) >= n && strings.EqualFold(path[:n], ParameterPrefix) {
		return ParameterPrefix + "/" + dropSpareSlashes(path[n:])
	}
	return path
}

// An ARN or a selector is a second spelling of a name, and the parameters under
// /aws/reference are a second way into Secrets Manager.
func checkAWS(path string) error {
	name, isParameter := strings.CutPrefix(path, ParameterPrefix)
	switch {
	case strings.Contains(name, ":"):
		return providers.Errorf(providers.ErrInvalid, "path %q is an ARN or has a selector; give the plain name, and pin a version with the version field", path)
	case hasDotSegment(name):
		return providers.Errorf(providers.ErrInvalid, "path %q has a . or .. segment; write the path in full", path)
	case isParameter && strings.HasPrefix(strings.ToLower(name)+"/", "/aws/reference/"):
		return providers.Errorf(providers.ErrDenied, "path %q reaches Secrets Manager through Parameter Store; name the secret itself, without %s", path, ParameterPrefix)
	case isParameter && !parameterName.MatchString(name):
		return providers.Errorf(providers.ErrInvalid, "path %q is not the name of a parameter, which has only letters, digits and /_.-", path)
	case !isParameter && (len(name) > maxAWSSecretName || !awsSecretName.MatchString(name)):
		return providers.Errorf(providers.ErrInvalid, "path %q is not the name of a Secrets Manager secret, which is up to 512 letters, digits and /_+=.@!-", path)
	}
	return nil
}
