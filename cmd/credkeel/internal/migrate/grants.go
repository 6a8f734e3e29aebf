package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kubeyaml "sigs.k8s.io/yaml"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
	"github.com/credkeel/credkeel/providers/broker"
)

// maxPatterns is the most that one list of a grant may hold.
const maxPatterns = 256

// needs gathers the grants that objects need, by the shared Backend that will serve them.
type needs struct {
	*cluster

	shared   *corev1alpha1.BackendList
	services map[string]*service
}

// A service is a shared Backend, which is nil if somebody has yet to write it, and the grants it needs.
type service struct {
	backend *corev1alpha1.Backend
	grants  []corev1alpha1.Grant
}

// brokerObject is a User or a Vhost.
type brokerObject interface {
	BrokerReference() *brokerv1alpha1.RabbitmqClusterReference
}

func (n *needs) add(ctx context.Context, object client.Object) error {
	synced, ok := object.(corev1alpha1.Object)
	if !ok || synced.SyncSpec().BackendRef != nil || object.GetNamespace() == n.OperatorNamespace {
		return nil
	}
	if definition, ok := object.(*secretsv1alpha1.SecretDefinition); ok && len(definition.Spec.KeysMap) == 0 {
		return nil // It only generates.
	}
	if n.shared == nil {
		n.shared, n.services = &corev1alpha1.BackendList{}, map[string]*service{}
		err := n.api.List(ctx, n.shared, client.InNamespace(n.OperatorNamespace))
		if apierrors.IsForbidden(err) {
			n.Report.Line(terminal.Yellow, fmt.Sprintf("  note: you may not list the Backends in namespace %s, so the grants are written as if it had none; applying a Backend replaces one of its name", n.OperatorNamespace))
		} else if err != nil && !meta.IsNoMatchError(err) {
			return fmt.Errorf("listing the shared Backends: %w", err)
		}
	}
	kind := corev1alpha1.Kind(object.GetObjectKind().GroupVersionKind().Kind)
	switch object.(type) {
	case principal:
		kind = corev1alpha1.KindGroup
	case *brokerv1alpha1.Vhost:
		kind = corev1alpha1.KindUser
	}
	title := "the Backend that is the default for " + string(kind)
	backend := n.find(func(spec corev1alpha1.BackendSpec) bool { return slices.Contains(spec.DefaultFor, kind) })
	if onBroker, ok := object.(brokerObject); ok && onBroker.BrokerReference() != nil {
		ref := onBroker.BrokerReference()
		if ref.Namespace == "" || ref.Namespace == object.GetNamespace() {
			return nil // It brings its own credentials.
		}
		var err error
		if title, backend, err = n.broker(ctx, ref); err != nil {
			return err
		}
	}
	if backend != nil {
		title = backend.Name
	}
	if n.services[title] == nil {
		n.services[title] = &service{backend: backend}
	}
	n.services[title].add(n.grantFor(object))
	return nil
}

func (n *needs) find(match func(corev1alpha1.BackendSpec) bool) *corev1alpha1.Backend {
	for i := range n.shared.Items {
		if match(n.shared.Items[i].Spec) {
			return &n.shared.Items[i]
		}
	}
	return nil
}

// broker finds the shared Backend for a broker in another namespace. A RabbitmqCluster's can be made up.
func (n *needs) broker(ctx context.Context, ref *brokerv1alpha1.RabbitmqClusterReference) (title string, _ *corev1alpha1.Backend, _ error) {
	if ref.ConnectionSecret != nil {
		key, secret := client.ObjectKey{Namespace: ref.Namespace, Name: ref.ConnectionSecret.Name}, &corev1.Secret{}
		if err := n.api.Get(ctx, key, secret); client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err) {
			return "", nil, err
		}
		address := strings.TrimRight(strings.TrimSpace(string(secret.Data["uri"])), "/")
		return "a shared Backend for the broker in Secret " + key.String(), n.find(func(spec corev1alpha1.BackendSpec) bool {
			return spec.RabbitMQ != nil && address != "" && strings.EqualFold(strings.TrimRight(string(spec.RabbitMQ.URL), "/"), address)
		}), nil
	}
	made := &corev1alpha1.Backend{}
	made.Namespace, made.Name = n.OperatorNamespace, ref.Namespace+"."+ref.Name
	made.Spec.RabbitMQ = &corev1alpha1.RabbitMQ{ClusterRef: &corev1alpha1.ClusterRef{Name: ref.Name, Namespace: ref.Namespace}}
	return "", cmp.Or(n.find(func(spec corev1alpha1.BackendSpec) bool {
		to := cmp.Or(spec.RabbitMQ, &corev1alpha1.RabbitMQ{}).ClusterRef
		return to != nil && to.Name == ref.Name && cmp.Or(to.Namespace, n.OperatorNamespace) == ref.Namespace
	}), made), nil
}

