package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

// concurrency is how many objects are handed over at a time.
const concurrency = 8

// ClusterOptions say what to hand over, and how far to go.
type ClusterOptions struct {
	Options

	// Namespace is empty for all of them.
	Namespace string
	// Apply is unset for a dry run.
	Apply bool
	// AllowChanges lets a hand-over go ahead that changes more than who owns things.
	AllowChanges bool
	// Timeout bounds each wait for the operator.
	Timeout time.Duration
	// Directory, unless it is empty, gets the manifests and grants.
	Directory string
	// Plan works out what the operator would do with a User, with the caller's own rights.
	Plan func(ctx context.Context, user *brokerv1alpha1.User, unowned bool) (changes []string, err error)
}

type cluster struct {
	ClusterOptions

	api client.Client
	// silent is set once the operator has failed to answer, so that the rest need not wait too.
	silent atomic.Bool
}

// Cluster hands live objects over to Credkeel. It can be run again wherever it stopped.
func Cluster(ctx context.Context, config *rest.Config, options ClusterOptions) error {
	conversion, err := options.conversion(ctx)
	if err != nil {
		return err
	}
	c := &cluster{ClusterOptions: options}
	if c.api, err = newClient(config); err != nil {
		return err
	}
	items, err := c.list(ctx, conversion.Families)
	if err != nil {
		return err
	}
	var unread error
	conversion.Fetch = c.fetcher(ctx, &unread)
	if convert.Convert(items, conversion); unread != nil {
		return unread
	}

	handovers := c.plan(items)
	// The manifests come first: they may be all that is left to go by.
	if c.Directory != "" {
		if err := c.export(ctx, handovers, conversion); err != nil {
			return err
		}
	}
	if c.Apply {
		c.supplyLogins(ctx, handovers)
	}
	var group errgroup.Group
	group.SetLimit(concurrency)
	for _, h := range handovers {
		group.Go(func() error {
			h.item.Problem = h.run(ctx)
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return fmt.Errorf("interrupted; run the command again to finish: %w", err)
	}
	for _, h := range handovers {
		// The broker may have chosen the other of two passwords.
		if c.Directory != "" && h.item.Problem == nil && client.Object(h.want) != h.item.Object {
			if err := c.writeManifest(fileOf(h.want), h.want); err != nil {
				return err
			}
		}
	}
	return c.report(items)
}

func newClient(config *rest.Config) (client.Client, error) {
	scheme, err := controllers.NewScheme()
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme, FieldOwner: "credkeel-migrate"})
}

// list reads the old objects, in whichever version the cluster prefers.
func (c *cluster) list(ctx context.Context, families []convert.Family) (items []*convert.Item, err error) {
	for _, family := range families {
		for _, kind := range family.Kinds {
			mapping, err := c.api.RESTMapper().RESTMapping(schema.GroupKind{Group: family.Group, Kind: kind})
			if meta.IsNoMatchError(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(mapping.GroupVersionKind)
			// These serve other namespaces than their own.
			everywhere := kind == "VaultAuth" || kind == "VaultConnection"
			if everywhere {
				err = c.api.List(ctx, list)
			}
			if !everywhere || apierrors.IsForbidden(err) {
				err = c.api.List(ctx, list, client.InNamespace(c.Namespace))
			}
			if err != nil {
				return nil, fmt.Errorf("listing %s: %w", mapping.Resource.GroupResource(), err)
			}
			for _, object := range list.Items {
				text, err := object.MarshalJSON()
				if err != nil {
					return nil, err
				}
				items = append(items, convert.NewItem(mapping.GroupVersionKind, text))
			}
		}
	}
	return items, nil
}

// fetcher reads single objects. It leaves in failed the first error that is not a plain absence,
// since taking an unread Secret for a missing one would change what a User becomes.
func (c *cluster) fetcher(ctx context.Context, failed *error) func(schema.GroupKind, string, string) []byte {
	return func(kind schema.GroupKind, namespace, name string) (text []byte) {
		if name == "" || *failed != nil || kind.Group != "" && kind.Kind != "Policy" {
			return nil
		}
		object := &unstructured.Unstructured{}
		mapping, err := c.api.RESTMapper().RESTMapping(kind)
		if err == nil {
			object.SetGroupVersionKind(mapping.GroupVersionKind)
			err = c.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
		}
		if err == nil {
			text, err = object.MarshalJSON()
		}
		if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			*failed = fmt.Errorf("reading %s %s: %w", kind.Kind, name, err)
		}
		return text
	}
}

func (c *cluster) plan(items []*convert.Item) (handovers []*handover) {
	parts := map[*convert.Item][]*convert.Item{}
	for _, item := range items {
		parts[item.Into] = append(parts[item.Into], item)
	}
	for _, item := range items {
		if want, ok := item.Object.(corev1alpha1.Object); ok {
			untrack(want)
			handovers = append(handovers, &handover{cluster: c, item: item, want: want, parts: parts[item]})
		}
	}
	return handovers
}

// untrack drops the marks by which Argo CD, Flux and kubectl would prune an object that is not yet in Git.
func untrack(object client.Object) {
	for _, key := range []string{
		"app.kubernetes.io/instance", "argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id",
		"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace", "applyset.kubernetes.io/part-of",
	} {
		delete(object.GetLabels(), key)
		delete(object.GetAnnotations(), key)
	}
}

func (c *cluster) report(items []*convert.Item) error {
	t, verb := tally{out: c.Report}, "handed over"
	if !c.Apply {
		verb = "would be handed over"
	}
	needed := map[*convert.Item]bool{}
	for _, item := range items {
		needed[item.Store] = true
	}
	for _, item := range items {
		switch isStore := slices.Contains([]string{"SecretStore", "ClusterSecretStore", "VaultAuth", "VaultConnection"}, item.Kind.Kind); {
		case isStore && !needed[item]:
		case isStore:
			c.Report.Line(terminal.Plain, fmt.Sprintf("%s: needs %s, which -o writes for you to review and apply", item, describe(item.Object)))
			for _, note := range item.Notes {
				c.Report.Line(terminal.Yellow, "  note: "+note)
			}
			if len(item.Login) > 0 && len(item.Notes) > 0 {
				c.Report.Line(terminal.Plain, "  Once the Backend is applied, --apply sees to the keys of its login Secret.")
			}
		case item.Into != nil && item.Into.Problem != nil:
			t.add(item.String(), "", fmt.Errorf("%s stays", item.Into), nil)
		case item.Into != nil:
			t.add(item.String(), verb+" as part of "+item.Into.String(), nil, nil)
		default:
			t.add(item.String(), verb, item.Problem, item.Notes)
		}
	}
	err := t.finish(verb)
	if !c.Apply && t.done > 0 {
		c.Report.Line(terminal.Plain, "This was a dry run; add --apply to hand over.")
	}
	return err
}
