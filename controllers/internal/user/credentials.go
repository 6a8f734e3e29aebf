package user

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base32"
	"strings"

	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers/broker"
)

const (
	usernameKey     = "username"
	passwordKey     = "password"
	passwordHashKey = "passwordHash"

	maxPasswordBytes = 4096
	// generatedBytes gives 240 bits, and a multiple of five needs no padding.
	generatedBytes = 30

	// altSuffix makes the second of the two names that a rotating User takes turns with.
	altSuffix = "~alt"
)

func baseName(name string) string { return strings.TrimSuffix(name, altSuffix) }

// counterpart returns the other name of the two.
func counterpart(name string) string {
	if base, isAlt := strings.CutSuffix(name, altSuffix); isAlt {
		return base
	}
	return name + altSuffix
}

// password is what a user logs in with. The zero value is no password.
type password struct {
	// text is empty if only the hash is known.
	text string
	hash broker.Password
}

func passwordFromText(text string) password {
	return password{text: text, hash: broker.HashPassword(text)}
}

// generatePassword uses letters and digits only, which are safe in any URL, shell or config file.
func generatePassword() password {
	random := make([]byte, generatedBytes)
	rand.Read(random)
	return passwordFromText(base32.StdEncoding.EncodeToString(random))
}

// looksGenerated reports whether a password has the form that generatePassword gives.
func looksGenerated(text string) bool {
	random, err := base32.StdEncoding.DecodeString(text)
	return err == nil && len(random) == generatedBytes
}

// toStore returns what the broker should hold: what it has, if that is this password under another salt.
func (p password) toStore(have broker.Password) broker.Password {
	if p.text != "" && have.Accepts(p.text) {
		return have
	}
	return p.hash
}

// is reports whether stored is a hash of this password.
func (p password) is(stored broker.Password) bool {
	return stored != broker.Password{} && p.toStore(stored) == stored
}

// String keeps the password out of logs and messages.
func (password) String() string { return "(password)" }

// credentials are the name and password derived from a User's spec and Secrets.
type credentials struct {
	username string
	password password
	// imported is set if the password comes from importCredentialsSecret.
	imported bool
	// justGenerated is set if the password was just generated, and is in no Secret yet.
	justGenerated bool

	rotation   credential.Rotation
	revocation credential.Revocation
	// revoking is set if this pass revokes a password: because that is asked for, or because a
	// restore has brought back one from before the latest request.
	revoking bool
	// replaced is the revoked password that the generated Secret still holds, if any.
	replaced password
	// locked is set if the imported password is a revoked one, so that the broker user gets none.
	locked bool
	// suspect is set if the Secrets do not show that the password is newer than the latest
	// request. Observe then revokes it, unless it is the one in service.
	suspect bool
}

// resolveCredentials works out the credentials from the Secrets as they are now.
func resolveCredentials(user *brokerv1alpha1.User, secrets secrets) (c credentials, err error) {
	alt := altInService(user, secrets)
	if c.username, err = resolveUsername(user, secrets, alt); err != nil {
		return c, err
	}
	source, revoked := secrets.passwordSource(), readRevoked(secrets.revoked)
	c.revocation = revocationOf(user)
	c.revocation.OnSecret, c.revocation.InRecord = credential.NotedOn(source), revoked.request
	c.revoking = c.revocation.New()

	if c.imported = hasPassword(secrets.imported); c.imported {
		done := user.Status.Revocation
		c.suspect = done != nil && revoked.request != "" && revoked.request != done.Request
		// Losing the record, or getting back an older one, must not let the leaked password back in.
		c.revoking = c.revoking || done != nil && done.Locked && (len(revoked.hashes) == 0 || c.suspect)
		c.password, err = importedPassword(secrets.imported)
		c.locked = c.password != password{} && (c.revoking || revoked.holds(c.password))
		return c, err
	}

	if alt == c.username+altSuffix {
		c.username = alt
	}
	// A rename or a revocation ends an overlap at once.
	if c.rotation = recordedRotation(user, source); c.revoking || c.rotation.Previous != counterpart(c.username) {
		c.rotation.Previous = ""
	}
	if source == nil || len(source.Data[passwordKey]) == 0 {
		c.password, c.justGenerated = generatePassword(), true
		return c, nil
	}
	c.password = passwordFromText(string(source.Data[passwordKey]))
	c.revoking, c.suspect = c.revocation.Judge(source, c.password.text, looksGenerated(c.password.text))
	if c.revoking || revoked.holds(c.password) {
		return c.revoke(), nil
	}
	return c, checkPassword(source)
}

// revoke returns the credentials with a new password in place of the present one, or locked if that is imported.
func (c credentials) revoke() credentials {
	c.revoking, c.rotation.Previous = true, ""
	if c.imported {
		c.locked = c.password != password{}
	} else {
		c.replaced, c.password, c.justGenerated = c.password, generatePassword(), true
	}
	return c
}

// forBroker returns the password that the broker user is to have.
func (c credentials) forBroker() password {
	if c.locked {
		return password{}
	}
	return c.password
}

// revocationOf returns what the object alone says about revocation.
func revocationOf(user *brokerv1alpha1.User) credential.Revocation {
	r := credential.Revocation{Requested: user.Annotations[brokerv1alpha1.RevokeAtAnnotation]}
	if done := user.Status.Revocation; done != nil {
		r.Reported = done.Request
	}
	return r
}

