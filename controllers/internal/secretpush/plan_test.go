package secretpush

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/store"
)

type pushSpec = secretsv1alpha1.SecretPushSpec

const (
	ownMark      = "owned:green/shop/db"
	retainedMark = "retained:green/shop/db"
	equal        = `{"password": "p<1", "user": "app"}`
)

// recorder is a store that notes each write as text, and answers with err.
type recorder struct {
	store.Writer
	calls []string
	err   error
}

func (r *recorder) note(format string, args ...any) error {
	r.calls = append(r.calls, fmt.Sprintf(format, args...))
	return r.err
}

func (r *recorder) Put(_ context.Context, _ store.Stored, content store.State, mark string) error {
	return r.note("put %s %s", content.Value, mark)
}

func (r *recorder) Recover(_ context.Context, _ store.Stored, content store.State, mark string) error {
	return r.note("recover %s %s", content.Value, mark)
}

func (r *recorder) Mark(_ context.Context, _ store.Stored, mark string) error {
	return r.note("mark %s", mark)
}

func (r *recorder) Delete(context.Context, store.Stored) error { return r.note("delete") }

func targetOf(spec pushSpec) target {
	spec.SecretRef.Name = "source"
	push := &secretsv1alpha1.SecretPush{Spec: spec, Status: secretsv1alpha1.SecretPushStatus{Path: "db"}}
	return target{pass: &pass{Object: push}, path: "db", claimant: claimant{own: mark{cluster: "green", namespace: "shop", name: "db"}, predecessor: "blue"}}
}

func storedAs(presence store.Presence, mark, value string) store.Stored {
	return store.Stored{Presence: presence, Mark: mark, State: store.State{Value: []byte(value)}, Abilities: store.Abilities{Marks: true, Recoverable: true, MaxSize: 64}}
}

func present(mark, value string) store.Stored { return storedAs(store.Present, mark, value) }

func with(stored store.Stored, change func(*store.Abilities)) store.Stored {
	change(&stored.Abilities)
	return stored
}

// outcome applies a plan, and returns its warnings, changes, writes and failure, one a line.
func outcome(t *testing.T, seen loop.Observation, writer *recorder) string {
	plan, err := seen.Plan(time.Time{})
	if err == nil {
		_, err = plan.Apply(t.Context())
	}
	var lines []string
	for _, warning := range plan.Warnings {
		lines = append(lines, warning.Reason)
	}
	lines = append(append(lines, plan.Changes()...), writer.calls...)
	if err != nil {
		lines = append(lines, failure.Reason(err)+": "+strings.Split(err.Error(), ";")[0])
	}
	return strings.Join(lines, "\n")
}

