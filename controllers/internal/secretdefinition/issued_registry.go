package secretdefinition

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

// maxRegistryTTL bounds the life that a server can claim for a login. ECR's is 12 hours.
const maxRegistryTTL = 30 * 24 * time.Hour

// issueRegistryLogin gives a login the shape of any other credentials that only expire.
func issueRegistryLogin(ctx context.Context, issuer store.RegistryIssuer, want store.Registry) (store.Issued, error) {
	issued := store.Issued{At: time.Now()}
	login, err := issuer.IssueRegistryLogin(ctx)
	if err != nil {
		return store.Issued{}, err
	}
	if issued.TTL = min(login.Expires.Sub(issued.At), maxRegistryTTL); issued.TTL <= 0 {
		return issued, providers.Errorf(providers.ErrInvalid, "the registry's token has already expired; check the operator's clock")
	}
	issued.Fields = map[string]json.RawMessage{}
	for name, value := range registryFields(login, want) {
		issued.Fields[name], _ = json.Marshal(value) // Any string can be encoded.
	}
	return issued, nil
}

func registryFields(login store.RegistryLogin, want store.Registry) map[string]string {
	if !want.DockerConfig {
		return map[string]string{content.RegistryKey: login.Host, content.UsernameKey: login.Username, content.PasswordKey: login.Password}
	}
	type entry struct {
		Username string `json:"username"`
		Password string `json:"password"`
		Auth     []byte `json:"auth"`
	}
	auths := map[string]entry{login.Host: {login.Username, login.Password, []byte(login.Username + ":" + login.Password)}}
	config, _ := json.Marshal(map[string]map[string]entry{"auths": auths}) // It holds only strings.
	return map[string]string{corev1.DockerConfigJsonKey: string(config)}
}
