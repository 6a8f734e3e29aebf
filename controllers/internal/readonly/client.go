// Package readonly shows a cluster as it would be with some manifests applied, and cannot change it.
package readonly

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Client reads the Secrets, the ConfigMaps and the labels of namespaces that it was told of, and all else from
// the cluster.
type Client struct {
	client.Client
	offline bool

	mu         sync.RWMutex
	secrets    map[client.ObjectKey]*corev1.Secret
	configMaps map[client.ObjectKey]*corev1.ConfigMap
	labels     map[string]map[string]string
	hidden     []types.UID
}

// New returns a client of the cluster, or with a nil config of an empty one.
func New(config *rest.Config, scheme *runtime.Scheme) (*Client, error) {
	c := &Client{
		offline: config == nil,
		secrets: map[client.ObjectKey]*corev1.Secret{}, configMaps: map[client.ObjectKey]*corev1.ConfigMap{}, labels: map[string]map[string]string{},
	}
	options := client.Options{Scheme: scheme}
	if c.offline {
		mapper := meta.NewDefaultRESTMapper(nil)
		for kind := range scheme.AllKnownTypes() {
			mapper.Add(kind, meta.RESTScopeNamespace)
		}
		config, options.Mapper = &rest.Config{}, mapper
	}
	config = rest.CopyConfig(config)
	tokens := regexp.MustCompile(`/api/v1/namespaces/[^/]+/serviceaccounts/[^/]+/token$`)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return guard{next: next, tokens: tokens, offline: c.offline}
	})
	var err error
	c.Client, err = client.New(config, options)
	return c, err
}

// guard lets reads through, and the token requests of Vault logins, which store nothing.
type guard struct {
	next    http.RoundTripper
	tokens  *regexp.Regexp
	offline bool
}

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if !g.offline && (request.Method == http.MethodGet || request.Method == http.MethodPost && g.tokens.MatchString(request.URL.Path)) {
		return g.next.RoundTrip(request)
	}
	if request.Body != nil {
		defer request.Body.Close()
	}
	return nil, errors.New("this command does not write to a cluster")
}

// Assume takes a Secret, a ConfigMap or the labels of a namespace, as applied. It ignores other objects.
func (c *Client) Assume(object client.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch object := object.(type) {
	case *corev1.Secret:
		secret := object.DeepCopy()
		secret.Data = map[string][]byte{}
		maps.Copy(secret.Data, object.Data)
		for key, value := range object.StringData {
			secret.Data[key] = []byte(value)
		}
		c.secrets[client.ObjectKeyFromObject(secret)] = secret
	case *corev1.ConfigMap:
		c.configMaps[client.ObjectKeyFromObject(object)] = object.DeepCopy()
	case *corev1.Namespace:
		c.labels[object.Name] = map[string]string{corev1.LabelMetadataName: object.Name}
		maps.Copy(c.labels[object.Name], object.Labels)
	}
}

// Hide leaves a live object out of lists, as if it had been deleted.
func (c *Client) Hide(object client.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hidden = append(c.hidden, object.GetUID())
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	c.mu.RLock()
	secret, configMap, labels := c.secrets[key], c.configMaps[key], c.labels[key.Name]
	c.mu.RUnlock()
	if into, ok := object.(*corev1.Secret); ok && secret != nil {
		secret.DeepCopyInto(into)
		return nil
	}
	if into, ok := object.(*metav1.PartialObjectMetadata); ok && into.Kind == "Secret" && secret != nil {
		secret.ObjectMeta.DeepCopyInto(&into.ObjectMeta)
		return nil
	}
	if into, ok := object.(*corev1.ConfigMap); ok && configMap != nil {
		configMap.DeepCopyInto(into)
		return nil
	}

	var err error = apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	if !c.offline {
		err = c.Client.Get(ctx, key, object, options...)
	}
	if into, ok := object.(*metav1.PartialObjectMetadata); ok && key.Namespace == "" && labels != nil {
		setLabels(into, labels)
		return client.IgnoreNotFound(err)
	}
	return err
}

// List lists what the cluster holds now, and among metadata the namespaces and Secrets that the client was told of.
func (c *Client) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if c.offline {
		return nil
	}
	metadata, ok := list.(*metav1.PartialObjectMetadataList)
	kind := list.GetObjectKind().GroupVersionKind().Kind
	if err := c.Client.List(ctx, list, options...); err != nil {
		return err
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	switch {
	case ok && kind == "NamespaceList":
		c.addNamespaces(metadata)
	case ok && kind == "SecretList":
		c.addSecrets(metadata, new(client.ListOptions).ApplyOptions(options))
	case len(c.hidden) > 0:
		items, err := meta.ExtractList(list)
		if err != nil {
			return err
		}
		return meta.SetList(list, slices.DeleteFunc(items, func(item runtime.Object) bool {
			return slices.Contains(c.hidden, item.(client.Object).GetUID())
		}))
	}
	return nil
}

// addSecrets takes their namesakes off every page, and puts those that are selected on the last.
func (c *Client) addSecrets(list *metav1.PartialObjectMetadataList, options *client.ListOptions) {
	list.Items = slices.DeleteFunc(list.Items, func(item metav1.PartialObjectMetadata) bool {
		return c.secrets[client.ObjectKeyFromObject(&item)] != nil
	})
	if list.Continue != "" {
		return
	}
	for key, secret := range c.secrets {
		if (options.Namespace == "" || options.Namespace == key.Namespace) &&
			(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(secret.Labels))) &&
			(options.FieldSelector == nil || options.FieldSelector.Matches(fields.Set{"type": string(secret.Type)})) {
			list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: *secret.ObjectMeta.DeepCopy()})
		}
	}
}

func (c *Client) addNamespaces(namespaces *metav1.PartialObjectMetadataList) {
	for name, labels := range c.labels {
		i := slices.IndexFunc(namespaces.Items, func(item metav1.PartialObjectMetadata) bool { return item.Name == name })
		if i < 0 {
			i = len(namespaces.Items)
			namespaces.Items = append(namespaces.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
		setLabels(&namespaces.Items[i], labels)
	}
}
