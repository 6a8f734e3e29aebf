package user

import (
	"bytes"
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/providers/broker"
)

const (
	usernameKey     = "username"
	passwordKey     = "password"
	passwordHashKey = "passwordHash"

	maxPasswordBytes = 4096
)

// credentials are the name and password that a User's spec and Secrets come to.
type credentials struct {
	username string
	password password
	// imported is set if the password comes from importCredentialsSecret.
	imported bool
	// fresh is set if the password was just drawn, and is in no Secret yet.
	fresh bool
	// replaced is the retired password that the generated Secret still holds, if any.
	replaced password
	revocation
}

// resolveCredentials works out the credentials from the Secrets as they are now.
func resolveCredentials(user *brokerv1alpha1.User, secrets secrets) (c credentials, err error) {
	alt := altInService(user, secrets)
	if c.username, err = resolveUsername(user, secrets, alt); err != nil {
		return credentials{}, err
	}
	c.imported = hasPassword(secrets.imported)
	if !c.imported && alt == c.username+altSuffix {
		c.username = alt
	}
	c.revocation = pendingRevocation(user, secrets)

	if c.imported {
		if c.password, err = importedPassword(secrets.imported); err != nil {
			return credentials{}, err
		}
		c.judgeImported(user, secrets, c.password)
		return c, nil
	}
	source := secrets.passwordSource()
	if source == nil || len(source.Data[passwordKey]) == 0 {
		c.password, c.fresh = generatePassword(), true
		return c, nil
	}
	c.password = clearPassword(string(source.Data[passwordKey]))
	if c.judgeGenerated(user, secrets, c.password); c.retiring {
		return c.retired(), nil
	}
	if _, err := readPassword(source); err != nil {
		return credentials{}, err
	}
	return c, nil
}

// retired returns the credentials with a new password in place of the present one, or locked if that is imported.
func (c credentials) retired() credentials {
	if c.retiring = true; c.imported {
		c.locked = c.password != password{}
	} else {
		c.replaced, c.password, c.fresh = c.password, generatePassword(), true
	}
	return c
}

// altInService returns the name ending in ~alt that a rotation has put in service, if any.
func altInService(user *brokerv1alpha1.User, secrets secrets) string {
	name, rotates := user.Status.Username, user.Spec.Rotation != nil || user.Status.Rotation.Last != nil
	if source := secrets.passwordSource(); source != nil {
		name = cmp.Or(string(source.Data[usernameKey]), name)
		rotates = rotates || source.Annotations[rotatedAnnotation] != ""
	}
	if !rotates || name == baseName(name) || broker.CheckUsername(name) != nil || checkUsername(baseName(name), "") != nil {
		return ""
	}
	return name
}

// resolveUsername returns the base name.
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
	if err != nil {
		return "", err
	}
	return name, checkUsername(name, `the username in Secret "`+secret.Name+`"`)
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
		return readPassword(secret)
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

func readPassword(secret *corev1.Secret) (password, error) {
	text, err := readKey(secret, passwordKey)
	switch {
	case err != nil:
		return password{}, err
	case text == "":
		return password{}, failure.New(corev1alpha1.ReasonInvalidSpec,
			"the password in Secret %q is empty; drop the key to have one generated, or add an empty passwordHash for no password", secret.Name)
	case len(text) > maxPasswordBytes, strings.Contains(text, "\x00"):
		return password{}, failure.New(corev1alpha1.ReasonInvalidSpec,
			"the password in Secret %q is longer than %d bytes or holds a NUL, so no client could send it; choose another", secret.Name, maxPasswordBytes)
	}
	return clearPassword(text), nil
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
