package grant

import (
	"fmt"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

// Lifetime is how long an object wants its access for.
type Lifetime struct {
	// CanExpire is set for a kind that has spec.expiresAt. ExpiresAt is zero if that is unset.
	CanExpire      bool
	ExpiresAt, Now time.Time
}

// Over reports whether the date has passed.
func (l *Lifetime) Over() bool { return !l.ExpiresAt.IsZero() && !l.Now.Before(l.ExpiresAt) }

// Lasting returns the set as it holds for access of a given lifetime. With nil, as at first, maxLifetime is not heeded.
func (s Set) Lasting(lifetime *Lifetime) Set {
	s.lifetime = lifetime
	return s
}

func (l *Lifetime) excess(grant *corev1alpha1.Grant) Excess {
	if l == nil || grant.MaxLifetime == nil {
		return nil
	}
	switch longest := grant.MaxLifetime.Duration; {
	case !l.CanExpire:
		return Excess{{asked: fmt.Sprintf("a kind that cannot expire (maxLifetime is %s)", longest)}}
	case l.ExpiresAt.IsZero():
		return Excess{{asked: fmt.Sprintf("access without spec.expiresAt (maxLifetime is %s)", longest)}}
	case l.ExpiresAt.Sub(l.Now) > longest:
		return Excess{{asked: fmt.Sprintf("access until %s (maxLifetime is %s)", l.ExpiresAt.UTC().Format(time.RFC3339), longest)}}
	default:
		return nil
	}
}
