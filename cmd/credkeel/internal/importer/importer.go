// Package importer writes manifests for what is in a broker or an AWS account.
//
// It drafts an object for each thing (broker.go, iam.go), leaves out those that the cluster has
// (declared.go), and names the rest (names.go). The reconcilers then plan each draft (check.go),
// where need be with a grant of its own (grants.go). Only a draft whose whole plan is its adoption is
// written (result.go), so this package need not know all that a kind cannot express.
package importer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/admission"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/controllers"
)

// Options say what to import, and for whom.
type Options struct {
	Selection
	// Namespace is to hold the objects. Backend is nil for the default one.
	Namespace string
	Backend   *corev1alpha1.BackendRef

	Config   *rest.Config
	API      client.Client
	Operator controllers.Options
	// Progress is told of each stage that may take long.
	Progress func(line string)
}

// A thing is a user, vhost, group or role in the backend, and what becomes of it.
type thing struct {
	kind kind
	name string

	// object is the draft, and grant the narrowest that covers it, for no namespace yet.
	object corev1alpha1.Object
	grant  corev1alpha1.Grant
	notes  []string
	// needsGrant is set if none that the Backend has covers the object.
	needsGrant bool

	// At most one of these is set. left says why it needs no object, and skipped why it cannot have one.
	left, skipped string
}

func (t *thing) String() string { return fmt.Sprintf("%s %q", t.kind.noun, t.name) }

func (t *thing) imported() bool { return t.left == "" && t.skipped == "" }

func stillImported(things []*thing) []*thing {
	return slices.DeleteFunc(slices.Clone(things), func(t *thing) bool { return !t.imported() })
}

// run is one import.
type run struct {
	Options
	backend  *controllers.OpenedBackend
	server   *admission.Server
	declared declared

	// things holds those that are selected.
	things []*thing
	// names holds, by kind, the object name for each name in the backend.
	names map[kind]map[string]string
}

// Import reads the backend and the cluster, and changes neither.
func Import(ctx context.Context, options Options) (_ *Result, err error) {
	if problems := validation.IsDNS1123Label(options.Namespace); len(problems) > 0 {
		return nil, fmt.Errorf("%q cannot be a namespace: %s", options.Namespace, problems[0])
	}
	r := &run{Options: options, names: map[kind]map[string]string{}}
	if r.server, err = admission.New(); err != nil {
		return nil, err
	}
	if r.backend, err = controllers.OpenBackend(ctx, r.Config, r.Operator, r.reconciler, r.Namespace, r.Backend); err != nil {
		// The message is an object's, which has a field where this command has a flag.
		return nil, errors.New(strings.Replace(err.Error(), "in spec.backendRef", "with --backend", 1))
	}
	defer r.backend.Close()
	if r.declared, err = r.readDeclared(ctx); err != nil {
		return nil, err
	}

	r.Progress(fmt.Sprintf("Reading %s.", r.backend.Name))
	read := r.readBroker
	if r.reconciler == corev1alpha1.KindGroup {
		read = r.readAccount
	}
	if err := read(ctx); err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.backend.Name, err)
	}
	if pattern, unused := r.unusedPattern(r.things); unused {
		return nil, fmt.Errorf("--name %q matches nothing in %s; give one name or pattern to each --name", pattern, r.backend.Name)
	}

	drafts := stillImported(r.things)
	for _, t := range drafts {
		t.object.GetObjectKind().SetGroupVersionKind(t.kind.GroupVersionKind)
		t.object.SetNamespace(r.Namespace)
		t.object.SetName(r.names[t.kind][t.name])
		t.object.SyncSpec().BackendRef, t.object.SyncSpec().Mode = r.Backend, corev1alpha1.ModeObserve
	}
	r.Progress(fmt.Sprintf("Planning %s for namespace %s.", terminal.Count(len(drafts), "object"), r.Namespace))
	backend, err := r.check(ctx, drafts)
	return &Result{things: r.things, backend: backend}, err
}

// list returns the names of a kind's things in order, once each has an object name.
func (r *run) list(of kind, names []string) []string {
	slices.Sort(names)
	r.names[of] = objectNames(names, r.Namespace, r.declared.names[of])
	return names
}

// consider returns a thing that is to get a draft, or nil. tags are those that it has, or their keys.
func (r *run) consider(of kind, name string, tags []string) *thing {
	if !r.selects(of, name) {
		return nil
	}
	t := &thing{kind: of, name: name}
	r.things = append(r.things, t)
	mark := slices.IndexFunc(tags, func(tag string) bool { return strings.HasPrefix(strings.ToLower(tag), "credkeel:") })
	if object, declared := r.declared.objects[of.key(name)]; declared {
		t.left = fmt.Sprintf("%s %s declares it", of.Kind, object)
	} else if mark >= 0 {
		t.left = fmt.Sprintf("it has Credkeel's tag %q", tags[mark])
	}
	if !t.imported() {
		return nil
	}
	return t
}

const ownLogin = "the Backend logs in with it"