// recordedRotation reads the generated Secret. If that is lost, status keeps the previous user working.
func recordedRotation(user *brokerv1alpha1.User, source *corev1.Secret) credential.Rotation {
	if source != nil {
		return credential.ReadRotation(source)
	}
	s := user.Status.Rotation
	return credential.Rotation{Last: timeOf(s.Last), Request: s.Request, Previous: s.PreviousUsername, OverlapEnds: timeOf(s.OverlapEnds)}
}

// altInService returns the name ending in ~alt that a rotation has put in service, if any.
func altInService(user *brokerv1alpha1.User, secrets secrets) string {
	name, rotates := user.Status.Username, user.Spec.Rotation != nil || user.Status.Rotation.Last != nil
	if source := secrets.passwordSource(); source != nil {
		name = cmp.Or(string(source.Data[usernameKey]), name)
		rotates = rotates || credential.WasRotated(source)
	}
	if !rotates || name == baseName(name) || broker.CheckUsername(name) != nil || checkUsername(baseName(name), "") != nil {
		return ""
	}
	return name
}

// resolveUsername returns the name without ~alt.
func resolveUsername(user *brokerv1alpha1.User, secrets secrets, alt string) (string, error) {
	declared := user.Spec.Username
	if secrets.imported != nil {
		if _, ok := secrets.imported.Data[usernameKey]; ok {
			name, err := readUsername(secrets.imported)
			switch differs := err == nil && declared != "" && declared != name; {
			case differs && secrets.dropIn:
				return "", failure.New(corev1alpha1.ReasonInvalidSpec,
					"the user to take over is %q, but Secret %q holds another username; put that one back until the User is Synced", declared, secrets.imported.Name)
			case differs:
				return "", failure.New(corev1alpha1.ReasonInvalidSpec,
					"spec.username is %q, but Secret %q holds another username; make them agree or drop one", declared, secrets.imported.Name)
			}
			return name, err
		}
		if !hasPassword(secrets.imported) {
			return "", failure.New(corev1alpha1.ReasonInvalidSpec,
				"Secret %q has none of the keys username, password and passwordHash; add one, in that letter case", secrets.imported.Name)
		}
	}
	if declared != "" && secrets.dropIn {
		return declared, checkUsername(declared, "the name of the user to take over")
	}
	if declared != "" {
		return declared, checkUsername(declared, "spec.username")
	}
	if alt != "" {
		return baseName(alt), nil
	}
	if source := secrets.passwordSource(); source != nil && len(source.Data[usernameKey]) > 0 {
		return readUsername(source)
	}
	// Losing a Secret costs the password, and should not undo a rename as well.
	if name := user.Status.Username; checkUsername(name, "") == nil {
		return name, nil
	}
	name := user.Namespace + "." + user.Name
	return name, checkUsername(name, "the default username, <namespace>.<name>,")
}

func readUsername(secret *corev1.Secret) (string, error) {
	name, err := readKey(secret, usernameKey)
	return name, cmp.Or(err, checkUsername(name, `the username in Secret "`+secret.Name+`"`))
}

func checkUsername(name, what string) error {
	if err := broker.CheckUsername(name); err != nil {
		return failure.New(corev1alpha1.ReasonInvalidSpec, "%s %v; choose another username", what, err)
	}
	if strings.HasSuffix(name, altSuffix) {
		return failure.New(corev1alpha1.ReasonInvalidSpec, "%s ends in %s, which is reserved; choose another username", what, altSuffix)
	}
	return nil
}

func hasPassword(secret *corev1.Secret) bool {
	if secret == nil {
		return false
	}
	_, text := secret.Data[passwordKey]
	_, hash := secret.Data[passwordHashKey]
	return text || hash
}

// importedPassword lets passwordHash win over password, as the topology operator does.
func importedPassword(secret *corev1.Secret) (password, error) {
	if _, ok := secret.Data[passwordHashKey]; !ok {
		return passwordFromText(string(secret.Data[passwordKey])), checkPassword(secret)
	}
	encoded, err := readKey(secret, passwordHashKey)
	if err != nil {
		return password{}, err
	}
	hash, err := broker.ParsePasswordHash(encoded)
	if err != nil {
		return password{}, failure.New(corev1alpha1.ReasonInvalidSpec, "the passwordHash in Secret %q %v", secret.Name, err)
	}
	return password{hash: hash}, nil
}

func checkPassword(secret *corev1.Secret) error {
	text, err := readKey(secret, passwordKey)
	switch {
	case err != nil:
		return err
	case text == "":
		return failure.New(corev1alpha1.ReasonInvalidSpec,
			"the password in Secret %q is empty; drop the key to have one generated, or add an empty passwordHash for no password", secret.Name)
	case len(text) > maxPasswordBytes, strings.Contains(text, "\x00"):
		return failure.New(corev1alpha1.ReasonInvalidSpec,
			"the password in Secret %q is longer than %d bytes or holds a NUL, so no client could send it; choose another", secret.Name, maxPasswordBytes)
	}
	return nil
}

// readKey refuses a final newline. Trimming it would lock out the applications that read
// the Secret, and keeping it the people who type the value.
func readKey(secret *corev1.Secret, key string) (string, error) {
	value := secret.Data[key]
	if bytes.HasSuffix(value, []byte("\n")) || bytes.HasSuffix(value, []byte("\r")) {
		return "", failure.New(corev1alpha1.ReasonInvalidSpec,
			"the %s in Secret %q ends in a newline; write it with printf or echo -n", key, secret.Name)
	}
	return string(value), nil
}
