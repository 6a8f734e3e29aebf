package template

import (
	"errors"
	"testing"
)

func TestOnlySlowWorkIsNotDoneTwice(t *testing.T) {
	const slow = `{{ $_ := pkcs12keyPass .password .bundle }}`
	in := map[string][]byte{"password": []byte("p"), "other": []byte("1")}
	in["bundle"] = []byte(seeded(t, `{{ pemToPkcs12Pass .chain .key "p" | b64dec }}`, "seed", keyInput(t)))
	run := func(source string, confidential ...string) ([]byte, error) {
		rendered, err := must(Parse(map[string]string{"out": source}, confidential...)).Render(in)
		return rendered["out"], err
	}
	// Each run makes a text and an error of its own, so the very same one shows that there was no second run.
	reused := func(source string) bool {
		first, second := must(run(source)), must(run(source))
		return &first[0] == &second[0]
	}
	if !reused(slow+"{{ .other }}") || reused("{{ .other }}") {
		t.Error("want a slow result kept, and no other")
	}
	_, first := run(slow + "{{ .absent }}")
	if _, second := run(slow + "{{ .absent }}"); first == nil || !errors.Is(second, first) {
		t.Errorf("a failure after slow work was not kept: %v, then %v", first, second)
	}
	if _, err := run(slow+"{{ .absent }}", "out"); errors.Is(err, first) {
		t.Errorf("the error quotes a confidential template: %v", err)
	}

	in["other"] = []byte("2")
	if got := string(must(run(slow + "{{ .other }}"))); got != "2" {
		t.Errorf("got %q after the input changed", got)
	}
	hash := must(Parse(map[string]string{"out": `{{ pemTruststoreToPKCS12 .chain }}`}))
	under := func(seed string) string { return string(must(hash.WithSeed([]byte(seed)).Render(keyInput(t)))["out"]) }
	if under("one") == under("two") {
		t.Error("one seed's result was given to another")
	}
}

func TestTheOldestResultsMakeRoom(t *testing.T) {
	r, third := newResults(), result{rendered: map[string][]byte{"out": make([]byte, maxRecentBytes/3)}}
	for _, name := range []byte{1, 2, 2, 2, 3} {
		r.put(fingerprint{name}, third)
	}
	for name, want := range map[byte]bool{1: false, 2: true, 3: true} {
		if _, got := r.get(fingerprint{name}); got != want {
			t.Errorf("result %d is kept: %v", name, got)
		}
	}
}
