package backend

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/providers/backendtype"
)

// StandIns returns a Backend of each type that could serve a request. They grant everything,
// lead nowhere, and have one Location for all requests that name the same Backend.
func (r *Registry) StandIns(request Request) []*Binding {
	key, err := r.keyFor(request)
	if err != nil && request.crossNamespace != nil {
		key.Name = request.crossNamespace.Key.String()
	}
	var bindings []*Binding
	// What fails on all of them is reported as it fails on the last, and Vault can do the most.
	for _, spec := range slices.Backward(backendtype.Blanks()) {
		if slices.Contains(backendtype.Of(&spec).Serves, request.Kind) {
			backend := &corev1alpha1.Backend{Spec: spec}
			backend.Namespace, backend.Name = key.Namespace, key.Name
			binding := r.bind(r.newLiveBackend(backend), request)
			binding.Grants = grant.All()
			bindings = append(bindings, binding)
		}
	}
	return bindings
}

// Location is equal for Backends whose specs show that they lead to one broker or account.
// Unlike System, it takes no request.
func (b *Binding) Location() string {
	switch spec := b.Spec; {
	case spec.RabbitMQ != nil && spec.RabbitMQ.URL != "":
		return strings.TrimRight(strings.ToLower(string(spec.RabbitMQ.URL)), "/")
	case spec.AWS != nil && spec.AWS.AccountID != "":
		return fmt.Sprint("account ", spec.AWS.AccountID)
	default:
		return b.live.label
	}
}

// ByLabel reports whether what is granted depends on the labels of the object's namespace.
func (b *Binding) ByLabel() bool { return grant.UsesLabels(b.Spec) }

// SameConnection reports whether two specs send the same credentials to the same place.
func SameConnection(a, b corev1alpha1.BackendSpec) bool {
	a.QPS, a.Timeout, b.QPS, b.Timeout = nil, nil, nil, nil
	return equality.Semantic.DeepEqual(connectionSpec(a), connectionSpec(b))
}

// Review returns what is wrong with a known Backend, as far as that shows without a request.
func (r *Registry) Review(ctx context.Context, key client.ObjectKey) error {
	b := r.lookup(key)
	if b == nil {
		return failure.New(corev1alpha1.ReasonDenied, "the operator does not watch namespace %s", key.Namespace)
	}
	spec := &b.object.Load().Spec
	if flaws := r.flaws(ctx, b, spec); len(flaws) > 0 {
		if b.scope == corev1alpha1.ScopeLocal {
			flaws = append(flaws, "if this is the operator's namespace, say so with --operator-namespace")
		}
		return failure.New(corev1alpha1.ReasonInvalidSpec, "%s", strings.Join(flaws, "; "))
	}
	if spec.RabbitMQ != nil && spec.RabbitMQ.ClusterRef != nil {
		return nil
	}
	return b.checkAllowed(backendtype.Of(spec))
}

// A Probe is the health check of one Backend, with nothing reported to the cluster.
type Probe struct {
	// Name is as in messages, and Key has no namespace for a backend given by flags.
	Name string
	Key  client.ObjectKey
	Run  func(context.Context) (message string, err error)
}

// Probes returns a probe for every Backend, in order of name.
func (r *Registry) Probes() []Probe {
	var probes []Probe
	for _, b := range r.all() {
		probes = append(probes, Probe{Name: b.String(), Key: b.key, Run: func(ctx context.Context) (string, error) {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			verdict, err := r.diagnose(ctx, b, b.object.Load())
			if err == nil && failure.Stalls(verdict.Reason) {
				err = failure.New(verdict.Reason, "%s", verdict.Message)
			}
			return verdict.Message, err
		}})
	}
	slices.SortFunc(probes, func(a, b Probe) int { return strings.Compare(a.Name, b.Name) })
	return probes
}
