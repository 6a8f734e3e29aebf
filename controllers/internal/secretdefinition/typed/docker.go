package typed

import (
	"bytes"
	"encoding/json"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
)

// login is a registry's entry, as far as the kubelet reads it.
type login struct{ Username, Password, Auth string }

func isDockerConfig(value []byte) bool {
	var config struct{ Auths map[string]struct{} }
	return json.Unmarshal(value, &config) == nil && config.Auths != nil
}

func isRegistryList(value []byte) bool {
	var registries map[string]struct{}
	return json.Unmarshal(value, &registries) == nil
}

func notDockerConfig(value []byte) string {
	fields, cause := jsonObject(value)
	switch {
	case cause != "":
		return cause
	case fields["auths"] != nil:
		return `its "auths" does not map each registry to an object; write {"auths": {"HOST": {"username": ..., "password": ...}}}`
	case fields[".dockerconfigjson"] != nil:
		return "it is an object around that JSON; name the field with key"
	case len(fields) > 0 && isRegistryList(value):
		return `it lists registries without "auths" around them; add that, or use type kubernetes.io/dockercfg`
	default:
		return `it has no "auths"; build one around the login with a template`
	}
}

func notRegistryList(value []byte) string {
	switch _, cause := jsonObject(value); {
	case cause != "":
		return cause
	case isDockerConfig(value):
		return causeNewerFormat
	default:
		return `it does not map each registry to an object; write {"HOST": {"username": ..., "password": ...}}`
	}
}

const causeNewerFormat = `it has "auths" around its registries; use type kubernetes.io/dockerconfigjson and the key .dockerconfigjson`

// jsonObject returns the fields of a value, or why it has none.
func jsonObject(value []byte) (fields map[string]json.RawMessage, cause string) {
	switch err := json.Unmarshal(value, &fields); {
	case err == nil:
		return fields, ""
	case bytes.HasPrefix(bytes.TrimSpace(value), []byte("{")):
		return nil, "it is not valid JSON: " + decode.JSONMistake(err) + "; correct it in the store, or use toJson in the template"
	default:
		return nil, "it is no JSON object; correct the entry, or build one with a template"
	}
}

func dockerConfigDoubt(data content) string {
	var config struct{ Auths map[string]login }
	err := json.Unmarshal(data[".dockerconfigjson"], &config)
	return loginsDoubt(".dockerconfigjson", config.Auths, err)
}

func registryListDoubt(data content) string {
	value := data[".dockercfg"]
	if isDockerConfig(value) {
		return "the key .dockercfg is unlikely to work: " + causeNewerFormat
	}
	var registries map[string]login
	err := json.Unmarshal(value, &registries)
	return loginsDoubt(".dockercfg", registries, err)
}

// loginsDoubt names no registry, since that is part of the value.
func loginsDoubt(key string, registries map[string]login, unread error) string {
	var unencoded, lineBreak, usable bool
	for _, entry := range registries {
		pair := fromBase64([]byte(entry.Auth))
		unencoded = unencoded || entry.Auth != "" && !bytes.Contains(pair, []byte(":"))
		lineBreak = lineBreak || bytes.HasSuffix(pair, []byte("\n"))
		usable = usable || entry != login{}
	}
	switch subject := "the key " + key + " is unlikely to work: "; {
	case unread != nil:
		return subject + "a username, password or auth is not a string; put it in quotes"
	case unencoded:
		return subject + `an "auth" is not USERNAME:PASSWORD in base64; encode it so`
	case lineBreak:
		return subject + `an "auth" was encoded with a line break at its end; encode it without`
	case len(registries) > 0 && !usable:
		return subject + "it has no login, as when Docker keeps those in a credential store; add a username and password"
	default:
		return ""
	}
}
