package v1alpha1

// Encoding says how a value is written in the store.
// +kubebuilder:validation:Enum=text;base64
type Encoding string

// The encodings.
const (
	EncodingText   Encoding = "text"
	EncodingBase64 Encoding = "base64"
)

// Source says what to read from the store, and how.
type Source struct {
	// The secret, as the store's API spells it: secret/data/shop/db on Vault's KV v2, the
	// secret's name in Azure Key Vault, AWS Secrets Manager and GCP, ssm:/shop/db in Parameter Store.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('(^|/)[.][.]?(/|$)|[%?#[:cntrl:]]')",message="a path may hold no . or .. segment, no %, ? or #, and no control character"
	Path string `json:"path"`

	// The version to read, as a string: a number on KV v2, a number or label in Parameter
	// Store, an id in Azure Key Vault, an id or stage in Secrets Manager, a number or alias in GCP.
	// If unset: the current one.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Version string `json:"version,omitempty"`

	// text takes a value as it is. base64 decodes it, whether wrapped, unpadded or URL-safe.
	// If unset: text.
	// +optional
	Encoding Encoding `json:"encoding,omitempty"`

	// Whether to leave this entry out while its path, version or key does not exist.
	// Every other failure still stops the sync.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// KeySource names one value in the store.
//
// +kubebuilder:validation:XValidation:rule="!has(self.whole) || !self.whole || !has(self.key)",message="set only one of key and whole"
type KeySource struct {
	Source `json:",inline"`

	// The field to take. Dots lead into JSON, as in db.hosts.0, unless a field has that very
	// name. If unset: the field "data" in Vault, and the whole value in other stores.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Key string `json:"key,omitempty"`

	// Whether to take the whole secret as one value. From Vault, that is its fields as JSON.
	// +optional
	Whole bool `json:"whole,omitempty"`

	// Draws the value and creates it in the store, if it has never existed there.
	// It needs the grant's writePaths.
	// +optional
	Generate *Generator `json:"generate,omitempty"`
}

// DataSource names a set of fields in the store, or with find a set of secrets.
//
// +kubebuilder:validation:XValidation:rule="!has(self.find) || !has(self.version)",message="version cannot be set with find; pin one secret in keysMap"
type DataSource struct {
	Source `json:",inline"`

	// The field that holds the JSON object to import, spelled as in keysMap. If unset: the
	// secret's own fields. With find: the field to take from each secret, in place of all of it.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Key string `json:"key,omitempty"`

	// Makes path a folder or the start of a name, and each secret below it one key.
	// It needs the grant's findPaths. Finding none is an error, unless the entry is optional.
	// +optional
	Find *Find `json:"find,omitempty"`

	// Changes to each name, made in order and before prefix.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Rewrite []Rewrite `json:"rewrite,omitempty"`

	// Text to put before each field's name.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]*$`
	// +optional
	Prefix string `json:"prefix,omitempty"`

	// The fields to import, by name or by pattern, where * matches any run of characters.
	// If unset: all of them. Empty means none.
	// +optional
	Include FieldPatterns `json:"include,omitzero"`

	// The fields to leave out, by name or by pattern. It wins over include.
	// +optional
	Exclude FieldPatterns `json:"exclude,omitempty"`
}

// Find selects secrets below a path. An empty one selects them all.
type Find struct {
	// A regular expression that some part of the name, as it is below the path, must match.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Name string `json:"name,omitempty"`

	// The tags that a secret must have. In Vault, they are its custom metadata.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
}

// Rewrite changes a name.
type Rewrite struct {
	// A regular expression. Each match is replaced.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Regexp string `json:"regexp"`

	// The replacement, where $1 or ${1} stands for the first group. Write ${1}_x, since $1_x
	// names another group. If unset: nothing.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	With string `json:"with,omitempty"`
}

// FieldPatterns is a list of patterns for the names of fields, as they are before any prefix.
// In each, * matches any run of characters, and every other character stands for itself.
//
// +kubebuilder:validation:MaxItems=64
// +kubebuilder:validation:items:MinLength=1
// +kubebuilder:validation:items:MaxLength=253
type FieldPatterns []string
