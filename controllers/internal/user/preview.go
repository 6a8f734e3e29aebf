package user

import (
	"context"
	"fmt"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/broker"
)

// missingVHosts returns, quoted, the declared vhosts that the broker lacks.
func missingVHosts(ctx context.Context, provider broker.Provider, declared broker.Access) (missing []string, err error) {
	finder, ok := provider.(broker.VHostFinder)
	if !ok {
		return nil, nil
	}
	for _, vhost := range vhostsOf(declared) {
		exists, err := finder.HasVHost(ctx, vhost)
		if err != nil {
			return nil, fmt.Errorf("looking for vhost %q: %w", vhost, err)
		}
		if !exists {
			missing = append(missing, fmt.Sprintf("%q", vhost))
		}
	}
	return missing, nil
}

// checkVHosts foretells the refusal of entries. That would hold up no other change, a removal least of all.
func (t *task) checkVHosts() error {
	if len(t.missingVHosts) == 0 {
		return nil
	}
	return failure.New(corev1alpha1.ReasonNotFound,
		"vhost %s does not exist; create it on the broker or correct the name, since the other changes would be made all the same", text.Sample(t.missingVHosts, ", "))
}
