package generate

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/secret"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// CauseRotated is the reason of the event for values that rotate-at has drawn again.
const CauseRotated = "Rotated"

// The keeper's annotations each list digests, the oldest first.
const (
	// answeredAnnotation has one for each value of rotate-at that has been seen, or for the lack of
	// one. So it is missing only from a Secret that somebody else has made.
	answeredAnnotation = "credkeel.io/answered-rotate-at"
	// seenAnnotation has one for each path and field of the store that is known to have had a value.
	seenAnnotation = "credkeel.io/seen-in-store"

	maxAnswered = 32
	maxSeen     = 256
)

// kept is the keeper's content, as it is to be.
type kept struct {
	// values includes those that the spec has dropped, so that putting one back draws nothing.
	values         map[string][]byte
	answered, seen []string

	drawn   []string
	rotated bool
}

func keptIn(keeper *corev1.Secret) *kept {
	k := &kept{values: map[string][]byte{}}
	if keeper != nil {
		maps.Copy(k.values, keeper.Data)
		k.answered, k.seen = strings.Fields(keeper.Annotations[answeredAnnotation]), strings.Fields(keeper.Annotations[seenAnnotation])
	}
	return k
}

// fill draws the values that are missing, and all of them if rotate-at is new.
func (k *kept) fill(request Request) (err error) {
	switch asked := digest(request.RotateAt); {
	case len(k.answered) == 0:
		k.answered = []string{asked}
	case request.RotateAt != "" && !slices.Contains(k.answered, asked):
		k.answered, k.rotated = append(k.answered, asked), len(k.values) > 0
		clear(k.values)
	}
	for _, g := range request.Kept {
		if len(k.values[g.Name]) > 0 {
			continue
		}
		k.values[g.Name], err = draw(g)
		if err == nil && g.Type == secretsv1alpha1.GeneratorSSHKey {
			k.values[g.Name+content.PublicKeySuffix], err = g.PublicHalf(k.values[g.Name])
		}
		if err != nil {
			return err
		}
		k.drawn = append(k.drawn, g.Name)
	}
	return nil
}

// valuesOf leaves out the values that the spec has dropped.
func (k *kept) valuesOf(generators []content.Generator) map[string][]byte {
	values := map[string][]byte{}
	for _, g := range generators {
		values[g.Name] = k.values[g.Name]
		if public := g.Name + content.PublicKeySuffix; g.Type == secretsv1alpha1.GeneratorSSHKey && len(k.values[public]) > 0 {
			values[public] = k.values[public]
		}
	}
	return values
}

func (k *kept) hasSeen(g content.Generator) bool { return slices.Contains(k.seen, place(g)) }

// see moves a place to the end of the list, so that those in use are the last to be forgotten.
func (k *kept) see(g content.Generator) {
	seen := place(g)
	k.seen = append(slices.DeleteFunc(k.seen, func(other string) bool { return other == seen }), seen)
}

// place leaves out the Backend: that another store lacks the value is no reason to draw it again.
func place(g content.Generator) string { return digest(g.Path + "#" + cmp.Or(g.Field, defaultField)) }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

func (k *kept) want(name string, have *corev1.Secret) secret.Want {
	last := func(digests []string, n int) string { return strings.Join(digests[max(0, len(digests)-n):], " ") }
	want := secret.Want{Name: name, Data: k.values, Notes: map[string]string{
		answeredAnnotation: last(k.answered, maxAnswered), seenAnnotation: last(k.seen, maxSeen),
	}}
	// To change either, the Secret would be deleted, and a kill just then would lose the values.
	if have != nil {
		want.Type, want.Immutable = have.Type, ptr.Deref(have.Immutable, false)
	}
	return want
}

func (k *kept) describe(write *secret.Write) string {
	if len(k.drawn) == 0 {
		return write.String()
	}
	return fmt.Sprintf("generate %s and %s", text.Sample(k.drawn, ", "), write)
}

func (k *kept) cause() string {
	if k.rotated {
		return CauseRotated
	}
	return loop.CauseApplied
}
