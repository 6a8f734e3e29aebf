package convert

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// The API groups of the two Vault operators.
const (
	externalSecretsGroup = "external-secrets.io"
	generatorsGroup      = "generators." + externalSecretsGroup
	vaultOperatorGroup   = "secrets.hashicorp.com"
)

// A Source is a kind of another operator.
type Source struct {
	schema.GroupKind

	// Name is the one in --kinds, if that is not the kind in lower case.
	Name string
	// Becomes holds a list of each kind that its objects can become. It is set on the kinds that
	// --kinds names; the others come along with those in With.
	Becomes []client.ObjectList
	With    []string
	// Children is the kind of the objects that its operator makes from it, if any.
	Children schema.GroupKind
	// Serves is set on a kind that others refer to. A hand-over leaves such objects in the cluster.
	Serves bool
	// ClusterWide is set on a kind with no namespace, and Everywhere on one that serves other namespaces than its own.
	ClusterWide, Everywhere bool
	// Optional is set on a kind that a hand-over can do without, for lack of the right to list it.
	Optional bool
	// Finalizer is its operator's, if that does not name the API group.
	Finalizer string
	// Rewrites is set if its operator may write to the backend a last time after an object is gone.
	Rewrites bool

	// convert is nil for a kind that is only folded into others. It returns nil for such an object, too.
	convert func(*converter, *Item) (client.Object, error)
	// settle runs after convert, for what takes all the kind's objects at once.
	settle func(*converter)
	// users names, for a message, what would have had to use an object that is only folded in.
	users string
}

// Sources returns the table of kinds, each after those whose results it needs.
func Sources() []Source {
	var (
		kind       = func(group, kind string) schema.GroupKind { return schema.GroupKind{Group: group, Kind: kind} }
		definition = []client.ObjectList{&secretsv1alpha1.SecretDefinitionList{}}
		external   = []string{"ExternalSecret", "ClusterExternalSecret", "PushSecret"}
		vault      = []string{"VaultStaticSecret", "VaultDynamicSecret", "VaultPKISecret"}
		topology   = rabbitmq.GroupVersion.Group
	)
	generator := func(name string) Source {
		return Source{
			GroupKind: kind(generatorsGroup, name), With: external, Serves: true, Optional: true, ClusterWide: name == clusterGenerator,
			convert: (*converter).generatorBackend, users: "object",
		}
	}
	return []Source{
		{GroupKind: kind(secretsmanager.GroupVersion.Group, "SecretDefinition"), Becomes: definition, convert: (*converter).secretDefinition},
		{GroupKind: kind(topology, "User"), Becomes: []client.ObjectList{&brokerv1alpha1.UserList{}}, Rewrites: true, settle: (*converter).users},
		{GroupKind: kind(topology, "Permission"), With: []string{"User"}},
		{GroupKind: kind(topology, "TopicPermission"), With: []string{"User"}},
		{GroupKind: kind(topology, "Vhost"), Becomes: []client.ObjectList{&brokerv1alpha1.VhostList{}}, Rewrites: true, settle: (*converter).vhosts},
		{GroupKind: kind(topology, "Policy"), With: []string{"Vhost"}},
		{GroupKind: kind(ack.GroupVersion.Group, "Group"), Becomes: []client.ObjectList{&iamv1alpha1.GroupList{}}, convert: (*converter).group},
		// ACK removes the tags that it does not know, and so the mark of ownership.
		{
			GroupKind: kind(ack.GroupVersion.Group, "User"), Name: "iamuser", Becomes: []client.ObjectList{&iamv1alpha1.IAMUserList{}},
			Rewrites: true, convert: (*converter).iamUser,
		},
		{
			GroupKind: kind(ack.GroupVersion.Group, "Role"), Name: "iamrole", Becomes: []client.ObjectList{&iamv1alpha1.IAMRoleList{}},
			Rewrites: true, convert: (*converter).iamRole,
		},

		{GroupKind: kind(externalSecretsGroup, "SecretStore"), With: external, Serves: true, convert: (*converter).secretStore},
		{GroupKind: kind(externalSecretsGroup, "ClusterSecretStore"), With: external, Serves: true, ClusterWide: true, convert: (*converter).secretStore},
		generator("Password"), generator("UUID"), generator("SSHKey"),
		generator("ECRAuthorizationToken"), generator("VaultDynamicSecret"), generator(clusterGenerator),
		{
			GroupKind: kind(externalSecretsGroup, "ClusterExternalSecret"), Becomes: []client.ObjectList{&secretsv1alpha1.SecretFanoutList{}},
			ClusterWide: true, Children: kind(externalSecretsGroup, "ExternalSecret"),
			convert: (*converter).clusterExternalSecret, settle: (*converter).foldChildren,
		},
		{GroupKind: kind(externalSecretsGroup, "ExternalSecret"), Becomes: definition, convert: (*converter).externalSecret},
		{
			GroupKind: kind(externalSecretsGroup, "PushSecret"), Becomes: append(definition, &secretsv1alpha1.SecretPushList{}),
			Finalizer: "pushsecret.externalsecrets.io/finalizer", Rewrites: true, convert: (*converter).pushSecret,
		},
		{
			GroupKind: kind(externalSecretsGroup, "ClusterPushSecret"), With: []string{"PushSecret"}, ClusterWide: true, Optional: true,
			convert: (*converter).clusterPushSecret,
		},

		{GroupKind: kind(vaultOperatorGroup, "VaultAuth"), With: vault, Serves: true, Everywhere: true, convert: (*converter).vaultAuth},
		{GroupKind: kind(vaultOperatorGroup, "VaultConnection"), With: vault, Serves: true, Everywhere: true, users: "VaultAuth"},
		{GroupKind: kind(vaultOperatorGroup, "VaultStaticSecret"), Becomes: definition, convert: (*converter).vaultStaticSecret},
		{GroupKind: kind(vaultOperatorGroup, "VaultDynamicSecret"), Becomes: definition, convert: (*converter).vaultDynamicSecret},
		{GroupKind: kind(vaultOperatorGroup, "VaultPKISecret"), Becomes: definition, convert: (*converter).vaultPKISecret},
	}
}

func (s Source) name() string { return cmp.Or(s.Name, strings.ToLower(s.Kind)) }

// Names returns the kinds that can be asked for, in lower case.
func Names() (names []string) {
	for _, source := range Sources() {
		if source.Becomes != nil {
			names = append(names, source.name())
		}
	}
	return names
}

// Select returns the kinds with these Names, each followed by those that come along with it.
func Select(names ...string) (chosen []Source) {
	add := func(match func(Source) bool) {
		for _, source := range Sources() {
			if match(source) && !Includes(chosen, source.GroupKind) {
				chosen = append(chosen, source)
			}
		}
	}
	for _, name := range names {
		named := func(kind string) bool { return strings.EqualFold(kind, name) }
		add(func(s Source) bool { return s.Becomes != nil && named(s.name()) })
		add(func(s Source) bool { return slices.ContainsFunc(s.With, named) })
	}
	return chosen
}

// Includes reports whether a kind is among sources.
func Includes(sources []Source, kind schema.GroupKind) bool {
	return slices.ContainsFunc(sources, func(s Source) bool { return s.GroupKind == kind })
}

// sourceOf returns the zero Source for a kind that is not in the table.
func sourceOf(kind schema.GroupKind) Source {
	table := Sources()
	if at := slices.IndexFunc(table, func(s Source) bool { return s.GroupKind == kind }); at >= 0 {
		return table[at]
	}
	return Source{}
}
