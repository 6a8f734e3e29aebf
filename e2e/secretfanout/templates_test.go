package secretfanout

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

func TestCopiesFollowATemplateAndAgreeOnItsSalt(t *testing.T) {
	f := start(t, 2)
	source := &corev1.ConfigMap{ObjectMeta: harness.Meta(f.home, "templates"), Data: texts{"auth": "a:{{ bcrypt .password }}"}}
	f.Create(source)
	fan, _ := f.synced("secret: {template: {from: [{configMap: {name: templates}}]}}")
	hash := strings.TrimPrefix(string(f.secret(f.tenants[0], fan.Name).Data["auth"]), "a:")
	f.Must(bcrypt.CompareHashAndPassword([]byte(hash), []byte(planted)))

	f.Update(source, func() { source.Data["auth"] = "b:{{ bcrypt .password }}" })
	for _, namespace := range f.tenants {
		f.Eventually(func() error {
			data, err := f.Secret(namespace, fan.Name)
			if data["auth"] != "b:"+hash || len(data) != 2 {
				return errors.Join(fmt.Errorf("the copy in %s has %d keys and %q, want the hash %q", namespace, len(data), data["auth"], hash), err)
			}
			return err
		})
	}
}
