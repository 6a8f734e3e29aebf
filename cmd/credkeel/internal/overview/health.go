package overview

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AllReady reports whether no object is failing, pending or suspended.
func AllReady(objects []Object) bool {
	return !slices.ContainsFunc(objects, func(o Object) bool { return o.Ready.Status != metav1.ConditionTrue })
}

// Health lists failures first, and among them Backends, since those explain the rest.
func Health(objects []Object) *Table {
	rank := func(o Object) int {
		rank := 2 * slices.Index([]metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown, metav1.ConditionTrue}, o.Ready.Status)
		if o.Kind != "Backend" {
			rank++
		}
		return rank
	}
	table := &Table{columns: []string{"namespace", "kind", "name", "backend", "ready", "reason", "message"}}
	count := map[metav1.ConditionStatus]int{}
	for _, o := range slices.SortedStableFunc(slices.Values(objects), func(a, b Object) int { return cmp.Compare(rank(a), rank(b)) }) {
		message := o.Ready.Message
		if count[o.Ready.Status]++; o.Ready.Status == metav1.ConditionTrue && !o.Late {
			message = ""
		}
		table.add(o, o.GetNamespace(), o.Kind, o.GetName(), o.Backend, string(o.Ready.Status), o.Ready.Reason, message)
	}
	table.footer = fmt.Sprintf("%d ready, %d failing, %d pending or suspended.", count[metav1.ConditionTrue], count[metav1.ConditionFalse], count[metav1.ConditionUnknown])
	return table
}
