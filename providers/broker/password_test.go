package broker

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/credkeel/credkeel/providers"
)

func TestHashesAreReadAsTheBrokerWritesThem(t *testing.T) {
	// Made outside this package: base64("salt", H("salt", "guest")).
	for algorithm, encoded := range map[string]string{
		algorithmSHA256: "c2FsdDRwMuw4kgNZhm0cEYx1m4NAR6BCdplxDdFbnDjbRIKq",
		algorithmSHA512: "c2FsdI9u/W8MXXTIi8mC1uYlCFeM4Ykx8LZIYi/KZkB/Dr3I6ZdrANB/ic62bLVzIoEmGHvGehfcfUHcjtI8DG2qsh8=",
	} {
		wrapped := encoded[:20] + "\n" + encoded[20:]
		got, err := ParsePasswordHash(wrapped)
		if err != nil || got != (Password{Algorithm: algorithm, Hash: encoded}) || !got.Accepts("guest") || got.Accepts("Guest") {
			t.Errorf("%s: got %q, %q, %v", algorithm, got.Algorithm, got.Hash, err)
		}
	}
	for _, encoded := range []string{"guest", "c2FsdA==", "\n"} {
		if _, err := ParsePasswordHash(encoded); !errors.Is(err, providers.ErrInvalid) {
			t.Errorf("ParsePasswordHash(%q) gave %v", encoded, err)
		}
	}
}

func TestHashPassword(t *testing.T) {
	first, second := HashPassword("guest"), HashPassword("guest")
	if first == second || !first.Accepts("guest") {
		t.Error("hashes must be salted, and accept their password")
	}
	if (Password{}).Accepts("") || (Password{Algorithm: algorithmSHA256, Hash: first.Hash}).Accepts("guest") {
		t.Error("no password, or a hash under the wrong algorithm, logs in")
	}
	if text := fmt.Sprintf("%v %+v", Change{Op: PutUser, Password: first}, User{Password: first}); strings.Contains(text, first.Hash) {
		t.Errorf("printing shows the hash: %s", text)
	}
}