// grantFor returns the narrowest grant that covers an object.
func (n *needs) grantFor(object client.Object) corev1alpha1.Grant {
	warn := func(format string, args ...any) {
		n.Report.Line(terminal.Yellow, describe(object)+": note: "+fmt.Sprintf(format, args...))
	}
	// A tenant wrote these, and must not be able to write a pattern.
	exactly := func(names ...string) corev1alpha1.Patterns {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			pattern := strings.Contains(name, "*") || strings.Contains(name, "{namespace}")
			if pattern {
				warn("%q would be a pattern in a grant, so it is left out of the one for this object", name)
			}
			return pattern || name == ""
		})
	}
	grant := corev1alpha1.Grant{Namespaces: corev1alpha1.Patterns{object.GetNamespace()}}
	switch object := object.(type) {
	case *secretsv1alpha1.SecretDefinition:
		grant.Secrets = &corev1alpha1.SecretsGrant{}
		for _, source := range object.Spec.KeysMap {
			grant.Secrets.Paths = append(grant.Secrets.Paths, exactly(source.Path)...)
		}
	case *brokerv1alpha1.User:
		grant.Users = &corev1alpha1.UsersGrant{Names: exactly(object.Spec.Username), Tags: exactly(object.Spec.Tags...), Adopt: true}
		for _, entry := range object.Spec.Permissions {
			grant.Users.VHosts = append(grant.Users.VHosts, exactly(string(entry.VHost))...)
		}
		for _, entry := range object.Spec.TopicPermissions {
			grant.Users.VHosts = append(grant.Users.VHosts, exactly(string(entry.VHost))...)
		}
	case *brokerv1alpha1.Vhost:
		grant.VHosts = &corev1alpha1.VHostsGrant{Names: exactly(string(object.Spec.Name)), Adopt: true}
		for _, policy := range object.Spec.Policies {
			definition, _ := broker.ParseDefinition(policy.Definition.Raw) // The operator refuses one that is wrong.
			grant.VHosts.PolicyKeys = append(grant.VHosts.PolicyKeys, exactly(definition.Keys()...)...)
		}
	case principal:
		grantPrincipal(&grant, object, exactly, warn)
	case *iamv1alpha1.Group:
		spec := object.Spec
		grant.Groups = &corev1alpha1.GroupsGrant{
			Names: exactly(spec.Name), Members: exactly(spec.Users...), Policies: exactly(spec.Policies...),
			InlinePolicies: len(spec.InlinePolicies) > 0, Adopt: true,
		}
		if path := strings.Trim(spec.Path, "/"); path != "" {
			grant.Groups.Paths = exactly("/" + path + "/")
		}
		if spec.Users == nil || len(spec.Users) > maxPatterns {
			grant.Groups.Members = corev1alpha1.Patterns{"*"}
			warn("its grant allows any member, as adoption must cover those it has; narrow that after the hand-over")
		}
	}
	for _, list := range listsOf(&grant) {
		*list = union(*list, nil)
	}
	return grant
}

// add widens the last grant if that is for the same namespace and kind, and has room.
func (s *service) add(grant corev1alpha1.Grant) {
	if principalsOf(&grant) != nil {
		s.addPrincipal(grant)
		return
	}
	if last := len(s.grants) - 1; last >= 0 && s.grants[last].Namespaces[0] == grant.Namespaces[0] {
		wider := s.grants[last].DeepCopy()
		lists, more := listsOf(wider), listsOf(&grant)
		// Members are not pooled, or one group's would be allowed into all.
		fits := len(lists) == len(more) && (grant.Groups == nil ||
			slices.Equal(grant.Groups.Members, wider.Groups.Members) && grant.Groups.InlinePolicies == wider.Groups.InlinePolicies)
		for i := 0; fits && i < len(lists); i++ {
			*lists[i] = union(*lists[i], *more[i])
			fits = len(*lists[i]) <= maxPatterns
		}
		if fits {
			s.grants[last] = *wider
			return
		}
	}
	s.grants = append(s.grants, grant)
}

func listsOf(grant *corev1alpha1.Grant) []*corev1alpha1.Patterns {
	switch {
	case grant.Secrets != nil:
		return []*corev1alpha1.Patterns{&grant.Secrets.Paths}
	case grant.Users != nil:
		return []*corev1alpha1.Patterns{&grant.Users.Names, &grant.Users.VHosts, &grant.Users.Tags}
	case grant.VHosts != nil:
		return []*corev1alpha1.Patterns{&grant.VHosts.Names, &grant.VHosts.PolicyKeys}
	case grant.Groups != nil:
		return []*corev1alpha1.Patterns{&grant.Groups.Names, &grant.Groups.Members, &grant.Groups.Paths, &grant.Groups.Policies}
	default:
		return nil
	}
}

func union(a, b corev1alpha1.Patterns) corev1alpha1.Patterns {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// result returns the Backends with the grants that they lacked, and as text the grants that have no Backend.
func (n *needs) result(check func(client.Object) error) (backends []*corev1alpha1.Backend, loose []byte, err error) {
	for _, title := range slices.Sorted(maps.Keys(n.services)) {
		s := n.services[title]
		if s.backend != nil {
			for _, grant := range s.grants {
				if !slices.ContainsFunc(s.backend.Spec.Grants, func(have corev1alpha1.Grant) bool { return equality.Semantic.DeepEqual(have, grant) }) {
					s.backend.Spec.Grants = append(s.backend.Spec.Grants, grant)
				}
			}
			if err := n.asManifest(s.backend); err != nil {
				return nil, nil, err
			}
			refusal := check(s.backend)
			if refusal == nil {
				backends = append(backends, s.backend)
				continue
			}
			title = "Backend " + title + ", once they are combined with patterns"
			n.Report.Line(terminal.Yellow, fmt.Sprintf("%s: note: its grants are in grants.txt, because %v", describe(s.backend), refusal))
		}
		text, err := kubeyaml.Marshal(corev1alpha1.BackendSpec{Grants: s.grants})
		if err != nil {
			return nil, nil, err
		}
		loose = fmt.Appendf(loose, "---\n# For the spec of %s.\n%s", title, text)
	}
	return backends, loose, nil
}
