package secretdefinition

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
)

// syncedAnnotation says what the Secret was last synced for, unless the policy is Periodic. It is written
// together with the content, so it holds across restarts and restores. Under OnChange it is <salt>:<seal>,
// and under Once it is once:<digest of rotate-at>.
const (
	syncedAnnotation = "credkeel.io/synced"
	oncePrefix       = "once:"
)

// unreadAnnotation marks a Secret that Once has adopted with its content, until the store is read for it.
// That content could not come back, so the end of the access leaves it.
const unreadAnnotation = "credkeel.io/unread"

func (t *task) periodic() bool {
	return cmp.Or(t.pass.Object.Spec.RefreshPolicy, secretsv1alpha1.RefreshPeriodic) == secretsv1alpha1.RefreshPeriodic
}

func (o observation) syncedNote() string {
	if o.target == nil {
		return ""
	}
	return o.target.Annotations[o.noteName(syncedAnnotation)]
}

// saltOf draws a salt if the note has none.
func saltOf(note string) string {
	if salt, _, found := strings.Cut(note, ":"); found && !strings.HasPrefix(note, oncePrefix) {
		return salt
	}
	return rand.Text()
}

// noteFor returns the note for a Secret that has this data.
func (o observation) noteFor(data map[string][]byte) string {
	spec, annotations, rotation := o.pass.Object.Spec, o.pass.Object.Annotations, o.toGenerate().RotateAt
	switch spec.RefreshPolicy {
	case secretsv1alpha1.RefreshOnce:
		return fmt.Sprintf("%s%.8x", oncePrefix, sha256.Sum256([]byte(rotation)))
	case secretsv1alpha1.RefreshOnChange:
		// Otherwise a change to mode Observe would itself be drift.
		spec.Mode = ""
		seal := hmac.New(sha256.New, []byte(o.salt))
		encoder := json.NewEncoder(seal)
		_ = encoder.Encode(spec) // Neither the values nor a hash can fail.
		_ = encoder.Encode([]string{rotation, annotations[corev1alpha1.ReconcileAtAnnotation], annotations[secretsv1alpha1.ValueFormatAnnotation]})
		// JSON would tell nil from empty, which the API server does not keep apart.
		for _, key := range slices.Sorted(maps.Keys(data)) {
			_, _ = fmt.Fprintf(seal, "%q %x\n", key, data[key])
		}
		return fmt.Sprintf("%s:%x", o.salt, seal.Sum(nil))
	default:
		return ""
	}
}

// staysUnread reports whether OnChange or Once leaves the Secret's content as it is.
func (o observation) staysUnread() bool {
	if o.target == nil {
		return false
	}
	note := o.syncedNote()
	current := note == o.noteFor(o.target.Data)
	if o.pass.Object.Spec.RefreshPolicy == secretsv1alpha1.RefreshOnChange {
		return current
	}
	// An empty Secret is a placeholder, unless it was written that way. An empty share has been removed.
	missing := len(o.target.Data) == 0 && (note == "" || o.shares)
	return !missing && (current || !o.mayOweRotation(note))
}

// mayOweRotation is for a Secret under Once whose note, if it has one, is not for the present rotate-at.
func (o observation) mayOweRotation(note string) bool {
	request, answered := o.toGenerate().RotateAt, o.pass.Object.Status.Rotation
	switch {
	case request == "", !o.pass.Owner.Owns(o.target):
		return false
	case strings.HasPrefix(note, oncePrefix):
		return true
	default:
		// Another policy wrote it. Status only spares a read here: the generated values have their own record.
		return answered == nil || answered.Request != request
	}
}

// unreadObservation is that of a definition whose store is not to be read.
type unreadObservation struct{ observation }

// Plan keeps the Secret's content, and brings the rest of it up to date.
func (o unreadObservation) Plan(now time.Time) (loop.Plan, error) {
	if err := typed.Check(o.spec.Secret.Type, o.target.Data); err != nil && !o.shares {
		return loop.Plan{}, invalid("%w; refreshPolicy Once keeps the content, so delete the Secret to have it read again", err)
	}
	return o.planData(nil, o.target.Data, now)
}
