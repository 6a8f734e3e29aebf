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
				to = append(to, "labelled "+metav1.FormatLabelSelector(grant.NamespaceSelector))
			}
			j.find(UnusedGrant, thing{system: System{Backends: []string{backend.Backend}}, typ: Grant, name: fmt.Sprintf("grants[%d]", i)},
				"no object needs this grant to the namespaces %s", strings.Join(to, ", "))
		}
	}
}
