package originals

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// Broker writes a connection Secret for the stack's RabbitMQ, and returns a reference to it.
func Broker(h *harness.Harness, namespace string) rabbitmq.ClusterReference {
	broker, name := h.Stack.RabbitMQ, harness.Name("broker")
	h.Create(&corev1.Secret{
		ObjectMeta: harness.Meta(namespace, name),
		StringData: map[string]string{"uri": broker.URL, "username": broker.Username, "password": broker.Password},
	})
	return rabbitmq.ClusterReference{ConnectionSecret: &rabbitmq.SecretRef{Name: name}}
}

// VHost creates a virtual host of a unique name.
func VHost(h *harness.Harness) string {
	name := harness.Name("vhost")
	mustCall(h)(h.Broker().PutVhost(name, rabbithole.VhostSettings{})) //nolint:bodyclose // mustCall closes it.
	return name
}

// followed is the label without which the topology operator sees no Secret, from version 1.20 on.
const followed = "rabbitmq.com/topology-operator"

// User creates user as the topology operator leaves it from version 1.20 on, and returns its
// password. The username is in its status. Both are random unless they are imported, from a Secret
// that must exist, and of which no copy is made.
func User(h *harness.Harness, user *rabbitmq.User) (password string) {
	user.Finalizers = append(user.Finalizers, rabbitmq.Finalizer)
	h.Create(user)
	if user.Spec.ImportCredentialsSecret != nil {
		return Follow(h, user)
	}
	login := map[string]string{"username": rand.Text(), "password": rand.Text()}
	declare(h, user, generate(h, user, login, map[string]string{followed: "true"}), login)
	return login["password"]
}

// Follow does what the topology operator does, from version 1.20 on, when a User's import is added
// or edited. A generated Secret stays as it is, and so does the broker user of an earlier username.
func Follow(h *harness.Harness, user *rabbitmq.User) (password string) {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(user.Namespace, user.Spec.ImportCredentialsSecret.Name)}
	h.Update(secret, func() { metav1.SetMetaDataLabel(&secret.ObjectMeta, followed, "true") })
	login, err := h.Secret(secret.Namespace, secret.Name)
	h.Must(err)
	declare(h, user, secret.Name, login)
	return login["password"]
}

// UserBefore120 is User for earlier versions, which copy an import to the generated Secret once,
// and draw a password if it has none.
func UserBefore120(h *harness.Harness, user *rabbitmq.User) (password string) {
	var imported map[string]string
	if ref := user.Spec.ImportCredentialsSecret; ref != nil {
		var err error
		imported, err = h.Secret(user.Namespace, ref.Name)
		h.Must(err)
	}
	login := map[string]string{"username": cmp.Or(imported["username"], rand.Text())}
	if hash, ok := imported["passwordHash"]; ok {
		login["passwordHash"] = hash
	} else {
		login["password"] = cmp.Or(imported["password"], rand.Text())
	}
	user.Finalizers = append(user.Finalizers, rabbitmq.Finalizer)
	h.Create(user)
	declare(h, user, generate(h, user, login, nil), login)
	return login["password"]
}

// generate writes the User's own Secret and returns its name. One that exists only gains an owner.
func generate(h *harness.Harness, user *rabbitmq.User, login, labels map[string]string) string {
	secret := &corev1.Secret{ObjectMeta: harness.Meta(user.Namespace, user.Name+"-user-credentials"), StringData: login}
	secret.Labels, secret.OwnerReferences = labels, ownedBy(user)
	if err := h.Client.Create(h.Context(), secret); apierrors.IsAlreadyExists(err) {
		h.Update(secret, func() { secret.OwnerReferences = ownedBy(user) })
	} else {
		h.Must(err)
	}
	return secret.Name
}

