package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/install"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/overview"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

// maxSample bounds how many objects' reads are tried.
const maxSample = 50

func (p Patient) checkBackends(ctx context.Context, r *Report, objects []overview.Object) {
	health, err := controllers.Diagnose(ctx, p.Config, p.Options)
	if err != nil {
		r.add(unknown, "backend", p.Options.Namespace, "%v", err)
		return
	}
	if len(health) == 0 {
		r.add(unknown, "backend", p.Options.Namespace, "there is no Backend, and the operator's flags give none")
	}
	reads, refusals := p.tryReads(ctx, r, objects)
	for _, h := range health {
		// The operator's view counts too: it is on another network, and may have another identity.
		i := slices.IndexFunc(objects, func(o overview.Object) bool { return o.Kind == "Backend" && client.ObjectKeyFromObject(o) == h.Key })
		reported := ""
		if i >= 0 {
			reported = fmt.Sprintf(" (the operator reports %s)", objects[i].Ready.Reason)
		}
		switch unasked := errors.Is(h.Err, install.ErrNoIdentity); {
		case h.Err != nil && !unasked:
			r.add(failed, "backend", h.Backend, "%v%s", h.Err, reported)
		case i >= 0 && objects[i].Ready.Status == "False":
			r.add(failed, "backend", h.Backend, "the operator reports %s: %s", objects[i].Ready.Reason, objects[i].Ready.Message)
		case refusals[h.Backend] != "":
			r.add(failed, "backend", h.Backend, "%s", refusals[h.Backend])
		case i >= 0 && objects[i].Late:
			r.add(passed, "backend", h.Backend, "the operator reports: %s", objects[i].Ready.Message)
		case unasked:
			r.add(unknown, "backend", h.Backend, "%v%s", h.Err, reported)
		case reads[h.Backend] > 0:
			r.add(passed, "backend", h.Backend, "%s, and allows the reads of %s", h.Message, terminal.Count(reads[h.Backend], "sampled object"))
		default:
			r.add(passed, "backend", h.Backend, "%s", h.Message)
		}
	}
}

// tryReads plans a sample of the objects. For each Backend it counts those whose reads went
// through, and describes one that was refused. The right to write cannot be tried without
// writing, so for that it goes by what the objects report.
func (p Patient) tryReads(ctx context.Context, r *Report, objects []overview.Object) (reads map[string]int, refusals map[string]string) {
	var (
		sample  []overview.Object
		planned []*unstructured.Unstructured
		seen    = map[[4]string]bool{}
	)
	rejected := func(o overview.Object) bool { return o.Ready.Reason == corev1alpha1.ReasonBackendRejected }
	for _, o := range objects {
		key := [4]string{o.GetNamespace(), o.Kind, o.Backend, o.Ready.Reason}
		if o.Kind == "Backend" || seen[key] || len(sample) >= maxSample && !rejected(o) {
			continue
		}
		if content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o.Object); err == nil {
			seen[key], sample, planned = true, append(sample, o), append(planned, &unstructured.Unstructured{Object: content})
		}
	}
	outcomes, err := controllers.Plan(ctx, p.Config, controllers.PlanOptions{Options: p.Options}, planned)
	if err != nil {
		r.add(unknown, "backend", "rights", "%v", err)
	}

	reads, refusals = map[string]int{}, map[string]string{}
	for i, outcome := range outcomes {
		name := fmt.Sprint(sample[i].Kind, " ", client.ObjectKeyFromObject(sample[i]))
		switch {
		case outcome.Reason == corev1alpha1.ReasonBackendRejected:
			refusals[outcome.Backend] = fmt.Sprintf("it refuses what %s reads: %v", name, outcome.Err)
		case rejected(sample[i]):
			refusals[outcome.Backend] = fmt.Sprintf("%s reports that it was refused: %s", name, sample[i].Ready.Message)
		case outcome.Err == nil:
			reads[outcome.Backend]++
		}
	}
	return reads, refusals
}
