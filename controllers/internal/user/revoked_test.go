package user

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheRecordKeepsTheLatestPasswords(t *testing.T) {
	stored := secretOf(revokedHashKey, "spoiled")
	for i := range maxRevoked + 1 {
		r := readRevoked(stored)
		r.add(passwordFromText(fmt.Sprint(i)))
		r.add(passwordFromText(fmt.Sprint(i)))
		r.add(password{})
		stored = &corev1.Secret{Data: r.data()}
	}
	r := readRevoked(stored)
	for i := range maxRevoked + 2 {
		if got, want := r.holds(passwordFromText(fmt.Sprint(i))), i > 0 && i <= maxRevoked; got != want {
			t.Errorf("holds password %d = %v, want %v", i, got, want)
		}
	}
	if last := readRevoked(secretOf(revokedHashKey, string(stored.Data[revokedHashKey]))); !last.holds(passwordFromText(fmt.Sprint(maxRevoked))) {
		t.Errorf("%s does not hold the last password", revokedHashKey)
	}
}
