package user

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheRecordKeepsTheLatestPasswords(t *testing.T) {
	stored := secretOf(recordHashKey, "spoiled")
	for i := range maxRetired + 1 {
		r := readRecord(stored)
		r.add(clearPassword(fmt.Sprint(i)))
		r.add(clearPassword(fmt.Sprint(i)))
		r.add(password{})
		stored = &corev1.Secret{Data: r.data()}
	}
	r := readRecord(stored)
	for i := range maxRetired + 2 {
		if got, want := r.holds(clearPassword(fmt.Sprint(i))), i > 0 && i <= maxRetired; got != want {
			t.Errorf("holds password %d = %v, want %v", i, got, want)
		}
	}
	if last := readRecord(secretOf(recordHashKey, string(stored.Data[recordHashKey]))); !last.holds(clearPassword(fmt.Sprint(maxRetired))) {
		t.Errorf("%s does not hold the last password", recordHashKey)
	}
}
