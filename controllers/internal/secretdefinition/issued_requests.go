package secretdefinition

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/ledger"
)

const (
	rotateAt = secretsv1alpha1.RotateAtAnnotation
	revokeAt = secretsv1alpha1.RevokeAtAnnotation

	reasonAnnotationIgnored = "AnnotationIgnored"
	recordTimeout           = 5 * time.Second
)

func requestsOf(definition *secretsv1alpha1.SecretDefinition) ledger.Requests {
	return ledger.Requests{Rotate: ledger.NewRequest(definition.Annotations[rotateAt]), Revoke: ledger.NewRequest(definition.Annotations[revokeAt])}
}

func issues(definition *secretsv1alpha1.SecretDefinition) bool {
	return definition.Spec.Dynamic != nil || definition.Spec.Certificate != nil || definition.Spec.RegistryToken != nil
}

// firstSeen holds the requests that each definition had when this process first saw it. If its record
// is from a release that ignored requests, these stay ignored. Any later one is carried out, even if no
// pass has read the record by then.
type firstSeen struct {
	mu       sync.Mutex
	requests map[client.ObjectKey]ledger.Requests
}

// changed is told of every version of every definition, in order.
func (f *firstSeen) changed(before, after client.Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch definition, _ := after.(*secretsv1alpha1.SecretDefinition); {
	case definition == nil:
		delete(f.requests, client.ObjectKeyFromObject(before))
	case before == nil && issues(definition):
		f.requests[client.ObjectKeyFromObject(definition)] = requestsOf(definition)
	}
}

func (f *firstSeen) of(definition *secretsv1alpha1.SecretDefinition) ledger.Requests {
	f.mu.Lock()
	defer f.mu.Unlock()
	if requests, ok := f.requests[client.ObjectKeyFromObject(definition)]; ok {
		return requests
	}
	return requestsOf(definition)
}

// awaitsRevocation reports whether credentials that revoke-at is to end may still work. Where status
// does not say otherwise it asks the record, since a restore or an older CRD drops that field.
func (k *kind) awaitsRevocation(ctx context.Context, p *pass) bool {
	definition := p.Object
	request, done := definition.Annotations[revokeAt], definition.Status.Revocation
	if request == "" || !issues(definition) || done != nil && done.Request == request {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	record, err := k.ledger.Get(ctx, recordKey(p))
	if err != nil {
		return true
	}
	record.Inherit(k.firstSeen.of(definition))
	asked := requestsOf(definition)
	untaken := asked.Revoke.Follows(record.Taken.Revoke)
	record.Take(asked)
	return slices.ContainsFunc(record.Revoking(time.Now()), func(e ledger.Entry) bool { return untaken || e.Revocable() })
}

// warnOfIdleRequests is for a definition that issues nothing.
func warnOfIdleRequests(p *pass) {
	for _, annotation := range idleRequests(p.Object) {
		p.Warn(reasonAnnotationIgnored, fmt.Sprintf(
			"%s has no effect without dynamic or certificate; change the value in the store, and remove the annotation", annotation))
	}
}

// idleRequests returns the annotations that are set in vain if nothing is issued. rotate-at also draws generated values again.
func idleRequests(definition *secretsv1alpha1.SecretDefinition) []string {
	return slices.DeleteFunc([]string{rotateAt, revokeAt}, func(annotation string) bool {
		return definition.Annotations[annotation] == "" || annotation == rotateAt && len(definition.Spec.Generate) > 0
	})
}
