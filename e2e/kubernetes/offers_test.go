package kubernetes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

const whole = "dataFrom: [{path: %s}]"

func TestThisCluster(t *testing.T) {
	f := tenants(t).start()
	f.run("values arrive byte for byte", func(f fixture) { f.copiesBytes("") })
	f.run("an offer, an edit and a withdrawal are followed", followsAnOffer)
	f.run("what is not offered looks missing", hidesTheRest)
	f.run("find follows offers", findsOffers)
	f.run("readableBy passes a copy on", offersAgain)
	f.run("a ring stops until it is opened", stopsARing)
	f.run("a fanout reads as the operator's namespace", fansOut)
	f.run("the grant bounds an offer", keepsToTheGrant)
	f.run("what cannot work is refused by name", refuses)
}

func followsAnOffer(f fixture) {
	source := f.offer("db", "", data{"password": "planted-1"})
	// It waits as Ready, so no retry can stand in for being woken.
	optional := f.define(f.shop, "dataFrom: [{path: %s, optional: true}]", pathOf(source))
	keeping, deleting := f.define(f.shop, whole, pathOf(source)), f.define(f.shop, "whenMissing: Delete, "+whole, pathOf(source))
	f.WaitReady(optional)
	f.holds(optional, data{})

	f.Update(source, func() { source.Annotations[readableBy] = "billing, " + f.shop + "*" })
	f.holds(optional, data{"password": "planted-1"})
	f.Update(source, func() { source.Data["password"] = []byte("planted-2") })
	for _, definition := range []*secretsv1alpha1.SecretDefinition{optional, keeping, deleting} {
		f.holds(definition, data{"password": "planted-2"})
	}
	f.fails(f.define(f.home, whole, pathOf(source)), corev1alpha1.ReasonNotFound, "is offered to namespace")

	f.Update(source, func() { source.Annotations[readableBy], source.Data["password"] = "billing", []byte("planted-3") })
	f.holds(optional, data{})
	f.WaitGone(&corev1.Secret{ObjectMeta: harness.Meta(f.shop, deleting.Name)})
	f.WaitReason(keeping, corev1alpha1.ReasonNotFound)
	f.holds(keeping, data{"password": "planted-2"})
	f.NoLeak(f.op, keeping, "planted-")
}

func hidesTheRest(f fixture) {
	values := data{"token": "planted"}
	void := f.offer("void", "*, !"+f.shop, values)
	own := f.offer("own", "", values, func(secret *corev1.Secret) { secret.Namespace = f.shop })
	var messages []string
	for _, path := range []string{
		f.home + "/absent", pathOf(f.offer("others", f.nearby, values)), pathOf(f.offer("token", "*", values, asToken)), pathOf(void), pathOf(own),
	} {
		definition := f.define(f.shop, whole, path)
		f.WaitReason(definition, corev1alpha1.ReasonNotFound)
		f.Reconcile(definition)
		messages = append(messages, strings.ReplaceAll(f.fails(definition, corev1alpha1.ReasonNotFound, path), path, "PATH"))
		f.NotShown(f.op, definition, "VoidOffer", "planted")
	}
	if len(slices.Compact(slices.Clone(messages))) != 1 {
		f.t.Errorf("the messages differ: %q", messages)
	}
	f.Eventually(func() error {
		events, err := f.Kubectl("get", "events", "-n", f.home, "--field-selector", "reason=VoidOffer,involvedObject.name="+void.Name)
		if err == nil && !strings.Contains(events, "!"+f.shop) {
			err = fmt.Errorf("the Secret's owner is not told what is wrong: %s", events)
		}
		return err
	})
}

func findsOffers(f fixture) {
	// These fill the first page.
	for range 101 {
		f.offer("db-a", f.nearby, data{"password": "hidden"}, labelled("prod"))
	}
	orders := f.offer("db-orders", f.shop, data{"password": binary}, labelled("prod"))
	late := f.offer("db-late", f.nearby, data{"password": "late"}, labelled("prod"))
	f.offer("db-test", f.shop, data{"password": "test"}, labelled("test"))
	f.offer("db-queue", f.shop, data{"password": "queue"}, labelled("prod"))
	f.offer("db-token", f.shop, data{"password": "token"}, labelled("prod"), asToken)
	definition := f.define(f.shop, `dataFrom: [{path: %s/db-, key: password, find: {name: "^[^q]", tags: {example.com/env: prod}}, rewrite: [{regexp: "-.*"}]}]`, f.home)
	f.holds(definition, data{"orders": binary})
	f.Update(late, func() { late.Annotations[readableBy] = "*" })
	f.holds(definition, data{"orders": binary, "late": "late"})
	f.Update(orders, func() { delete(orders.Annotations, readableBy) })
	f.holds(definition, data{"late": "late"})
	f.NotShown(f.op, definition, "db-a", "db-token")

	// A definition does not find its own Secret.
	f.offer("self", "*", data{"a": "b"}, func(secret *corev1.Secret) { secret.Name = "self-source" })
	gathering := f.define(f.home, "name: self-all, readableBy: ['*'], dataFrom: [{path: %s/self-, find: {}}]", f.home)
	f.WaitReady(gathering)
	f.Reconcile(gathering)
	f.WaitReady(gathering)
	f.holds(&corev1.Secret{ObjectMeta: harness.Meta(f.home, "self-all")}, data{"source": `{"a":"b"}`})
}

