package audit

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (j *judge) grants() {
	for _, backend := range j.Grants {
		for i, grant := range backend.Grants {
			if backend.Used[i] {
				continue
			}
			to := slices.Clone(grant.Namespaces)
			if grant.NamespaceSelector != nil {
				to = append(to, metav1.FormatLabelSelector(grant.NamespaceSelector))
			}
			// Its index changes when another is put before it, so an accepted finding needs more to go by.
			owner := "namespaces/" + strings.Join(to, ",")
			j.find(UnusedGrant, thing{System{Backends: []string{backend.Backend}}, Grant, fmt.Sprintf("grants[%d]", i), owner}, "no object needs this grant")
		}
	}
}
