package credential

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRevocation(t *testing.T) {
	// The Secret was written with the value "written" under the request noted, and now holds value.
	for name, tc := range map[string]struct {
		requests     Revocation
		noted, value string
		dropSeal     bool

		isNew, revoked, suspect bool
	}{
		"never asked for":                      {value: "written"},
		"a new request":                        {requests: Revocation{Requested: "1"}, value: "written", isNew: true, revoked: true},
		"a kill before status":                 {requests: Revocation{Requested: "1"}, noted: "1", value: "written"},
		"met for a credential from elsewhere":  {requests: Revocation{Requested: "1", InRecord: "1"}, value: "written"},
		"done":                                 {requests: Revocation{Requested: "1", Reported: "1"}, noted: "1", value: "written"},
		"an older Secret is put back":          {requests: Revocation{Requested: "1", Reported: "1"}, value: "written", revoked: true, suspect: true},
		"and the annotation is removed":        {requests: Revocation{Reported: "1"}, value: "written", suspect: true},
		"an older value is merged in":          {noted: "1", value: "leaked", revoked: true, suspect: true},
		"into a Secret that has no seal":       {noted: "1", value: "leaked", dropSeal: true, suspect: true},
		"a value that someone typed in counts": {noted: "1", value: "typed"},
	} {
		s := keySecret()
		s.Revocation = tc.noted
		write, err := s.Diff(nil, Credential{"a", "written"}, Rotation{})
		if err != nil {
			t.Fatal(err)
		}
		found, r := write.Result(), tc.requests
		if r.OnSecret = NotedOn(found); tc.dropSeal {
			delete(found.Annotations, sealAnnotation)
		}
		revoked, suspect := r.Judge(found, tc.value, s.Random(tc.value))
		if diff := cmp.Diff([]bool{tc.isNew, tc.revoked, tc.suspect}, []bool{r.New(), revoked, suspect}); diff != "" {
			t.Errorf("%s: new, revoked, suspect (-want +got):\n%s", name, diff)
		}
	}
}

func TestAValueThatCouldBeGuessedGetsNoSeal(t *testing.T) {
	s := keySecret()
	s.Revocation = "1"
	write, err := s.Diff(nil, Credential{"a", "typed"}, Rotation{})
	if err != nil {
		t.Fatal(err)
	}
	if seal, sealed := write.Result().Annotations[sealAnnotation]; sealed || NotedOn(write.Result()) != "1" {
		t.Errorf("seal = %q, note = %q; want only the note", seal, NotedOn(write.Result()))
	}
}
