package secretpush

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/controllers/internal/grant"
	"github.com/credkeel/credkeel/controllers/internal/text"
	"github.com/credkeel/credkeel/providers/backendtype"
	"github.com/credkeel/credkeel/providers/store"
)

// maxUpstream is how many Secrets one search follows, nearest first.
const maxUpstream = 256

// secretWriter is a SecretDefinition or a SecretFanout, with what it reads.
type secretWriter struct {
	kind     string
	object   corev1alpha1.Object
	keysMap  map[string]secretsv1alpha1.KeySource
	dataFrom []secretsv1alpha1.DataSource
	template *secretsv1alpha1.Template
}

// search follows values upstream from a push's Secret, in the cached specs.
type search struct {
	*kind
	from target
	key  client.ObjectKey
	// routes holds, for each Secret found, the objects that carry its values on to the push's Secret.
	routes  map[client.ObjectKey][]string
	pending []client.ObjectKey
}

// refuseCycle fails if what a push writes would flow back into its own Secret. It also reports
// whether any object writes that Secret.
func (k *kind) refuseCycle(ctx context.Context, from target) (hasWriter bool, err error) {
	push := from.pass.Object
	s := &search{kind: k, from: from, key: client.ObjectKeyFromObject(push), routes: map[client.ObjectKey][]string{}}
	k.upstream.forget(s.key)
	s.follow(push.Namespace, push.Spec.SecretRef.Name, nil)
	for len(s.pending) > 0 {
		secret := s.pending[0]
		s.pending = s.pending[1:]
		for _, w := range s.writersOf(ctx, secret) {
			hasWriter = true
			route := slices.Concat([]string{s.name(w.kind, w.object)}, s.routes[secret])
			if s.followInputs(ctx, w, route) {
				return true, invalid("%s would flow back into Secret %q through %s; push to a path that nothing on that route reads",
					from, push.Spec.SecretRef.Name, text.Sample(route, ", "))
			}
		}
	}
	return hasWriter, nil
}

func (s *search) follow(namespace, name string, route []string) {
	secret := client.ObjectKey{Namespace: namespace, Name: name}
	if _, known := s.routes[secret]; !known && len(s.routes) < maxUpstream {
		s.routes[secret], s.pending = route, append(s.pending, secret)
	}
}

// followInputs follows the Secrets that a writer takes values from, and reports whether it reads the push's own secret.
func (s *search) followInputs(ctx context.Context, w secretWriter, route []string) (closed bool) {
	if w.template != nil {
		for _, from := range w.template.From {
			if from.Secret != nil {
				s.follow(w.object.GetNamespace(), from.Secret.Name, route)
			}
		}
	}
	for _, push := range s.feeders(ctx, w) {
		if client.ObjectKeyFromObject(push) == s.key {
			return true
		}
		s.follow(push.Namespace, push.Spec.SecretRef.Name, slices.Concat([]string{s.name("SecretPush", push)}, route))
	}
	return false
}

// writersOf returns the objects that write all or some of a Secret's keys, in a steady order.
func (s *search) writersOf(ctx context.Context, secret client.ObjectKey) (writers []secretWriter) {
	s.upstream.add(s.key, secretTopic(secret.Namespace, secret.Name), secretTopic("", secret.Name))
	s.env.Scope.Each(&secretsv1alpha1.SecretDefinition{}, secret.Namespace, func(object client.Object) {
		if d := object.(*secretsv1alpha1.SecretDefinition); secretOfDefinition(d) == secret.Name {
			writers = append(writers, secretWriter{"SecretDefinition", d, d.Spec.KeysMap, d.Spec.DataFrom, d.Spec.Template})
		}
	})
	s.env.Scope.Each(&secretsv1alpha1.SecretFanout{}, s.env.Scope.OperatorNamespace(), func(object client.Object) {
		if f := object.(*secretsv1alpha1.SecretFanout); secretOfFanout(f) == secret.Name && s.reaches(ctx, f, secret.Namespace) {
			writers = append(writers, secretWriter{"SecretFanout", f, f.Spec.Secret.KeysMap, f.Spec.Secret.DataFrom, f.Spec.Secret.Template})
		}
	})
	slices.SortStableFunc(writers, func(a, b secretWriter) int { return compareNames(a.object, b.object) })
	return writers
}

// reaches takes labels that cannot be read for a match.
func (s *search) reaches(ctx context.Context, fanout *secretsv1alpha1.SecretFanout, namespace string) bool {
	if fanout.Spec.NamespaceSelector == nil {
		return grant.Set{}.Names(fanout.Spec.Namespaces).Match(namespace)
	}
	selector, err := metav1.LabelSelectorAsSelector(fanout.Spec.NamespaceSelector)
	if err != nil || !s.env.Scope.ClusterWide() {
		return false
	}
	has, err := s.env.Scope.Labels(ctx, namespace)
	return err != nil || selector.Matches(labels.Set(has))
}

