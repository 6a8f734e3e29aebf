package plans_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/credkeel/credkeel/e2e/internal/shop"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// broker calls the management API with a method, a path and perhaps a body.
func (s *story) broker(request string) {
	s.t.Helper()
	s.note("the broker gets %s", request)
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	s.CallBroker(method, path, body)
}

// secret creates a Secret or patches it, from YAML.
func (s *story) secret(name, content string) {
	s.t.Helper()
	s.note("Secret %s gets %s", name, content)
	patch, err := yaml.YAMLToJSON([]byte(s.Expand(content)))
	s.Must(err)
	secret := s.SecretNamed(name)
	if s.Get(secret) == nil {
		s.Must(s.Client.Patch(s.Context(), secret, client.RawPatch(types.MergePatchType, patch)))
		return
	}
	s.Must(json.Unmarshal(patch, secret))
	s.Create(secret)
}

// save returns a function that puts a Secret back as it is at present.
func (s *story) save(name string) (restore func()) {
	s.t.Helper()
	saved, live := s.SecretNamed(name), s.SecretNamed(name)
	s.Must(s.Get(saved))
	return func() {
		s.note("an earlier copy of Secret %s is put back", name)
		s.Update(live, func() { live.Annotations, live.Data = saved.Annotations, saved.Data })
	}
}

func (s *story) deleteSecret(name string) {
	s.t.Helper()
	s.note("Secret %s is deleted", name)
	s.Delete(s.SecretNamed(name))
}

// store writes the fields of secret/data/shop/db, from YAML.
func (s *story) store(content string) {
	s.t.Helper()
	s.note("secret/data/shop/db holds %s", content)
	var fields shop.Fields
	s.Must(yaml.Unmarshal([]byte(content), &fields))
	s.PutKV(s.Name+"/db", fields)
}

// group sets the content of an IAM group, which it creates if need be, from YAML.
func (s *story) group(name, content string) {
	s.t.Helper()
	s.note("IAM group %s holds %s", name, content)
	group := strictiam.Group{Name: s.Expand(name), Path: "/"}
	s.Must(yaml.UnmarshalStrict([]byte(strings.ReplaceAll(content, "\t", " ")), &group))
	if !s.Account.EditGroup(group.Name, func(held *strictiam.Group) { *held = group }) {
		s.Account.PutGroup(group)
	}
}

// backdate sets times in a Secret's annotations to successive days long ago, which stands in for waiting.
func (s *story) backdate(secret string, annotations ...string) {
	s.t.Helper()
	s.note("Secret %s dates back by years in %s", secret, strings.Join(annotations, " and "))
	for i, annotation := range annotations {
		s.Annotate(s.SecretNamed(secret), annotation, time.Date(2020, time.January, 1+i, 0, 0, 0, 0, time.UTC).Format(time.RFC3339))
	}
}

// age has the record say that what was issued to a definition has only so long left.
func (s *story) age(definition string, left time.Duration) {
	s.t.Helper()
	s.note("what was issued to %s has %s left", definition, left)
	var records corev1.ConfigMapList
	s.Must(s.Client.List(s.Context(), &records, client.InNamespace(s.Home), client.MatchingLabels{"credkeel.io/record": "issued"}))
	expiry := regexp.MustCompile(`("ttlNanoseconds":\d+,"expires":)"[^"]+"`)
	for _, record := range records.Items {
		if text := record.Data["record.json"]; strings.Contains(text, fmt.Sprintf(`"name":%q`, definition)) && expiry.MatchString(text) {
			record.Data["record.json"] = expiry.ReplaceAllString(text, fmt.Sprintf("${1}%q", time.Now().Add(left).UTC().Format(time.RFC3339)))
			s.Must(s.Client.Update(s.Context(), &record))
			return
		}
	}
	s.t.Fatalf("no record has an expiry for %s", definition)
}
