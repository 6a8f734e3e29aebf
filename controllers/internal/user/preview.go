package user

import (
	"fmt"

	"github.com/credkeel/credkeel/controllers/internal/loop"
)

// Claims implements loop.Claimant.
func (t *task) Claims() []loop.Claim {
	claims := []loop.Claim{{Thing: fmt.Sprintf("broker user %q", baseName(t.intent.name))}}
	if t.secrets.generates {
		claims = append(claims, t.pass.SecretClaim(generatedName(t.pass.Object)))
	}
	return claims
}

// Claims implements loop.Claimant.
func (l *lockout) Claims() []loop.Claim {
	if l.task == nil {
		return nil
	}
	return l.task.Claims()
}