func TestPlan(t *testing.T) {
	const (
		put    = "\nput " + `{"password":"p<1","user":"app"} ` + ownMark
		remark = "\nmark " + ownMark
		taken  = `Conflict: secret "db" `
	)
	adopt, ifAbsent := pushSpec{Adopt: true}, pushSpec{UpdatePolicy: secretsv1alpha1.UpdateIfAbsent}
	absent, claimed := storedAs(store.Absent, "", ""), present(ownMark, equal)
	claimed.Claimed = true
	for name, c := range map[string]struct {
		spec      pushSpec
		data      map[string]string
		stored    store.Stored
		writeOnly bool
		want      string
	}{
		"absent":                  {stored: absent, want: `create secret "db"` + put},
		"killed after the mark":   {stored: storedAs(store.Absent, ownMark, ""), want: `create secret "db"` + put},
		"another was there first": {stored: storedAs(store.Absent, "owned:green/shop/other", ""), want: taken + `belongs to SecretPush "other"`},
		"killed before the mark":  {stored: claimed, want: "mark " + ownMark},
		"idle":                    {stored: present(ownMark, equal)},
		"drift":                   {stored: present(ownMark, `{"user": "root", "x": "1", "y": 2}`), want: `update secret "db": add field password; change field user; remove fields x, y` + put},
		"null is not empty":       {data: map[string]string{"a": "", "b": "1"}, stored: present(ownMark, `{"a": null, "b": 1}`), want: `update secret "db": change fields a, b` + "\nput " + `{"a":"","b":"1"} ` + ownMark},
		"not JSON":                {stored: present(ownMark, "hunter2"), want: `update secret "db": replace the value with fields` + put},
		"drift, not to be read":   {stored: present(ownMark, `{"x": "1"}`), writeOnly: true, want: `update secret "db"` + put},

		"unmarked":                   {stored: present("", equal), want: taken + "exists and was not made by a SecretPush"},
		"adopted as it is":           {spec: adopt, stored: present("", equal), want: `adopt secret "db"` + remark},
		"adopted and changed":        {spec: adopt, stored: present("", `{"user": "app"}`), want: `adopt secret "db": add field password` + put},
		"a right guess is not told":  {spec: adopt, stored: present("", equal), writeOnly: true, want: `adopt secret "db": replace whatever it holds` + remark},
		"nor is a wrong one":         {spec: adopt, stored: present("", `{}`), writeOnly: true, want: `adopt secret "db": replace whatever it holds` + put},
		"a live push's, with adopt":  {spec: adopt, stored: present("owned:green/billing/db", equal), want: taken + "belongs to a SecretPush of another namespace"},
		"another cluster's":          {spec: adopt, stored: present("owned:red/shop/db", equal), want: taken + `belongs to SecretPush "db" of cluster "red"`},
		"the predecessor's":          {stored: present("owned:blue/shop/db", equal), want: `take over secret "db"` + remark},
		"retained by this push":      {stored: present(retainedMark, equal), want: `take over secret "db"` + remark},
		"retained by another":        {stored: present("retained:green/shop/old", equal), want: taken + `was retained by SecretPush "old"`},
		"retained, and then adopted": {spec: adopt, stored: present("retained:red/shop/old", equal), want: `adopt secret "db"` + remark},

		"deleted, and its own":   {stored: storedAs(store.Deleted, ownMark, ""), want: `recover secret "db"` + strings.Replace(put, "put", "recover", 1)},
		"deleted, and nobody's":  {spec: adopt, stored: storedAs(store.Deleted, "", ""), want: taken + "was deleted, and is not this push's to recover"},
		"deleted, and another's": {spec: adopt, stored: storedAs(store.Deleted, "retained:green/shop/old", ""), want: taken + "was deleted, and is not this push's to recover"},

		"IfAbsent, absent":   {spec: ifAbsent, stored: absent, want: `create secret "db"` + put},
		"IfAbsent, changed":  {spec: ifAbsent, stored: present(ownMark, `{}`)},
		"IfAbsent, unmarked": {spec: ifAbsent, stored: present("", `{}`), want: taken + "exists and was not made by a SecretPush"},
		"IfAbsent, adopted":  {spec: pushSpec{Adopt: true, UpdatePolicy: secretsv1alpha1.UpdateIfAbsent}, stored: present("", `{}`), want: `adopt secret "db"` + remark},

		"fields":              {spec: pushSpec{Fields: map[string]string{"u": "user", "v": "user"}}, stored: absent, want: `create secret "db"` + "\nput " + `{"u":"app","v":"app"} ` + ownMark},
		"a key is missing":    {spec: pushSpec{Fields: map[string]string{"u": "user", "h": "host"}}, want: `NotFound: Secret "source" has no key "host", so the store is left as it is`},
		"no keys":             {data: map[string]string{}, want: `NotFound: Secret "source" holds nothing to push, so the store is left as it is`},
		"only empty values":   {data: map[string]string{"tls.crt": "", "tls.key": ""}, want: `NotFound: Secret "source" holds nothing to push, so the store is left as it is`},
		"a value":             {spec: pushSpec{Value: "user"}, stored: present(ownMark, "app\n"), want: `update secret "db": change the value` + "\nput app " + ownMark},
		"a value, idle":       {spec: pushSpec{Value: "user"}, stored: present(ownMark, "app")},
		"a value, for fields": {spec: pushSpec{Value: "user"}, stored: with(absent, func(a *store.Abilities) { a.Fields = true }), want: "InvalidSpec: this store keeps fields and no whole value"},
		"a binary field":      {data: map[string]string{"a": "1", "jks": "\xff"}, want: `InvalidSpec: key "jks" of Secret "source" is binary, and a field holds only UTF-8 text`},
		"a binary value":      {spec: pushSpec{Value: "jks"}, data: map[string]string{"jks": "\xff"}, stored: absent, want: `InvalidSpec: key "jks" of Secret "source" is binary, and this store holds only UTF-8 text`},
		"where binary fits":   {spec: pushSpec{Value: "jks"}, data: map[string]string{"jks": "\xff"}, stored: with(absent, func(a *store.Abilities) { a.Binary = true }), want: `create secret "db"` + "\nput \xff " + ownMark},
		"just small enough":   {stored: with(absent, func(a *store.Abilities) { a.MaxSize = 31 }), want: `create secret "db"` + put},
		"too large":           {stored: with(absent, func(a *store.Abilities) { a.MaxSize = 30 }), want: `InvalidSpec: Secret "source" takes 31 bytes in this store, past its limit of 30`},
		"no marks":            {stored: with(absent, func(a *store.Abilities) { a.Marks = false }), want: `InvalidSpec: secret "db" can carry no mark of ownership, as on a KV v1 mount`},
		"no way back":         {spec: pushSpec{SyncSpec: corev1alpha1.SyncSpec{DeletionPolicy: corev1alpha1.DeletionPolicyDelete}}, stored: with(present(ownMark, equal), func(a *store.Abilities) { a.Recoverable = false }), want: "FinalDeletion"},
	} {
		t.Run(name, func(t *testing.T) {
			writer := &recorder{}
			o := observation{target: targetOf(c.spec), writer: writer, stored: c.stored, mayRead: !c.writeOnly}
			o.holder = o.claimant.judge(c.stored.Mark)
			var got string
			var err error
			if o.source, err = take(&o.pass.Object.Spec, exportable(c.data)); err != nil {
				got = failure.Reason(err) + ": " + strings.Split(err.Error(), ";")[0]
			} else {
				got = outcome(t, o, writer)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// exportable takes nil for the data that equal spells.
func exportable(data map[string]string) *corev1.Secret {
	if data == nil {
		_ = json.Unmarshal([]byte(equal), &data) // Every case would fail.
	}
	secret := &corev1.Secret{Data: map[string][]byte{}}
	secret.Annotations = map[string]string{secretsv1alpha1.ExportableAnnotation: "true"}
	for key, value := range data {
		secret.Data[key] = []byte(value)
	}
	return secret
}

func TestAnEditThatGotPastTheSchemaIsToldOf(t *testing.T) {
	writer := &recorder{}
	o := observation{target: targetOf(pushSpec{}), source: source{value: []byte("1")}, stored: present(ownMark, "1"), holder: thisPush, writer: writer}
	o.pass.Object.Status.Path = "earlier"
	if got := outcome(t, o, writer); got != "LeftBehind" {
		t.Errorf("got %q, want only the warning", got)
	}
}

func TestALostCheckAndSetIsTriedAgain(t *testing.T) {
	o := observation{target: targetOf(pushSpec{}), source: source{value: []byte("1")}, stored: storedAs(store.Absent, "", ""), writer: &recorder{err: providers.Errorf(providers.ErrConflict, "changed")}}
	plan, err := o.Plan(time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := plan.Apply(t.Context()); !failure.Raced(err) || failure.Stalls(failure.Reason(err)) {
		t.Errorf("the failure is %s: %v", failure.Reason(err), err)
	}
}

func TestTeardown(t *testing.T) {
	const remove = corev1alpha1.DeletionPolicyDelete
	for name, c := range map[string]struct {
		policy corev1alpha1.DeletionPolicy
		stored store.Stored
		want   string
	}{
		"retained by default": {"", present(ownMark, equal), `retain secret "db"` + "\nmark " + retainedMark},
		"deleted":             {remove, present(ownMark, equal), `delete secret "db"` + "\ndelete"},
		"deleted for good":    {remove, with(present(ownMark, equal), func(a *store.Abilities) { a.Recoverable = false }), `delete secret "db" for good` + "\ndelete"},
		"deleted already":     {"", storedAs(store.Deleted, ownMark, ""), ""},
		"only marked":         {remove, storedAs(store.Absent, ownMark, ""), `give up secret "db", which was never written` + "\nmark "},
		"nobody's":            {remove, present("", equal), ""},
		"another's":           {remove, present("owned:green/shop/other", equal), ""},
		"the predecessor's":   {remove, present("owned:blue/shop/db", equal), ""},
		"never taken back":    {remove, present(retainedMark, equal), ""},
	} {
		writer := &recorder{}
		seen := teardown{target: targetOf(pushSpec{SyncSpec: corev1alpha1.SyncSpec{DeletionPolicy: c.policy}}), writer: writer, stored: c.stored}
		if got := outcome(t, seen, writer); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
