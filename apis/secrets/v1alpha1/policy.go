package v1alpha1

const (
	// ExportableAnnotation lets a Secret on which it is "true" be pushed to a store or used as a template.
	ExportableAnnotation = "credkeel.io/exportable"
	// ReadableByAnnotation offers a Secret to the namespaces that it matches, through a Backend of type
	// kubernetes. It holds names and patterns with *, with commas or spaces between them.
	ReadableByAnnotation = "credkeel.io/readable-by"
	// MergeAnnotation lets definitions with ownership Keys write into a Secret on which it is "true".
	MergeAnnotation = "credkeel.io/merge"
	// KeyOwnersAnnotation on such a Secret says which keys are whose, as in {"SecretDefinition/db":["password"]}.
	KeyOwnersAnnotation = "credkeel.io/key-owners"
)

// RefreshPolicy says when the store is read.
// +kubebuilder:validation:Enum=Periodic;OnChange;Once
type RefreshPolicy string

// The refresh policies.
const (
	RefreshPeriodic RefreshPolicy = "Periodic"
	RefreshOnChange RefreshPolicy = "OnChange"
	RefreshOnce     RefreshPolicy = "Once"
)

// WhenMissing says what becomes of a Secret whose sources are gone.
// +kubebuilder:validation:Enum=Keep;Delete
type WhenMissing string

// What can become of it.
const (
	WhenMissingKeep   WhenMissing = "Keep"
	WhenMissingDelete WhenMissing = "Delete"
)

// Ownership says how much of a Secret a definition owns.
// +kubebuilder:validation:Enum=Secret;Keys
type Ownership string

// The extents of ownership.
const (
	OwnershipSecret Ownership = "Secret"
	OwnershipKeys   Ownership = "Keys"
)
