// Package templatefrom reads the ConfigMaps and Secrets that template.from names, and has a
// change to one wake the objects that use it.
//
// Secrets go through the pass's session, like any other. A ConfigMap is read live on each pass and
// never kept; watches.go has one watch for each name that is in use.
package templatefrom

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/controllers/internal/queue"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/content"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;watch
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;watch,namespace=credkeel-system

// reasonNotWatched is that of a warning.
const reasonNotWatched = "TemplateNotWatched"

const rightsAdvice = "the operator needs the right to get and watch ConfigMaps here; apply this release's RBAC"

type pass = loop.Pass[*secretsv1alpha1.SecretDefinition]

// Loader serves the objects of one kind.
type Loader struct {
	api     client.Reader
	watches *watches
}

// New returns a Loader that watches nothing yet.
func New(env *loop.Env) (*Loader, error) {
	w := newWatches(func(ctx context.Context, key client.ObjectKey) (watch.Interface, error) {
		return env.Scope.WatchOne(ctx, corev1.SchemeGroupVersion.WithResource("configmaps"), key)
	})
	env.OnGone = append(env.OnGone, func(waiter queue.Waiter) { w.use(waiter, "", nil) })
	return &Loader{api: env.API, watches: w}, env.Run(manager.RunnableFunc(w.stopWith))
}

// Complete returns the spec with the templates of template.from, or with the reason why they are
// unknown. It is called on every pass, since it also ends the watches that the object has no more use for.
func (l *Loader) Complete(ctx context.Context, p *pass, spec *content.Spec) *content.Spec {
	var sources []secretsv1alpha1.TemplateSource
	if template := p.Object.Spec.Template; template != nil {
		sources = template.From
	}
	if !p.Preview {
		l.follow(p, sources)
	}
	if len(sources) == 0 {
		return spec
	}
	return spec.WithTemplates(gather(sources, func(source secretsv1alpha1.TemplateSource) (map[string]content.Template, error) {
		if source.Secret != nil {
			return fromSecret(ctx, p, source.Secret, spec.Secret.Name)
		}
		return l.fromConfigMap(ctx, p, source.ConfigMap)
	}))
}

func (l *Loader) follow(p *pass, sources []secretsv1alpha1.TemplateSource) {
	var names []string
	for _, source := range sources {
		if source.ConfigMap != nil {
			names = append(names, source.ConfigMap.Name)
		}
	}
	unwatched := l.watches.use(p.Secrets.Waiter(), p.Owner.Namespace, names)
	for _, name := range slices.Sorted(maps.Keys(unwatched)) {
		p.Warn(reasonNotWatched, fmt.Sprintf("a change to ConfigMap %q is seen only at the next refresh: %s", name, unwatched[name]))
	}
}

// gather lets later sources win. It reads on past one that does not exist, which `validate` forgives.
func gather(sources []secretsv1alpha1.TemplateSource, read func(secretsv1alpha1.TemplateSource) (map[string]content.Template, error)) (_ map[string]content.Template, absent error) {
	all := map[string]content.Template{}
	for i, source := range sources {
		templates, err := read(source)
		if err == nil {
			maps.Copy(all, templates)
			continue
		}
		if err = fmt.Errorf("template.from[%d]: %w", i, err); !errors.Is(err, content.ErrNoSource) {
			return nil, err
		}
		if absent == nil {
			absent = err
		}
	}
	return all, absent
}

func (l *Loader) fromConfigMap(ctx context.Context, p *pass, ref *secretsv1alpha1.TemplateRef) (map[string]content.Template, error) {
	what := fmt.Sprintf("ConfigMap %q", ref.Name)
	var configMap corev1.ConfigMap
	switch err := l.api.Get(ctx, client.ObjectKey{Namespace: p.Owner.Namespace, Name: ref.Name}, &configMap); {
	case apierrors.IsNotFound(err):
		return nil, noSource(what)
	case apierrors.IsForbidden(err) && !p.Preview:
		return nil, failure.New(corev1alpha1.ReasonDenied, "%s cannot be read: %s", what, rightsAdvice)
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", what, err)
	}
	templates := map[string]content.Template{}
	for key, text := range configMap.Data {
		templates[key] = content.Template{Text: text}
	}
	for key, text := range configMap.BinaryData {
		templates[key] = content.Template{Text: string(text)}
	}
	return pick(what, templates, ref.Keys)
}

// fromSecret refuses the object's own Secrets, whose every write would be a new template.
func fromSecret(ctx context.Context, p *pass, ref *secretsv1alpha1.TemplateRef, target string) (map[string]content.Template, error) {
	what := fmt.Sprintf("Secret %q", ref.Name)
	secret, err := p.Secrets.Get(ctx, ref.Name)
	switch {
	case err != nil:
		return nil, err
	case ref.Name == target, p.Owner.Owns(secret):
		return nil, failure.New(corev1alpha1.ReasonInvalidSpec, "%s is one that this object writes, and cannot also be its template; name another", what)
	case secret == nil:
		return nil, noSource(what)
	case secret.Annotations[secretsv1alpha1.ExportableAnnotation] != "true":
		return nil, failure.New(corev1alpha1.ReasonDenied, "%s may not be used as a template; whoever owns it can annotate it %s=true", what, secretsv1alpha1.ExportableAnnotation)
	}
	if err := p.Secrets.TakeFrom(p.Owner, secret); err != nil {
		return nil, err
	}
	templates := map[string]content.Template{}
	for key, text := range secret.Data {
		templates[key] = content.Template{Text: string(text), Confidential: true}
	}
	return pick(what, templates, ref.Keys)
}

func noSource(what string) error {
	return failure.New(corev1alpha1.ReasonNotFound, "%s %w; create it, or correct its name", what, content.ErrNoSource)
}

// pick returns the templates of these keys, or with none all of them.
func pick(what string, templates map[string]content.Template, keys []string) (map[string]content.Template, error) {
	for _, key := range keys {
		if _, ok := templates[key]; !ok {
			return nil, failure.New(corev1alpha1.ReasonNotFound, "%s has no key %q; add it, or take it out of keys", what, key)
		}
	}
	if len(keys) > 0 {
		maps.DeleteFunc(templates, func(key string, _ content.Template) bool { return !slices.Contains(keys, key) })
	}
	return templates, nil
}
