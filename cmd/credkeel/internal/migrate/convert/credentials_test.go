package convert

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
)

func TestCredentials(t *testing.T) {
	user := func(name, imports, broker, status string) string {
		return "---\n{apiVersion: rabbitmq.com/v1beta1, kind: User, metadata: {name: " + name + ", namespace: shop}, status: {" + status +
			"}, spec: {importCredentialsSecret: {name: " + imports + "}, rabbitmqClusterReference: {name: " + broker + "}}}\n"
	}
	secret := func(meta, data string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: " + meta + "}, stringData: {" + data + "}}\n"
	}
	const p, q = "username: live, password: p", "username: live, password: q"
	var (
		follows   = user("a", "mine", "b", "username: live, credentials: {name: mine}")
		copies    = user("a", "mine", "b", "username: live, credentials: {name: a-user-credentials}")
		droppedIn = user("a", "mine", "b", "username: live, credentials: {name: a-user-credentials}, credkeel: {}")
		unsynced  = user("a", "mine", "b", "")
		mine      = func(data string) string { return secret("mine", data) }
		own       = func(data string) string {
			return secret("a-user-credentials, ownerReferences: [{kind: User, name: a}]", data)
		}
		inStep = func(data string) string {
			return secret("a-user-credentials, annotations: {credkeel.io/owner: User/a}", data)
		}
	)
	// want has the import of each choice, with + for a copy of it and - for none, or else why the User stays.
	for name, c := range map[string]struct {
		in, want string
		files    bool
	}{
		"no copy":                       {in: follows + mine(p), want: "mine"},
		"a copy that agrees":            {in: follows + mine(p) + own(p), want: "mine+"},
		"a stranger's Secret":           {in: follows + mine(p) + secret("a-user-credentials", p), want: "mine"},
		"a stale copy":                  {in: follows + mine(q) + own(p), want: "mine, else -"},
		"a copy of another user":        {in: follows + mine(q) + own("username: former, password: p"), want: "mine"},
		"an import that was never read": {in: copies + mine(q) + own(p), want: "-, else mine"},
		"an import that is gone":        {in: copies + own(p), want: "-"},
		"a copy that is gone":           {in: copies + mine(p), want: "mine"},
		"a hash that has changed":       {in: copies + mine("username: live, passwordHash: new") + own("username: live, passwordHash: h"), want: "a-user-credentials, else mine"},
		"a username alone":              {in: copies + mine("username: live") + own(p), want: "mine+"},
		"an empty password":             {in: copies + mine("username: live, password: ''") + own(p), want: "-"},
		"drop-in mode follows":          {in: droppedIn + mine(q) + inStep(p), want: "mine+, else -"},
		"its copy of a hash":            {in: droppedIn + mine("username: live, passwordHash: h") + inStep("username: live"), want: "mine+"},
		"no Secret":                     {in: follows, want: `its Secret "mine" does not exist`},
		"no password":                   {in: follows + mine("username: live"), want: `its Secret "mine" holds no password`},
		"a rename that is to come":      {in: follows + mine("username: next, password: p"), want: `its Secret "mine" holds another username`},
		"no status":                     {in: unsynced + mine(p), want: "it has no status.username"},
		"one import for two brokers":    {in: follows + user("z", "mine", "other", "username: live") + mine(p), want: "mine"},
		"one import for one broker":     {in: follows + user("z", "mine", "b, namespace: shop", "username: live") + mine(p), want: "User shop/z is the same broker user"},

		"a manifest of an unknown version": {files: true, in: unsynced, want: "mine+"},
		"a manifest with the label":        {files: true, in: unsynced + secret(`mine, labels: {rabbitmq.com/topology-operator: "true"}`, p), want: "mine"},
		"a manifest with status":           {files: true, in: follows, want: "mine"},
		"a manifest of its own name":       {files: true, in: user("a", "a-user-credentials", "b", ""), want: "a-user-credentials"},
		"manifests that disagree":          {files: true, in: copies + mine(q) + own(p), want: "-, else mine"},
		"manifests of one import":          {files: true, in: unsynced + user("z", "mine", "b", ""), want: "User shop/z is the same broker user"},
	} {
		file, err := manifest.Parse(name, []byte(c.in))
		if err != nil {
			t.Fatal(err)
		}
		var items []*Item
		for _, d := range file.Documents {
			items = append(items, NewItem(d.GroupVersionKind, d.JSON))
		}
		options := Options{Sources: Select(Names()...), Check: func(client.Object) error { return nil }}
		if !c.files {
			options.Fetch = func(schema.GroupKind, string, string) []byte { return nil }
		}
		Convert(items, options)

		first := items[0]
		if first.Problem != nil {
			if got := first.Problem.Error(); !strings.HasPrefix(got, c.want) {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
			continue
		}
		got := passwordSource(first.Object)
		if first.Otherwise != nil {
			got += ", else " + passwordSource(first.Otherwise.Object)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func passwordSource(user client.Object) string {
	switch spec := user.(*brokerv1alpha1.User).Spec; {
	case spec.ImportCredentialsSecret == nil:
		return "-"
	case spec.Secret != nil:
		return spec.ImportCredentialsSecret.Name + "+"
	default:
		return spec.ImportCredentialsSecret.Name
	}
}