func offersAgain(f fixture) {
	source := f.offer("db", f.shop, data{"a": "1"})
	first := f.define(f.shop, "readableBy: [billing, %s], "+whole, f.nearby, pathOf(source))
	second := f.define(f.nearby, "dataFrom: [{path: %s, optional: true}]", pathOf(first))
	f.holds(second, data{"a": "1"})
	f.Update(source, func() { source.Data["a"] = []byte("2") })
	f.holds(second, data{"a": "2"})
	f.Update(first, func() { first.Spec.ReadableBy = nil })
	f.holds(second, data{})

	// An annotation that is set by hand stays, unless the definition has the field.
	copied := &corev1.Secret{ObjectMeta: harness.Meta(f.shop, first.Name)}
	f.Update(copied, func() { copied.Annotations[readableBy] = "*" })
	f.Reconcile(first)
	f.holds(second, data{"a": "2"})
	f.Update(first, func() { first.Spec.ReadableBy = []string{} })
	f.holds(second, data{})
}

func stopsARing(f fixture) {
	const growing = `readableBy: ["*"], keysMap: {in: {path: %s, key: out}}, template: {includeInputs: false, data: {out: "{{ .in }}+"}}`
	source := f.offer("seed", "*", data{"out": ""})
	first := f.define(f.shop, growing, pathOf(source))
	second := f.define(f.nearby, growing, pathOf(first))
	f.holds(second, data{"out": "++"})
	read := func(definition *secretsv1alpha1.SecretDefinition, path string) {
		f.Update(definition, func() {
			definition.Spec.KeysMap["in"] = secretsv1alpha1.KeySource{Source: secretsv1alpha1.Source{Path: path}, Key: "out"}
		})
	}
	read(first, pathOf(second))
	f.fails(first, corev1alpha1.ReasonInvalidSpec, "in a ring")
	f.holds(first, data{"out": "+"})

	// The second keeps its content, so no change of a Secret wakes the first.
	read(second, pathOf(f.offer("seed", "*", data{"out": "+"})))
	f.holds(first, data{"out": "+++"})
}

func fansOut(f fixture) {
	source := f.offer("pull", f.shop, data{"a": "1"})
	fanout := &secretsv1alpha1.SecretFanout{ObjectMeta: harness.Meta(f.op.Namespace, harness.Name("pull"))}
	fanout.Spec.Namespaces = corev1alpha1.Patterns{f.shop}
	fanout.Spec.Secret.DataFrom = []secretsv1alpha1.DataSource{{Source: secretsv1alpha1.Source{Path: pathOf(source)}}}
	f.Create(fanout)
	f.fails(fanout, corev1alpha1.ReasonNotFound, "offered to namespace "+f.op.Namespace)

	copied := &corev1.Secret{ObjectMeta: harness.Meta(f.shop, fanout.Name)}
	f.Update(source, func() { source.Annotations[readableBy] = f.op.Namespace })
	f.holds(copied, data{"a": "1"})
	f.Update(source, func() { source.Data["a"] = []byte(binary) })
	f.holds(copied, data{"a": binary})
	if f.Must(f.Get(copied)); copied.Annotations[readableBy] != "" {
		f.t.Errorf("the copy took over the offer: %v", copied.Annotations)
	}
	f.Delete(fanout)
	f.WaitGone(fanout)
}

