package content

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/ssh"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

const (
	// PublicKeySuffix follows the name of an SSHKey in that of its public half.
	PublicKeySuffix = ".pub"

	maxStoredGenerators = 64
)

// Generators is the values that a definition has drawn at random. Package generate draws them.
type Generators struct {
	// Kept is spec.generate, and Stored the entries of keysMap that have generate. Both are in order of name.
	Kept, Stored []Generator
}

// Generator is one key whose value is drawn.
type Generator struct {
	secretsv1alpha1.Generator
	// Name is the key of the Secret.
	Name string

	// The rest is from the entry of keysMap.
	Path, Field      string
	Base64, Optional bool
}

// Entry is its place in the spec, for messages.
func (g Generator) Entry() string {
	if g.Path != "" {
		return "keysMap." + g.Name + ".generate"
	}
	return "generate." + g.Name
}

func parseGenerators(spec *secretsv1alpha1.SecretDefinitionSpec, naming store.Naming) (all Generators, err error) {
	for _, name := range slices.Sorted(maps.Keys(spec.Generate)) {
		if name == SaltKey {
			return all, invalid("generate.%s: the name is reserved for the salt of templates; choose another", name)
		}
		if _, clash := spec.KeysMap[name]; clash {
			return all, invalid("the key %q is in both generate and keysMap; keep one, or set generate in the entry of keysMap", name)
		}
		all.Kept = append(all.Kept, Generator{Generator: spec.Generate[name], Name: name})
	}
	for _, name := range slices.Sorted(maps.Keys(spec.KeysMap)) {
		from := spec.KeysMap[name]
		if from.Generate == nil {
			continue
		}
		g := Generator{Generator: *from.Generate, Name: name, Field: from.Key, Base64: from.Encoding == secretsv1alpha1.EncodingBase64, Optional: from.Optional}
		if from.Whole || strings.TrimSpace(from.Version) != "" {
			return all, invalid("keysMap.%s: generate creates one current value; remove it, or whole and version", name)
		}
		if g.Path, err = naming.Writable(from.Path); err != nil {
			return all, fmt.Errorf("keysMap.%s: %w", name, err)
		}
		all.Stored = append(all.Stored, g)
	}
	if len(all.Stored) > maxStoredGenerators {
		return all, invalid("more than %d entries of keysMap have generate; split the definition", maxStoredGenerators)
	}
	for _, g := range slices.Concat(all.Kept, all.Stored) {
		if err := g.check(spec); err != nil {
			return all, err
		}
	}
	return all, nil
}

func (g Generator) check(spec *secretsv1alpha1.SecretDefinitionSpec) error {
	if g.Type != secretsv1alpha1.GeneratorSSHKey {
		return g.checkAlphabet()
	}
	public := g.Name + PublicKeySuffix
	_, generated := spec.Generate[public]
	if _, mapped := spec.KeysMap[public]; generated || mapped {
		return invalid("%s: its public half is the key %q, which another entry gives too; rename one", g.Entry(), public)
	}
	if len(public) > 253 {
		return invalid("%s: with %s, the name of its public half is longer than 253 characters; shorten it", g.Entry(), PublicKeySuffix)
	}
	return nil
}

func (g Generator) checkAlphabet() error {
	for _, r := range g.Alphabet {
		if !unicode.IsGraphic(r) || unicode.IsMark(r) {
			return invalid("%s: the alphabet holds %U, which is a line break, invisible, or part of another character; remove it", g.Entry(), r)
		}
	}
	for _, span := range []string{"a-z", "A-Z", "a-f", "A-F", "0-9", "1-9", "2-9"} {
		if strings.Contains(g.Alphabet, span) {
			return invalid("%s: the alphabet holds %q, but takes no ranges; list each character, and put - last", g.Entry(), span)
		}
	}
	if g.Alphabet != "" && len(g.Characters()) < 2 {
		return invalid("%s: the alphabet has only one character; give it two different ones at least", g.Entry())
	}
	return nil
}

// Characters returns each character of the alphabet once, so that none is likelier for being repeated.
func (g Generator) Characters() []rune {
	return slices.Compact(slices.Sorted(slices.Values([]rune(g.Alphabet))))
}

// Any reports whether the definition generates anything.
func (all Generators) Any() bool { return len(all.Kept)+len(all.Stored) > 0 }

// Paths returns the secrets that may be created or added to, each once.
func (all Generators) Paths() (paths []string) {
	for _, g := range all.Stored {
		paths = append(paths, g.Path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// creates reports whether a secret that is missing may yet be created.
func (all Generators) creates(ref store.Ref) bool {
	return ref.Version == "" && slices.ContainsFunc(all.Stored, func(g Generator) bool { return g.Path == ref.Path })
}

// names returns the keys that are there besides those of keysMap, and rank with them.
func (all Generators) names() (names []string) {
	for _, g := range all.Kept {
		names = append(names, g.Name)
	}
	for _, g := range slices.Concat(all.Kept, all.Stored) {
		if g.Type == secretsv1alpha1.GeneratorSSHKey {
			names = append(names, g.Name+PublicKeySuffix)
		}
	}
	return names
}

// addTo adds those keys to the values of dataFrom and keysMap. A public key that is not kept is
// worked out from the private one.
func (all Generators) addTo(values, kept map[string][]byte) (err error) {
	maps.Copy(values, kept)
	for _, g := range slices.Concat(all.Kept, all.Stored) {
		private, exists := values[g.Name]
		if public := g.Name + PublicKeySuffix; exists && g.Type == secretsv1alpha1.GeneratorSSHKey && kept[public] == nil {
			if values[public], err = g.PublicHalf(private); err != nil {
				return err
			}
		}
	}
	return nil
}

// PublicHalf returns the line for authorized_keys that goes with an SSHKey's value.
func (g Generator) PublicHalf(private []byte) ([]byte, error) {
	signer, err := ssh.ParsePrivateKey(private)
	if err != nil {
		return nil, invalid("%s: the value that is there is no unencrypted SSH key; change the type back, or give the key another name", g.Entry())
	}
	return ssh.MarshalAuthorizedKey(signer.PublicKey()), nil
}
