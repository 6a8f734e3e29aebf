package v1alpha1

// Template computes keys of a Secret.
//
// +kubebuilder:validation:XValidation:rule="has(self.data) || has(self.from)",message="set at least one of data and from"
type Template struct {
	// A Go template for each key. The keys from the store are its input, as in
	// {{ .password }} or {{ index . "tls.crt" }}, and naming a missing one is an error.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=256
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^[-._a-zA-Z0-9]{1,253}$') && k != '.' && !k.startsWith('..'))",message="a Secret key is 1 to 253 letters, digits, '-', '_' and '.', and is neither '.' nor starts with '..'"
	// +optional
	Data map[string]string `json:"data,omitempty"`

	// ConfigMaps and Secrets of this namespace whose keys are templates too. Later entries
	// win, and data wins over them all.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	From []TemplateSource `json:"from,omitempty"`

	// Whether the Secret also holds the input. False keeps only the template's keys.
	// +kubebuilder:default=true
	// +optional
	IncludeInputs *bool `json:"includeInputs,omitempty"`
}

// TemplateSource names an object that holds templates.
//
// +kubebuilder:validation:XValidation:rule="has(self.configMap) != has(self.secret)",message="set exactly one of configMap and secret"
type TemplateSource struct {
	// A ConfigMap.
	// +optional
	ConfigMap *TemplateRef `json:"configMap,omitempty"`

	// A Secret that is annotated credkeel.io/exportable: "true".
	// +optional
	Secret *TemplateRef `json:"secret,omitempty"`
}

// TemplateRef names some keys of a ConfigMap or a Secret.
type TemplateRef struct {
	// Its name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`

	// The keys to take. Each gives the Secret a key of the same name. If unset: all of them.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=set
	// +optional
	Keys []string `json:"keys,omitempty"`
}
