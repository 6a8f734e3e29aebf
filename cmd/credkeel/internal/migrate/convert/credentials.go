package convert

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
)

// followedLabel is on each Secret that the topology operator imports from version 1.20 on.
const followedLabel = "rabbitmq.com/topology-operator"

// GeneratedSecret returns the name of the Secret that the topology operator writes for a User.
func GeneratedSecret(user string) string { return user + "-user-credentials" }

// A loginSecret is a Secret with a User's credentials. Its data is nil if it is not to be had.
type loginSecret struct {
	metav1.ObjectMeta

	data map[string]string
}

func (c *converter) loginSecret(from *Item, name string) loginSecret {
	item, err := c.find(from, schema.GroupKind{Kind: "Secret"}, from.Meta.Namespace, name, false)
	if err != nil {
		return loginSecret{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	return loginSecret{item.Meta, secretData(item)}
}

// A password is given in clear or as a hash. An empty hash says that the user has none.
type password struct {
	value  string
	hashed bool
}

// password returns the zero value if there is none. A hash wins, as with the topology operator.
func (s loginSecret) password() password {
	if hash, ok := s.data["passwordHash"]; ok {
		return password{hash, true}
	}
	return password{value: s.data["password"]}
}

// userSecrets are the two Secrets that a User's password may be in.
//
// Before version 1.20 the topology operator imports once, and from then on goes by its copy in the
// generated Secret. Later versions follow the import, and leave a copy that they find to go stale.
// In drop-in mode Credkeel follows the import, and keeps such a copy in step.
type userSecrets struct {
	old  *rabbitmq.User
	user *brokerv1alpha1.User

	imported, generated loginSecret
}

// settleCredentials makes a User keep the password it has. Where two Secrets disagree only the
// broker knows which that is, so the less likely one is left in item.Otherwise.
func (c *converter) settleCredentials(item *Item, old *rabbitmq.User, user *brokerv1alpha1.User) (client.Object, error) {
	s := userSecrets{old: old, user: user, generated: c.loginSecret(item, GeneratedSecret(user.Name))}
	if ref := user.Spec.ImportCredentialsSecret; ref != nil {
		s.imported = c.loginSecret(item, ref.Name)
	}
	if complete := old.Status.Username != "" && s.generated.data != nil && s.imported.data != nil; c.Fetch == nil && !complete {
		guess := s.guess()
		item.Notes = append(item.Notes, guess.Notes...)
		return guess.Object, nil
	}
	choices := s.choices()
	if len(choices) == 0 {
		return nil, s.whyNone()
	}
	item.Notes = append(item.Notes, choices[0].Notes...)
	if len(choices) > 1 {
		item.Otherwise = &choices[1]
	}
	return choices[0].Object, nil
}

// guess is for manifests, which do not say what the broker has.
func (s userSecrets) guess() Alternative {
	switch {
	case s.imported.Name == "":
		return s.with("", false)
	case s.imported.Name == s.generated.Name, s.statusNames(s.imported), s.imported.Labels[followedLabel] == "true":
		return s.with(s.imported.Name, false)
	default:
		return s.with(s.imported.Name, true, fmt.Sprintf(
			"secret: {} keeps up the copy in %q; drop it if the topology operator is 1.20 or later, which makes none, or take this User from --cluster -o", s.generated.Name))
	}
}

// choices returns the Users that may have the password in use, the likelier first.
func (s userSecrets) choices() []Alternative {
	importFits, generatedFits := s.fits(s.imported), s.fits(s.generated) && s.ownsGenerated()
	switch {
	case s.imported.Name == s.generated.Name && importFits:
		return []Alternative{s.with(s.imported.Name, false, "it imports a Secret with the name of the one it would generate, which Credkeel only reads")}
	case importFits && generatedFits && s.imported.password() == s.generated.password():
		return []Alternative{s.with(s.imported.Name, true)}
	case importFits && generatedFits && (s.statusNames(s.imported) || s.old.Status.Credkeel != nil && !s.old.Status.TakingOver):
		return []Alternative{s.byImport(), s.byGenerated()}
	case importFits && generatedFits:
		return []Alternative{s.byGenerated(), s.byImport()}
	case importFits:
		return []Alternative{s.byImport()}
	case generatedFits:
		return []Alternative{s.byGenerated()}
	default:
		return nil
	}
}

// fits reports whether a Secret has a password for the broker user that status names.
func (s userSecrets) fits(secret loginSecret) bool {
	return s.old.Status.Username != "" && !s.namesAnother(secret) && secret.password() != password{}
}

func (s userSecrets) namesAnother(secret loginSecret) bool {
	name, named := secret.data["username"]
	return named && name != s.old.Status.Username
}

func (s userSecrets) statusNames(secret loginSecret) bool {
	return s.old.Status.Credentials != nil && s.old.Status.Credentials.Name == secret.Name
}

// ownsGenerated tells the User's own Secret from a stranger's of that name, which is in nobody's
// way where status says that only the import is used.
func (s userSecrets) ownsGenerated() bool {
	return s.generated.data != nil && (!s.statusNames(s.imported) || s.keptInStep() ||
		slices.ContainsFunc(s.generated.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.Kind == "User" && ref.Name == s.user.Name }))
}

// keptInStep reports whether Credkeel writes the generated Secret, and would delete it if the spec did not call for it.
func (s userSecrets) keptInStep() bool {
	return s.generated.Annotations[corev1alpha1.OwnerAnnotation] == "User/"+s.user.Name
}

func (s userSecrets) byImport() Alternative {
	if s.keptInStep() || !s.ownsGenerated() {
		return s.with(s.imported.Name, s.keptInStep())
	}
	notes := []string{fmt.Sprintf("the credentials in %q are kept; Secret %q holds others, and stays as it is until you delete it", s.imported.Name, s.generated.Name)}
	if s.namesAnother(s.generated) {
		notes = append(notes, fmt.Sprintf("the broker user that %q names may still log in, and belongs to no User", s.generated.Name))
	}
	return s.with(s.imported.Name, false, notes...)
}

func (s userSecrets) byGenerated() Alternative {
	_, passwordKey := s.imported.data["password"]
	switch {
	case s.generated.data["password"] == "":
		return s.with(s.generated.Name, false, fmt.Sprintf("the password hash in %q is kept, which it imports from here on", s.generated.Name))
	case s.imported.Name == "":
		return s.with("", false)
	case s.imported.data["username"] == s.old.Status.Username && !passwordKey && !s.imported.password().hashed:
		return s.with(s.imported.Name, true) // Only the username is imported.
	default:
		return s.with("", false, fmt.Sprintf(
			"Secret %q is gone or has changed since it was imported, so the credentials in %q are kept and the import is dropped", s.imported.Name, s.generated.Name))
	}
}

// with returns the User with an import, unless that is empty, and perhaps a copy of it.
func (s userSecrets) with(imported string, copied bool, notes ...string) Alternative {
	user := s.user.DeepCopy()
	user.Spec.ImportCredentialsSecret, user.Spec.Secret = nil, nil
	if imported != "" {
		user.Spec.ImportCredentialsSecret = &corev1alpha1.SecretRef{Name: imported}
	}
	if copied {
		user.Spec.Secret = &brokerv1alpha1.GeneratedSecret{}
	}
	return Alternative{user, notes}
}

func (s userSecrets) whyNone() error {
	source := s.generated
	if s.imported.Name != "" && (s.statusNames(s.imported) || source.data == nil) {
		source = s.imported
	}
	switch {
	case s.old.Status.Username == "":
		return errors.New("it has no status.username; let the topology operator sync it first")
	case source.data == nil:
		return fmt.Errorf("its Secret %q does not exist; put it back, or let the topology operator sync it first", source.Name)
	case s.namesAnother(source):
		return fmt.Errorf("its Secret %q holds another username than its status; make them agree, or let the topology operator sync it first", source.Name)
	default:
		return fmt.Errorf("its Secret %q holds no password, so Credkeel would draw a new one; add the one in use, or an empty passwordHash if the user has none", source.Name)
	}
}
