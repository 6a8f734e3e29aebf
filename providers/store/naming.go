package store

import (
	"strings"
	"unicode"
	"unicode/utf8"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// ParameterPrefix starts the path of an SSM parameter. Any other AWS path is Secrets Manager's.
const ParameterPrefix = "ssm:"

const maxPathLength = 1024

// Naming is the way one type of store names its secrets. It needs no client, so that a path
// can be judged against a grant before anything is sent.
type Naming struct {
	spell  func(string) string
	check  func(string) error
	folder func(string) (string, error)

	typeName              string
	readOnly, unversioned bool
}

// NamingOf returns the naming of the store that spec describes.
func NamingOf(spec corev1alpha1.BackendSpec) Naming {
	if t := backendtype.Of(&spec); t.CheckPath != nil {
		return Naming{spell: t.SpellPath, check: t.CheckPath, folder: t.Folder, typeName: t.Name, readOnly: t.ReadOnly, unversioned: t.Unversioned}
	}
	return Naming{spell: func(path string) string { return path }, check: refuseAsNoStore}
}

func refuseAsNoStore(string) error {
	var stores []string
	for _, spec := range backendtype.Blanks() {
		if t := backendtype.Of(&spec); t.CheckPath != nil {
			stores = append(stores, t.Name)
		}
	}
	last := len(stores) - 1
	return providers.Errorf(providers.ErrInvalid, "the Backend is not a secret store; name one of type %s or %s", strings.Join(stores[:last], ", "), stores[last])
}

// Canonical returns the one spelling of path that grants are matched against and that
// providers read. It fails with providers.ErrInvalid or providers.ErrDenied.
func (n Naming) Canonical(path string) (string, error) {
	if err := checkText(path); err != nil {
		return "", err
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

// Ref is Canonical for one version of a secret, or with none for the current one.
func (n Naming) Ref(path, version string) (ref Ref, err error) {
	if ref.Version = strings.TrimSpace(version); ref.Version != "" && n.unversioned {
		return Ref{}, providers.Errorf(providers.ErrInvalid, "a Backend of type %s keeps no versions; remove version", n.typeName)
	}
	ref.Path, err = n.Canonical(path)
	return ref, err
}

// Writable is Canonical for a secret that is to be written.
func (n Naming) Writable(path string) (string, error) {
	if n.readOnly {
		return "", providers.Errorf(providers.ErrInvalid, "a Backend of type %s is only read, so nothing is pushed to it or generated in it; name another", n.typeName)
	}
	return n.Canonical(path)
}

// Folder is Canonical for the path of a listing. In Vault and Parameter Store that is a folder,
// and ends in a slash. Elsewhere it is the start of a name, which ends in one only if it was written
// so, or else "/" for the whole store.
func (n Naming) Folder(path string) (string, error) {
	if err := checkText(path); err != nil {
		return "", err
	}
	if n.folder == nil {
		return "", refuseAsNoStore(path)
	}
	return n.folder(path)
}

func checkText(path string) error {
	if len(path) > maxPathLength {
		return providers.Errorf(providers.ErrInvalid, "a path of %d bytes is past the limit of %d", len(path), maxPathLength)
	}
	if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
		return providers.Errorf(providers.ErrInvalid, "path %q holds a control character or is not UTF-8; remove it", path)
	}
	return nil
}

// Pattern spells a grant's pattern the way Canonical spells paths, so that the two can be
// compared byte for byte. That includes lower case, where the store ignores case.
func (n Naming) Pattern(pattern string) string {
	return n.spell(pattern)
}