func keepsToTheGrant(f fixture) {
	inside, outside := f.offer("open-in", "*", data{"a": "1"}), f.offer("open-out", "*", data{"a": "2"})
	f.Create(&corev1alpha1.Backend{ObjectMeta: harness.Meta(f.op.Namespace, "narrow"), Spec: corev1alpha1.BackendSpec{
		Kubernetes: &corev1alpha1.Kubernetes{},
		Grants: []corev1alpha1.Grant{{Namespaces: corev1alpha1.Patterns{f.shop}, Secrets: &corev1alpha1.SecretsGrant{
			Paths: corev1alpha1.Patterns{f.home + "/open-in-*"}, FindPaths: corev1alpha1.Patterns{f.home + "/*"},
		}}},
	}})
	const narrow = "backendRef: {name: narrow}, "
	f.fails(f.define(f.shop, narrow+whole, pathOf(outside)), corev1alpha1.ReasonDenied, "is outside")
	f.holds(f.define(f.shop, narrow+"dataFrom: [{path: %s, find: {}, key: a}]", f.home), data{inside.Name: "1"})

	local := &corev1alpha1.Backend{ObjectMeta: harness.Meta(f.shop, "mine"), Spec: corev1alpha1.BackendSpec{Kubernetes: &corev1alpha1.Kubernetes{}}}
	f.Create(local)
	f.fails(f.define(f.shop, "backendRef: {name: mine, scope: Local}, "+whole, pathOf(inside)), corev1alpha1.ReasonDenied, "operator's identity")
}

func refuses(f fixture) {
	source := f.offer("db", "*", data{"a": "1"}, func(secret *corev1.Secret) { secret.Annotations[secretsv1alpha1.ExportableAnnotation] = "true" })
	for spec, want := range map[string]string{
		`dataFrom: [{path: %s, version: "1"}]`:                    "keeps no versions",
		"keysMap: {a: {path: %s, generate: {type: Password}}}":    "is only read",
		"keysMap: {a: {path: %s/a}}":                              "is not <namespace>/<name>",
		`dataFrom: [{path: %s, find: {tags: {env: "a,tier=b"}}}]`: "cannot be a label",
		"name: " + source.Name + ", " + whole:                     "is the Secret that this object writes",
	} {
		f.fails(f.define(f.home, spec, pathOf(source)), corev1alpha1.ReasonInvalidSpec, want)
	}
	push := &secretsv1alpha1.SecretPush{ObjectMeta: harness.Meta(f.home, "push"), Spec: secretsv1alpha1.SecretPushSpec{Path: f.shop + "/db"}}
	push.Spec.SecretRef.Name = source.Name
	f.Create(push)
	f.fails(push, corev1alpha1.ReasonInvalidSpec, "is only read")
	f.Delete(push)
	f.WaitGone(push)
}

func TestOnlyOfferedContentIsFetched(t *testing.T) {
	f := tenants(t)
	proxy := f.KubernetesProxy()
	f = f.start(harness.Through(proxy))
	source := f.offer("db", f.nearby, data{"a": "1"})
	fetches := func(r harness.Request) bool {
		return strings.HasSuffix(r.Path, "/secrets/"+source.Name) && !strings.Contains(r.Header.Get("Accept"), "PartialObjectMetadata")
	}
	definition := f.define(f.shop, "dataFrom: [{path: %s, optional: true}, {path: %s, find: {}, optional: true}]", pathOf(source), f.home)
	f.WaitReady(definition)
	f.Reconcile(definition)
	if got := proxy.Requests(fetches); len(got) > 0 {
		t.Errorf("the operator sent %v", got)
	}
	f.holds(f.define(f.nearby, whole, pathOf(source)), data{"a": "1"})
	if proxy.Count(fetches) == 0 {
		t.Error("the offered Secret was read by no request that this test knows")
	}
	// The other namespace's read is in memory now.
	again := f.define(f.shop, whole, pathOf(source))
	f.WaitReason(again, corev1alpha1.ReasonNotFound)
}

func TestANamespaceThatCannotBeReadRemovesNothing(t *testing.T) {
	f := tenants(t)
	operator := f.Namespace()
	token, everything := f.Token(operator, "reader"), rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}
	f.allow(operator, operator, everything)
	f.allow(operator, f.shop, everything)
	binding := f.allow(operator, f.home, everything)
	f = f.start(harness.InNamespace(operator), harness.As(token))

	const careless = "whenMissing: Delete, dataFrom: [{path: %s, optional: true}]"
	f.fails(f.define(f.shop, careless, f.nearby+"/db"), corev1alpha1.ReasonKubernetesUnavailable, "cannot read namespace "+f.nearby)
	f.fails(f.define(f.shop, careless, "unwatched/db"), corev1alpha1.ReasonDenied, "does not watch namespace unwatched")

	definition := f.define(f.shop, careless, pathOf(f.offer("db", "*", data{"a": "1"})))
	f.holds(definition, data{"a": "1"})
	f.Delete(binding)
	f.Eventually(func() error {
		if _, err := f.Kubectl("auth", "can-i", "get", "secrets", "-n", f.home, "--as", "system:serviceaccount:"+operator+":reader"); err == nil {
			return fmt.Errorf("the operator can still read namespace %s", f.home)
		}
		return nil
	})
	f.op.Restart()
	f.fails(definition, corev1alpha1.ReasonKubernetesUnavailable, "cannot read namespace "+f.home)
	f.holds(definition, data{"a": "1"})
}
