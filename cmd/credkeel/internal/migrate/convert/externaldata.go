package convert

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// valueOptions are the settings that every sort of reference to a store has.
type valueOptions struct {
	ConversionStrategy string `json:"conversionStrategy"`
	DecodingStrategy   string `json:"decodingStrategy"`
	NullBytePolicy     string `json:"nullBytePolicy"`
}

type remoteRef struct {
	valueOptions `json:",inline"`

	Key            string `json:"key"`
	Property       string `json:"property"`
	Version        string `json:"version"`
	MetadataPolicy string `json:"metadataPolicy"`
}

type findRef struct {
	valueOptions `json:",inline"`

	Path string `json:"path"`
	Name *struct {
		Regexp string `json:"regexp"`
	} `json:"name"`
	Tags map[string]string `json:"tags"`
}

type dataFrom struct {
	Extract   remoteRef `json:"extract"`
	Find      *findRef  `json:"find"`
	Rewrite   []rewrite `json:"rewrite"`
	SourceRef sourceRef `json:"sourceRef"`
}

type rewrite struct {
	Regexp struct {
		Source string `json:"source"`
		Target string `json:"target"`
	} `json:"regexp"`
	Transform *struct {
		Template string `json:"template"`
	} `json:"transform"`
}

func (e *externalConversion) keysMap() error {
	e.spec.KeysMap = map[string]secretsv1alpha1.KeySource{}
	for _, entry := range e.old.Data {
		if entry.SourceRef.GeneratorRef != nil {
			return errors.New("a generatorRef in data has no effect; move it to dataFrom, or drop it")
		}
		vault, err := e.store(entry.SourceRef)
		if err != nil {
			return err
		}
		source, key, err := entry.RemoteRef.convert(vault)
		if err != nil {
			return err
		}
		e.spec.KeysMap[entry.SecretKey] = secretsv1alpha1.KeySource{Source: source, Key: key, Whole: key == ""}
	}
	return nil
}

func (e *externalConversion) dataFrom() error {
	for _, entry := range e.old.DataFrom {
		rewrites, err := convertRewrites(entry.Rewrite)
		switch {
		case err != nil:
		case entry.SourceRef.GeneratorRef != nil:
			err = e.generate(*entry.SourceRef.GeneratorRef, rewrites)
		default:
			err = e.importFrom(entry, rewrites)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *externalConversion) importFrom(entry dataFrom, rewrites []secretsv1alpha1.Rewrite) error {
	vault, err := e.store(entry.SourceRef)
	if err != nil {
		return err
	}
	var from secretsv1alpha1.DataSource
	if entry.Find != nil {
		from, err = entry.Find.convert(vault)
	} else {
		from.Source, from.Key, err = entry.Extract.convert(vault)
	}
	if prefix, ok := prefixOf(rewrites); ok {
		from.Prefix = prefix
	} else {
		from.Rewrite = rewrites
	}
	e.spec.DataFrom = append(e.spec.DataFrom, from)
	return err
}

func (r remoteRef) convert(vault vaultProvider) (source secretsv1alpha1.Source, key string, err error) {
	source = secretsv1alpha1.Source{Path: vault.apiPath(r.Key), Version: r.Version}
	key = strings.ReplaceAll(r.Property, `\.`, ".")
	switch {
	case r.Key == "":
		err = errors.New("an entry has no key")
	case cmp.Or(r.MetadataPolicy, "None") != "None":
		err = unsupported("metadataPolicy", r.MetadataPolicy, "a SecretDefinition reads values only")
	case strings.ContainsAny(key, `#*?|@\`):
		err = unsupported("property", r.Property, "a key is a name or a dotted path, and no query")
	default:
		source.Encoding, err = r.encoding()
	}
	return source, key, err
}

func (o valueOptions) encoding() (secretsv1alpha1.Encoding, error) {
	switch {
	case cmp.Or(o.ConversionStrategy, "Default") != "Default":
		return "", unsupported("conversionStrategy", o.ConversionStrategy, "name such keys in data")
	case cmp.Or(o.NullBytePolicy, "Ignore") != "Ignore":
		return "", unsupported("nullBytePolicy", o.NullBytePolicy, "values are copied as they are")
	case o.DecodingStrategy == "Base64", o.DecodingStrategy == "Base64URL":
		return secretsv1alpha1.EncodingBase64, nil
	case cmp.Or(o.DecodingStrategy, "None") != "None":
		return "", unsupported("decodingStrategy", o.DecodingStrategy, "say Base64 or None")
	default:
		return "", nil
	}
}

// convert counts on the value format, in which a secret that is found has the name that External Secrets gives it: its path below the mount.
func (f findRef) convert(vault vaultProvider) (from secretsv1alpha1.DataSource, err error) {
	if vault.Path == "" {
		return from, errors.New("find names secrets otherwise through a store that has no path; give the store its mount as path")
	}
	from.Path, from.Find = strings.TrimSuffix(vault.apiPath(f.Path), "/"), &secretsv1alpha1.Find{Tags: f.Tags}
	// There, finding nothing is no error, and a name makes it ignore the tags.
	from.Optional = true
	if f.Name != nil {
		from.Find = &secretsv1alpha1.Find{Name: f.Name.Regexp}
	}
	for _, tag := range []string{"created_time", "current_version", "delete_version_after"} {
		if _, ok := from.Find.Tags[tag]; ok {
			return from, unsupported("the tag", tag, "find matches only custom metadata")
		}
	}
	from.Encoding, err = f.encoding()
	return from, err
}

// transformPattern matches the templates for a name that only put text around it.
var transformPattern = regexp.MustCompile(`^([^{$]*)\{\{ *\.value *\}\}([^{$]*)$`)

func convertRewrites(old []rewrite) (rewrites []secretsv1alpha1.Rewrite, _ error) {
	for _, r := range old {
		if r.Transform == nil {
			rewrites = append(rewrites, secretsv1alpha1.Rewrite{Regexp: cmp.Or(r.Regexp.Source, "(?:)"), With: r.Regexp.Target})
			continue
		}
		around := transformPattern.FindStringSubmatch(r.Transform.Template)
		if around == nil {
			return nil, unsupported("the transform", r.Transform.Template, "names are rewritten by regular expressions")
		}
		rewrites = append(rewrites, secretsv1alpha1.Rewrite{Regexp: "^(.*)$", With: around[1] + "${1}" + around[2]})
	}
	return rewrites, nil
}

// prefixOf reports whether the rewrites only put something before each key, and what.
func prefixOf(rewrites []secretsv1alpha1.Rewrite) (prefix string, ok bool) {
	for _, r := range rewrites {
		target := regexp.MustCompile(`^([-.\w]*)\$(?:1|\{1\})$`).FindStringSubmatch(r.With)
		if target == nil || !regexp.MustCompile(`^\^?\(\.[*+]\)\$?$`).MatchString(r.Regexp) {
			return "", false
		}
		prefix = target[1] + prefix
	}
	return prefix, true
}
