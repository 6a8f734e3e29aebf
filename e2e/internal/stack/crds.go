package stack

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// InstallCRDs applies manifests, and waits until the API server lists their kinds to clients.
func (h *Host) InstallCRDs(ctx context.Context, k Kubernetes, manifests ...string) error {
	applied, err := h.Kubectl(ctx, k, "", "apply", "--server-side", "--output=name", "--filename="+strings.Join(manifests, ","))
	if err != nil {
		return err
	}
	// kubectl wait would return before discovery knows a kind, and can fail on a CRD that has no condition yet.
	for _, match := range regexp.MustCompile(`(?m)^customresourcedefinition\S*/(\S+)$`).FindAllStringSubmatch(applied, -1) {
		var unknown error
		if wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, func(context.Context) (bool, error) {
			var api client.Client // A new one each time, since a client remembers what it has discovered.
			if api, unknown = k.Client(); unknown == nil {
				_, unknown = api.RESTMapper().KindFor(schema.ParseGroupResource(match[1]).WithVersion(""))
			}
			return unknown == nil, nil
		}) != nil {
			return fmt.Errorf("waiting for CRD %s: %w", match[1], unknown)
		}
	}
	return nil
}
