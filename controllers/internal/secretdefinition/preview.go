package secretdefinition

import "github.com/credkeel/credkeel/controllers/internal/loop"

// Claims implements loop.Claimant.
func (t *task) Claims() []loop.Claim {
	return []loop.Claim{t.pass.SecretClaim(t.request.secret.Name)}
}
