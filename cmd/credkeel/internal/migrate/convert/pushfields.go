package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A pushedKey is an entry of a PushSecret's data or dataTo. Without a key it pushes the whole Secret.
type pushedKey struct {
	key, remoteKey, property, conversion string
	// metadata means nothing to Vault.
	metadata json.RawMessage
}

func (old pushSecretSpec) entries() (entries []pushedKey) {
	for _, entry := range old.Data {
		to := entry.Match.RemoteRef
		entries = append(entries, pushedKey{entry.Match.SecretKey, to.RemoteKey, to.Property, entry.ConversionStrategy, entry.Metadata})
	}
	for _, entry := range old.DataTo {
		entries = append(entries, pushedKey{remoteKey: entry.RemoteKey, conversion: entry.ConversionStrategy, metadata: entry.Metadata})
	}
	return entries
}

// pathInJSON matches what makes a property more than the name of a field. A number is an array's index.
var pathInJSON = regexp.MustCompile(`[.#*?|@:\\]|^-?[0-9]+$`)

// jsonField is provider.field for a store in which External Secrets takes the property for a path into JSON.
func (p pushedKey) jsonField() (string, error) {
	if pathInJSON.MatchString(strings.ReplaceAll(p.property, `\.`, "_")) {
		return "", unsupported("property", p.property, "it leads into JSON, and a SecretPush writes only fields at the top")
	}
	return strings.ReplaceAll(p.property, `\.`, "."), nil
}

// fields returns, for each path, its fields and the keys that they take. They are nil where the
// whole Secret goes, and a key that is the whole value has the field "".
func (old pushSecretSpec) fields(store provider) (map[string]map[string]string, error) {
	paths := map[string]map[string]string{}
	for _, entry := range old.entries() {
		source, badKey := store.source(entry.remoteKey, "")
		field, badField := store.field(entry)
		fields, seen := paths[source.Path]
		value, plain := fields[""]
		switch whole := entry.key == ""; {
		case entry.remoteKey == "":
			return nil, errors.New("an entry has no remoteKey, and so a secret for each key; name them in data")
		case cmp.Or(entry.conversion, "None") != "None":
			return nil, unsupported("conversionStrategy", entry.conversion, "name each key and its property in data")
		case badField != nil || badKey != nil:
			return nil, cmp.Or(badField, badKey)
		case whole && field != "":
			return nil, fmt.Errorf("property %q takes the whole Secret as JSON, and a field takes one key; drop the property", field)
		case seen && whole != (fields == nil):
			return nil, fmt.Errorf("%q gets both the whole Secret and single keys; choose one", source.Path)
		case whole:
			paths[source.Path] = nil
		case !seen:
			paths[source.Path] = map[string]string{field: entry.key}
		case plain != (field == "") || plain && value != entry.key:
			return nil, fmt.Errorf("%q gets one key as its whole value, and another key too; give each a secret of its own", source.Path)
		default:
			fields[field] = entry.key
		}
	}
	if len(paths) == 0 {
		return nil, errors.New("it pushes nothing")
	}
	return paths, nil
}

// noteDifferences says what a SecretPush does otherwise in a cloud's store.
func (old pushSecretSpec) noteDifferences(item *Item, store provider) {
	if _, vault := store.(*vaultProvider); vault {
		return
	}
	entries := old.entries()
	if slices.ContainsFunc(entries, func(entry pushedKey) bool { return entry.metadata != nil }) {
		item.note("its metadata is no longer kept up, and a secret that has to be created again gets none of it")
	}
	if old.UpdatePolicy == "IfNotExists" {
		item.note("it may have found the secret there and left it alone; before you let it adopt that, check that it is marked managed-by: external-secrets")
	}
	asBinary := func(entry pushedKey) bool {
		var metadata struct {
			Format string `json:"secretPushFormat"`
			Spec   struct {
				Format string `json:"secretPushFormat"`
			} `json:"spec"`
		}
		_ = json.Unmarshal(entry.metadata, &metadata) // There may be none.
		return cmp.Or(metadata.Spec.Format, metadata.Format) != "string"
	}
	if aws, ok := store.(*awsProvider); ok && !aws.parameters() && slices.ContainsFunc(entries, asBinary) {
		item.note("text is a SecretString from its next change on, where External Secrets wrote a SecretBinary; make sure that its readers take both")
	}
}
