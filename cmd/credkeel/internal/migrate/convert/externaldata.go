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
		store, err := e.store(entry.SourceRef)
		if err != nil {
			return err
		}
		source, key, err := entry.RemoteRef.convert(store)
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
	store, err := e.store(entry.SourceRef)
	if err != nil {
		return err
	}
	var from secretsv1alpha1.DataSource
	switch _, quotes := store.(*kubernetesProvider); {
	case entry.Find != nil:
		from, err = entry.Find.convert(e.item, store)
	case quotes && entry.Extract.Property != "":
		err = unsupported("property", entry.Extract.Property, "from a Kubernetes Secret, extract leaves the quotes on each string; name the keys in data")
	default:
		from.Source, from.Key, err = entry.Extract.convert(store)
	}
	if prefix, ok := prefixOf(rewrites); ok {
		from.Prefix = prefix
	} else {
		from.Rewrite = rewrites
	}
	e.spec.DataFrom = append(e.spec.DataFrom, from)
	return err
}

func (r remoteRef) convert(store provider) (source secretsv1alpha1.Source, key string, err error) {
	source, err = store.source(r.Key, r.Version)
	key = strings.ReplaceAll(r.Property, `\.`, ".")
	switch {
	case r.Key == "":
		err = errors.New("an entry has no key")
	case cmp.Or(r.MetadataPolicy, "None") != "None":
		err = unsupported("metadataPolicy", r.MetadataPolicy, "a SecretDefinition reads values only")
	case strings.ContainsAny(key, `#*?|@\`):
		err = unsupported("property", r.Property, "a key is a name or a dotted path, and no query")
	case err == nil:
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

func (f findRef) convert(item *Item, store provider) (from secretsv1alpha1.DataSource, err error) {
	if from, err = store.search(item, f); err != nil {
		return from, err
	}
	// To External Secrets, finding nothing is no error.
	from.Optional = true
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
