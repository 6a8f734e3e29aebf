package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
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
	items, err := c.list(ctx, conversion.Sources)
	if err != nil {
		return err
	}
	if items, err = c.withParents(ctx, items, conversion.Sources); err != nil {
		return err
	}
	var unread error
	conversion.Fetch = c.fetcher(ctx, &unread)
	if convert.Convert(items, conversion); unread != nil {
		return unread
	}

	moves := c.plan(items)
	handovers := slices.Concat(moves...)
	// The manifests come first: they may be all that is left to go by.
	if c.Directory != "" {
		if err := c.export(ctx, handovers, conversion); err != nil {
			return err
		}
	}
	if c.Apply {
		c.supplyLogins(ctx, handovers)
	}
	if err := runAll(ctx, moves); err != nil {
		return fmt.Errorf("interrupted; run the command again to finish: %w", err)
	}
	for _, h := range handovers {
		// The broker may have chosen the other of two passwords.
		if c.Directory != "" && h.item.Problem == nil && !slices.Contains(h.item.Objects(), client.Object(h.want)) {
			if err := c.writeManifest(fileOf(h.want), h.want); err != nil {
				return err
			}
		}
	}
	return c.report(items)
}

// runAll starts with the moves that read no Secret. The others may need one of theirs to be exportable.
func runAll(ctx context.Context, moves []move) error {
	for _, reading := range []bool{false, true} {
		var group errgroup.Group
		group.SetLimit(concurrency)
		for _, m := range moves {
			if item := m[0].item; len(item.Exports) > 0 == reading {
				group.Go(func() error {
					item.Problem = m.run(ctx)
					return nil
				})
			}
		}
		if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func newClient(config *rest.Config) (client.Client, error) {
	scheme, err := controllers.NewScheme()
	if err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme, FieldOwner: "credkeel-migrate"})
}

func (c *cluster) plan(items []*convert.Item) (moves []move) {
	parts := map[*convert.Item][]*convert.Item{}
	for _, item := range items {
		if !item.Source.Serves {
			parts[item.Into] = append(parts[item.Into], item)
		}
	}
	for _, item := range items {
		var m move
		for _, object := range item.Objects() {
			if want, ok := object.(corev1alpha1.Object); ok {
				untrack(want)
				m = append(m, &handover{cluster: c, item: item, want: want, parts: parts[item]})
			}
		}
		if m != nil {
			moves = append(moves, m)
		}
	}
	return moves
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
		switch {
		case item.Source.Serves && !needed[item]:
		case item.Object == nil && item.Into == nil && item.Problem == nil:
			// It was listed only in case it was part of another.
		case item.Source.Serves:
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
