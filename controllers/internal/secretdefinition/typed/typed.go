// Package typed judges a Secret's content by its type, and works out why a value that almost
// fits does not. Its messages are fixed words and the names of keys: the errors of parsers, and
// of the API server, quote the content.
package typed

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/text"
)

type content = map[string][]byte

// types holds what Needs and Doubt know of each built-in type.
var types = map[corev1.SecretType]struct {
	needs [][]string
	doubt func(content) string
}{
	corev1.SecretTypeTLS:              {[][]string{{corev1.TLSCertKey}, {corev1.TLSPrivateKeyKey}}, chainDoubt},
	corev1.SecretTypeDockerConfigJson: {[][]string{{corev1.DockerConfigJsonKey}}, dockerConfigDoubt},
	corev1.SecretTypeDockercfg:        {[][]string{{corev1.DockerConfigKey}}, registryListDoubt},
	corev1.SecretTypeBasicAuth:        {[][]string{{corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey}}, basicAuthDoubt},
	corev1.SecretTypeSSHAuth:          {[][]string{{corev1.SSHAuthPrivateKey}}, sshKeyDoubt},
}

// Needs returns the keys that a type calls for: one out of each list.
func Needs(kind corev1.SecretType) [][]string { return types[kind].needs }

// Check refuses content that the users of a type of Secret could not use.
func Check(kind corev1.SecretType, data map[string][]byte) error {
	var need, cause string
	switch kind {
	case corev1.SecretTypeTLS:
		need, cause = keyPairLacks(data)
	case corev1.SecretTypeDockerConfigJson:
		if !isDockerConfig(data[corev1.DockerConfigJsonKey]) {
			need, cause = `JSON with an "auths" object in the key .dockerconfigjson`, why(data, corev1.DockerConfigJsonKey, isDockerConfig, notDockerConfig)
		}
	case corev1.SecretTypeDockercfg:
		if !isRegistryList(data[corev1.DockerConfigKey]) {
			need, cause = "a JSON object in the key .dockercfg", why(data, corev1.DockerConfigKey, isRegistryList, notRegistryList)
		}
	case corev1.SecretTypeBasicAuth:
		if len(data[corev1.BasicAuthUsernameKey])+len(data[corev1.BasicAuthPasswordKey]) == 0 {
			need, cause = "a value in the key username or password", absent(data, corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeSSHAuth:
		if len(data[corev1.SSHAuthPrivateKey]) == 0 {
			need, cause = "a value in the key ssh-privatekey", absent(data, corev1.SSHAuthPrivateKey)
		}
	}
	if need == "" {
		return nil
	}
	return fmt.Errorf("a Secret of type %s needs %s, but %s", kind, need, cause)
}

// Doubt says why content that passes Check is still unlikely to work, or returns "".
func Doubt(kind corev1.SecretType, data map[string][]byte) string {
	if doubt := types[kind].doubt; doubt != nil {
		return doubt(data)
	}
	return ""
}

// absent says why none of the keys has a value.
func absent(data content, keys ...string) string {
	for _, key := range keys {
		if _, exists := data[key]; exists {
			return "it is empty; fill it in, in the store"
		}
	}
	if len(data) == 0 {
		return "it would have no keys; add one to keysMap"
	}
	return fmt.Sprintf("its keys would be %s; give one that name in keysMap", text.Sample(slices.Sorted(maps.Keys(data)), ", "))
}

func basicAuthDoubt(data content) string {
	for _, key := range []string{corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey} {
		switch value := data[key]; {
		case hasByteOrderMark(value):
			return "the key " + key + " is unlikely to work: " + causeByteOrderMark
		case strings.HasSuffix(string(value), "\n"):
			return "the key " + key + " is unlikely to work: it ends in a line break; remove that in the store, or with trim in a template"
		}
	}
	return ""
}