// feeders returns the pushes that write what a writer reads, in a steady order.
func (s *search) feeders(ctx context.Context, w secretWriter) []*secretsv1alpha1.SecretPush {
	reader := s.backendOf(ctx, w.object)
	if reader == nil {
		return nil
	}
	naming := store.NamingOf(*reader.Spec)
	found := map[*secretsv1alpha1.SecretPush]bool{}
	collect := func(reads func(path string) bool) func(client.Object) {
		return func(object client.Object) {
			push := object.(*secretsv1alpha1.SecretPush)
			if path := naming.Pattern(push.Spec.Path); !found[push] && reads(path) && s.carries(ctx, push, path, reader) {
				found[push] = true
			}
		}
	}
	named := func(source secretsv1alpha1.Source) {
		s.upstream.add(s.key, pathTopic(source.Path))
		s.env.Scope.EachUnder(&secretsv1alpha1.SecretPush{}, pathTopic(source.Path), collect(func(path string) bool { return path == naming.Pattern(source.Path) }))
	}
	for _, source := range w.keysMap {
		named(source.Source)
	}
	for _, source := range w.dataFrom {
		if source.Find == nil {
			named(source.Source)
			continue
		}
		s.upstream.add(s.key, pathTopic(source.Path))
		s.env.Scope.Each(&secretsv1alpha1.SecretPush{}, "", collect(finds(naming, source, w.object)))
	}
	pushes := slices.Collect(maps.Keys(found))
	slices.SortFunc(pushes, func(a, b *secretsv1alpha1.SecretPush) int { return compareNames(a, b) })
	return pushes
}

// finds reports whether an entry with find could take a secret. It ignores tags, which anyone may add in the store.
func finds(naming store.Naming, source secretsv1alpha1.DataSource, writer client.Object) func(path string) bool {
	folder, badFolder := naming.Folder(source.Path)
	// A canonical path may have lost the letter case that the store lists it in.
	name, badName := regexp.Compile("(?i)" + source.Find.Name)
	return func(path string) bool {
		rest, below := strings.CutPrefix(path, strings.TrimPrefix(folder, "/"))
		if badFolder != nil || badName != nil || !below || rest == "" {
			return false
		}
		if writer.GetAnnotations()[secretsv1alpha1.ValueFormatAnnotation] != secretsv1alpha1.ValueFormatExternalSecrets {
			return name.MatchString(strings.TrimPrefix(rest, "/"))
		}
		// That format matches all that follows the mount, and only the store knows where the mount ends.
		for start := range len(path) - len(rest) + 1 {
			if (start == 0 || path[start-1] == '/' || path[start-1] == ':') && name.MatchString(path[start:]) {
				return true
			}
		}
		return false
	}
}

// carries reports whether a push may write to the reader's store, and the reader read it there.
// Objects that no grant covers move nothing, and must not be a way to stall another tenant's push.
func (s *search) carries(ctx context.Context, push *secretsv1alpha1.SecretPush, path string, reader *backend.Binding) bool {
	writer := s.backendOf(ctx, push)
	return writer != nil && storeOf(writer) == storeOf(reader) &&
		writer.Grants.AllowSecrets(grant.Secrets{WritePaths: []string{path}}) == nil &&
		reader.Grants.AllowSecrets(grant.Secrets{Paths: []string{path}}) == nil
}

// backendOf returns nil for an object that moves no values: it is being deleted, or has no Backend.
// It does so too for another tenant's local Backend, whose address proves nothing.
func (s *search) backendOf(ctx context.Context, object corev1alpha1.Object) *backend.Binding {
	own := s.from.pass
	request := backend.RequestFor(corev1alpha1.KindSecretDefinition, object)
	binding, err := s.env.Backends.Resolve(ctx, request)
	if err != nil && own.Preview {
		for _, standIn := range s.env.Backends.StandIns(request) {
			if backendtype.Of(standIn.Spec).Name == backendtype.Of(own.Backend.Spec).Name {
				binding = standIn
			}
		}
	}
	if binding == nil || object.GetDeletionTimestamp() != nil || binding.Pin.Scope == corev1alpha1.ScopeLocal && object.GetNamespace() != s.key.Namespace {
		return nil
	}
	return binding
}

// name tells a tenant nothing of another's objects.
func (s *search) name(kind string, object client.Object) string {
	if object.GetNamespace() != s.key.Namespace && kind != "SecretFanout" {
		return fmt.Sprintf("a %s of another namespace", kind)
	}
	return fmt.Sprintf("%s %q", kind, object.GetName())
}

func compareNames(a, b client.Object) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

func secretOfDefinition(d *secretsv1alpha1.SecretDefinition) string {
	return cmp.Or(d.Spec.Name, d.Name)
}

func secretOfFanout(f *secretsv1alpha1.SecretFanout) string {
	return cmp.Or(f.Spec.Secret.Name, f.Name)
}
