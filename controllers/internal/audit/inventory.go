package audit

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/group/record"
	"github.com/credkeel/credkeel/controllers/internal/principal"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
	"github.com/credkeel/credkeel/providers/broker"
	"github.com/credkeel/credkeel/providers/iam"
)

// Rules say what counts as a finding.
type Rules struct {
	// MaxAge is how old a key or a password may be.
	MaxAge time.Duration
	Skip   []Check
}

// Wants reports whether any of the checks is to be made.
func (r Rules) Wants(checks ...Check) bool {
	return slices.ContainsFunc(checks, func(check Check) bool { return !slices.Contains(r.Skip, check) })
}

// Inventory is all that was read. What could not be is missing from it, and is among its Gaps.
type Inventory struct {
	// Cluster is this cluster's name, and Predecessor that of the one it takes over from, if any.
	Cluster, Predecessor string

	Objects map[Object]Declared
	Secrets []WrittenSecret
	// Listed says where each kind was listed, Secret too.
	Listed map[string]Coverage

	// Records is nil if they could not be read.
	Records *Records

	Brokers  []Broker
	Accounts []Account
	// AllAccounts is set if every Backend for IAM is among Accounts.
	AllAccounts bool
	Stores      []Store
	Grants      []Grants

	// People is read for JudgeMember, in place of all the above.
	People []Person

	// Closed holds the accounts whose Backends are only for secrets, and have no rights in IAM.
	Closed []System
	Gaps   []Gap
}

// Object names an object of one of Credkeel's kinds.
type Object = record.Object

// Declared is what an object's spec says.
type Declared struct {
	// Identity is that of the broker or account that it uses, and empty if that is not known.
	Identity string
	// Names holds what it names there: a user, a vhost, a role, groups or a path. It is nil if
	// the spec does not say.
	Names []string
	// Members holds the users that it puts into those groups.
	Members []string
	// Imports is set for a User that may have its password from elsewhere.
	Imports bool
}

// WrittenSecret is a Secret that Credkeel has written.
type WrittenSecret struct {
	metav1.ObjectMeta
	// Served is set if it is in one of the operator's namespaces.
	Served bool
}

// Coverage is a set of namespaces.
type Coverage struct {
	All        bool
	Namespaces []string
}

// Has reports whether a namespace is covered. An unknown one, "", is only if all are.
func (c Coverage) Has(namespace string) bool {
	return c.All || slices.Contains(c.Namespaces, namespace)
}

// Records is what the operator keeps in its namespace.
type Records struct {
	Groups       []record.Record
	Users, Roles []principal.Record
	Issued       []ledger.Record
	Access       []tenure.Record
}

// System is a broker, an account or a store.
type System struct {
	// Backends holds the labels of those that lead there.
	Backends []string
	// Identity is as in Declared, and Key is the one under which records are kept.
	Identity, Key string
}

// Broker is all that a broker holds.
type Broker struct {
	System
	// Logins are the users that Credkeel logs in as.
	Logins []string
	Users  map[string]broker.User
	VHosts map[string]broker.VHost
}

// Account is all that an account holds.
type Account struct {
	System
	iam.Account
	// ID is as in Person.
	ID string
	// Logins are the principals that Credkeel acts as.
	Logins []iam.Principal
	// Credentials is by folded user name, and Policies holds documents by ARN.
	Credentials map[string]iam.Credentials
	Policies    map[string]string
}

// Store holds the secrets that were found where pushes are granted.
type Store struct {
	System
	// Marks holds each secret's mark, which may be empty, by path.
	Marks map[string]string
	// Spec is that of a Backend, which says how paths are spelled.
	Spec corev1alpha1.BackendSpec
}

// Grants is how the grants of one shared Backend are used.
type Grants struct {
	Backend string
	Grants  []corev1alpha1.Grant
	// Used holds the indexes of those that an object uses, or may use.
	Used map[int]bool
}