// declare gives the broker the login that is in the named Secret, and says so in status.
func declare(h *harness.Harness, user *rabbitmq.User, secret string, login map[string]string) {
	username := login["username"]
	hash, hashed := login["passwordHash"]
	if !hashed {
		hash = rabbithole.Base64EncodedSaltedPasswordHashSHA512(login["password"])
	}
	put := h.Broker().PutUser
	if hash == "" {
		put = h.Broker().PutUserWithoutPassword
	}
	mustCall(h)(put(username, rabbithole.UserSettings{ //nolint:bodyclose // mustCall closes it.
		Tags:             append(rabbithole.UserTags{}, user.Spec.Tags...),
		PasswordHash:     hash,
		HashingAlgorithm: rabbithole.HashingAlgorithmSHA512,
	}))
	if limits := user.Spec.Limits; limits != nil {
		for name, limit := range map[string]*int32{"max-connections": limits.Connections, "max-channels": limits.Channels} {
			if limit != nil {
				mustCall(h)(h.Broker().PutUserLimits(username, rabbithole.UserLimitsValues{name: int(*limit)})) //nolint:bodyclose // mustCall closes it.
			}
		}
	}

	user.Status = rabbitmq.UserStatus{
		ObservedGeneration: user.Generation,
		Username:           username,
		Credentials:        &rabbitmq.SecretRef{Name: secret},
	}
	h.Must(h.Client.Status().Update(h.Context(), user))
	ready := `{"status": {"conditions": [{"type": "Ready", "status": "True", "reason": "SuccessfulCreateOrUpdate", "lastTransitionTime": "2025-01-01T00:00:00Z"}]}}`
	patchStatus(h, user, ready)
}

// Permission creates a synced Permission for user. With byName it gives the username, and
// otherwise it refers to the User, which then owns it.
func Permission(h *harness.Harness, user *rabbitmq.User, byName bool, vhost string, rights rabbithole.Permissions) *unstructured.Unstructured {
	mustCall(h)(h.Broker().UpdatePermissionsIn(vhost, user.Status.Username, rights)) //nolint:bodyclose // mustCall closes it.
	return permission(h, "Permission", user, byName, vhost, map[string]any{"configure": rights.Configure, "write": rights.Write, "read": rights.Read})
}

// TopicPermission is Permission for the routing keys of one exchange.
func TopicPermission(h *harness.Harness, user *rabbitmq.User, byName bool, vhost string, keys rabbithole.TopicPermissions) *unstructured.Unstructured {
	mustCall(h)(h.Broker().UpdateTopicPermissionsIn(vhost, user.Status.Username, keys)) //nolint:bodyclose // mustCall closes it.
	return permission(h, "TopicPermission", user, byName, vhost, map[string]any{"exchange": keys.Exchange, "write": keys.Write, "read": keys.Read})
}

func permission(h *harness.Harness, kind string, user *rabbitmq.User, byName bool, vhost string, patterns map[string]any) *unstructured.Unstructured {
	spec := map[string]any{"vhost": vhost, "permissions": patterns, "rabbitmqClusterReference": user.Spec.RabbitmqClusterReference}
	made := object(rabbitmq.GroupVersion.WithKind(kind), user.Namespace, harness.Name(user.Name), map[string]any{"spec": spec})
	made.SetFinalizers([]string{"deletion.finalizers." + strings.ToLower(kind) + "s.rabbitmq.com"})
	if byName {
		spec["user"] = user.Status.Username
	} else {
		spec["userReference"] = map[string]any{"name": user.Name}
		made.SetOwnerReferences(ownedBy(user))
	}
	h.Create(made)
	return made
}

func ownedBy(user *rabbitmq.User) []metav1.OwnerReference {
	ref := metav1.NewControllerRef(user, rabbitmq.GroupVersion.WithKind("User"))
	ref.BlockOwnerDeletion = new(false)
	return []metav1.OwnerReference{*ref}
}

func mustCall(h *harness.Harness) func(*http.Response, error) {
	return func(response *http.Response, err error) {
		h.Must(err)
		if response != nil {
			h.Must(response.Body.Close())
		}
	}
}
