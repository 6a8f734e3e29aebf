package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
)

// permissionSpec is the spec of a Permission or a TopicPermission.
type permissionSpec struct {
	User          string             `json:"user"`
	UserReference rabbitmq.SecretRef `json:"userReference"`
	VHost         string             `json:"vhost"`
	Permissions   struct {
		Exchange  string `json:"exchange"`
		Configure string `json:"configure"`
		Write     string `json:"write"`
		Read      string `json:"read"`
	} `json:"permissions"`
	Broker rabbitmq.ClusterReference `json:"rabbitmqClusterReference"`
}

// login is a username on a broker, as one namespace names it.
type login struct{ place, namespace, broker, username string }

// users converts each User together with its permissions, or not at all: a list in Credkeel's
// User is exhaustive, so it would take away what a Permission that stayed behind gives.
func (c *converter) users() {
	group := rabbitmq.GroupVersion.Group
	logins, unnamed := map[login][]*Item{}, map[*Item]bool{}
	first, rivals := map[brokerUser]*Item{}, map[*Item]*Item{}
	for _, user := range c.all(group, "User") {
		var old rabbitmq.User
		_ = json.Unmarshal(user.JSON, &old) // user reports it
		if ref := old.Spec.ImportCredentialsSecret; ref != nil && old.Status.Username == "" {
			old.Status.Username = c.data(user, "Secret", user.Meta.Namespace, ref.Name)["username"]
		}
		key := login{user.Place, user.Meta.Namespace, brokerOf(user, old.Spec.RabbitmqClusterReference), old.Status.Username}
		logins[key], unnamed[user] = append(logins[key], user), key.username == ""
		if same, known := brokerUserOf(user, &old); known && first[same] == nil {
			first[same] = user
		} else if known && first[same].String() != user.String() {
			rivals[user], rivals[first[same]] = first[same], user
		}
	}

	parts, strays := map[*Item][]*Item{}, false
	all := slices.Concat(c.all(group, "Permission"), c.all(group, "TopicPermission"))
	for _, permission := range all {
		var spec permissionSpec
		_ = json.Unmarshal(permission.JSON, &struct{ Spec *permissionSpec }{&spec}) // fold reports it
		named := logins[login{permission.Place, permission.Meta.Namespace, brokerOf(permission, spec.Broker), spec.User}]
		var user *Item
		switch {
		case spec.UserReference.Name != "":
			user, permission.Problem = c.find(permission, schema.GroupKind{Group: group, Kind: "User"}, permission.Meta.Namespace, spec.UserReference.Name, false)
		case spec.User != "" && len(named) == 1:
			user = named[0]
		default:
			strays = true
			permission.Problem = fmt.Errorf("no single User of its namespace is known to be broker user %q; give it a userReference, or keep it with the topology operator", spec.User)
		}
		if user != nil {
			parts[user] = append(parts[user], permission)
		}
	}

	c.each(group, "User", func(item *Item) (client.Object, error) {
		if other := rivals[item]; other != nil {
			return nil, fmt.Errorf("%s is the same broker user, which only one User can own; give them a username each, or merge the two and remove one's finalizer before you delete it", other)
		}
		return c.user(item, parts[item])
	})
	for user, permissions := range parts {
		foldInto(user, permissions)
		if user.Object != nil && strays && unnamed[user] {
			user.note("if a Permission that stays is for this user, add it here: what the lists leave out is withdrawn")
		}
	}
}

// brokerUser is a user on a broker. Where its name is unknown, the Secret that holds the name stands in.
type brokerUser struct{ place, broker, username, imported string }

// brokerUserOf returns false if nothing tells which broker user a User is.
func brokerUserOf(item *Item, old *rabbitmq.User) (brokerUser, bool) {
	ref := old.Spec.RabbitmqClusterReference
	ref.Namespace = cmp.Or(ref.Namespace, item.Meta.Namespace)
	key := brokerUser{place: item.Place, broker: brokerOf(&Item{}, ref), username: old.Status.Username}
	if imported := old.Spec.ImportCredentialsSecret; key.username == "" && imported != nil {
		key.imported = item.Meta.Namespace + "/" + imported.Name
	}
	if item.Meta.Namespace == "" {
		key.place += "/" + item.Directory // Two directories may be applied to two namespaces.
	}
	return key, key.username != "" || key.imported != ""
}

// brokerOf spells a reference so that two to the same broker are equal.
func brokerOf(from *Item, ref rabbitmq.ClusterReference) string {
	if ref.Namespace == from.Meta.Namespace {
		ref.Namespace = ""
	}
	return ref.Namespace + "/" + ref.Name + "/" + cmp.Or(ref.ConnectionSecret, &rabbitmq.SecretRef{}).Name
}

func (c *converter) user(item *Item, permissions []*Item) (client.Object, error) {
	var old rabbitmq.User
	if err := item.decode(&old.Spec); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(item.JSON, &old); err != nil {
		return nil, explain(err)
	}
	user := &brokerv1alpha1.User{TypeMeta: typeMeta(brokerv1alpha1.GroupVersion, "User"), ObjectMeta: item.meta(), Spec: old.Convert()}
	user.Spec.Adopt, user.Spec.Username = true, old.Status.Username
	if old.Status.Credkeel != nil {
		// A rotation in drop-in mode may have put the second of its two users in service.
		user.Spec.Username = strings.TrimSuffix(old.Status.Username, "~alt")
	}
	for _, permission := range permissions {
		var spec permissionSpec
		err := permission.decode(&spec)
		if err == nil && brokerOf(permission, spec.Broker) != brokerOf(item, old.Spec.RabbitmqClusterReference) {
			err = errors.New("it names another broker than the User")
		}
		if err == nil {
			err = fold(&user.Spec, permission.Kind.Kind, spec)
		}
		if err != nil {
			return nil, fmt.Errorf("%s cannot be folded in: %w", permission, err)
		}
	}
	return c.settleCredentials(item, &old, user)
}

func fold(user *brokerv1alpha1.UserSpec, kind string, spec permissionSpec) (err error) {
	vhost, patterns := brokerv1alpha1.Name(spec.VHost), spec.Permissions
	if kind == "Permission" {
		entry := brokerv1alpha1.Permission{VHost: vhost, Configure: patterns.Configure, Write: patterns.Write, Read: patterns.Read}
		user.Permissions, err = addOnce(user.Permissions, entry, func(p brokerv1alpha1.Permission) bool { return p.VHost == vhost })
		return err
	}
	entry := brokerv1alpha1.TopicPermission{VHost: vhost, Exchange: brokerv1alpha1.Name(patterns.Exchange), Write: patterns.Write, Read: patterns.Read}
	user.TopicPermissions, err = addOnce(user.TopicPermissions, entry, func(p brokerv1alpha1.TopicPermission) bool {
		return p.VHost == vhost && p.Exchange == entry.Exchange
	})
	return err
}

func addOnce[T comparable](list []T, entry T, rival func(T) bool) ([]T, error) {
	switch at := slices.IndexFunc(list, rival); {
	case at < 0:
		return append(list, entry), nil
	case list[at] == entry:
		return list, nil
	default:
		return nil, errors.New("another gives the user other patterns in the same place; delete one")
	}
}
