package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/records"
	"github.com/credkeel/credkeel/controllers/internal/scope"
	"github.com/credkeel/credkeel/controllers/internal/tenure"
)

// overdueAfter leaves the operator time to carry an end out.
const overdueAfter = time.Minute

// AccessRecord is one record of access that has to expire, be cleaned up or be revoked one day.
type AccessRecord struct {
	// Object is <kind>/<namespace>/<name>.
	Object string
	// Err says why the access does not end as it should.
	Err error
}

// CheckAccessRecords reads the records of access in the operator's namespace. It asks no backend.
func CheckAccessRecords(ctx context.Context, api client.Client, options Options) (all []AccessRecord, _ error) {
	namespaces, _, err := options.parse()
	if err != nil {
		return nil, err
	}
	store := tenure.Records(api, options.Namespace)
	backends := map[string]*corev1alpha1.Backend{}
	gone := map[string]bool{}
	isGone := func(namespace string) bool {
		if _, known := gone[namespace]; !known {
			gone[namespace] = apierrors.IsNotFound(api.Get(ctx, client.ObjectKey{Name: namespace}, &corev1.Namespace{}))
		}
		return gone[namespace]
	}
	err = store.Each(ctx, func(stored records.Stored) error {
		record, err := store.Decode(stored)
		if err != nil {
			all = append(all, AccessRecord{Object: options.Namespace, Err: err})
			return nil //nolint:nilerr // it is reported as that record's
		}
		checked := AccessRecord{Object: record.String()}
		for _, h := range record.Holdings {
			backend, known := backends[h.Backend.Name]
			if shared := h.Backend.Scope == corev1alpha1.ScopeShared; !shared {
				backend = &corev1alpha1.Backend{}
			} else if !known {
				backend = &corev1alpha1.Backend{}
				if err := api.Get(ctx, client.ObjectKey{Namespace: options.Namespace, Name: h.Backend.Name}, backend); apierrors.IsNotFound(err) {
					backend = nil
				} else if err != nil {
					return err
				}
				backends[h.Backend.Name] = backend
			}
			if checked.Err == nil && h.Ended == "" {
				checked.Err = whyStuck(record.Object, h, backend, namespaces, &options)
			}
			if checked.Err == nil && h.MustCleanUp && !h.Left && isGone(record.Namespace) {
				checked.Err = fmt.Errorf("namespace %s is gone and this has not been cleaned up; on Roles alone, let the operator get that namespace", record.Namespace)
			}
		}
		all = append(all, checked)
		return nil
	})
	return all, err
}

// whyStuck is given a nil backend for one that is missing.
func whyStuck(object tenure.Object, h tenure.Holding, backend *corev1alpha1.Backend, namespaces scope.Namespaces, options *Options) error {
	served := func(kind Kind) bool {
		return slices.Contains(options.Kinds, kind.Reconciler) && options.Served(kind).GroupKind().String() == object.Kind
	}
	switch {
	case !slices.ContainsFunc(table, served):
		return fmt.Errorf("the operator does not serve %s, so this access does not end; check --controllers", object.Kind)
	case !namespaces.Contains(object.Namespace):
		return fmt.Errorf("the operator does not watch namespace %s, so this access does not end; watch it until it has", object.Namespace)
	case backend == nil:
		return fmt.Errorf("its Backend %s does not exist, so this access does not end; restore it", h.Backend.Name)
	}
	now := time.Now()
	if end, at := h.Coming(tenure.Facts{Now: now, Terms: tenure.TermsOf(&backend.Spec, grant.Set{})}); end != "" && now.Sub(at) > overdueAfter {
		return fmt.Errorf("its access should have ended at %s; see its status, and its Backend's mode and removalLimit", at.Format(time.RFC3339))
	}
	return nil
}
