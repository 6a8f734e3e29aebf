package scope

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	kjson "sigs.k8s.io/json"
)

const (
	pageSize = 500
	// The API server ends a watch after once to twice this time, so that one that hangs does not last.
	watchLifetime = 5 * time.Minute
)

// newStreamClient returns a client for any path, which can decode nothing but errors.
func newStreamClient(c cluster.Cluster) (*rest.RESTClient, error) {
	config := metadata.ConfigFor(c.GetConfig())
	config.GroupVersion, config.QPS, config.RateLimiter = &schema.GroupVersion{}, -1, nil
	return rest.RESTClientForConfigAndClient(config, c.GetHTTPClient())
}

// source makes the requests for one kind in one namespace, or with "" in all that are not excluded.
type source struct {
	scope     *Scope
	example   client.Object
	resource  schema.GroupVersionResource
	namespace string
	selector  string
}

func (s *Scope) sourceOf(w watch, namespace string) (source, error) {
	mapping, err := s.api.RESTMapper().RESTMapping(w.kind.GroupKind(), w.kind.Version)
	if err != nil {
		return source{}, err
	}
	var terms []fields.Selector
	if namespace == "" && w.where&Tenants != 0 {
		for _, name := range s.excluded {
			terms = append(terms, fields.OneTermNotEqualSelector("metadata.namespace", name))
		}
	}
	return source{s, w.object, mapping.Resource, namespace, fields.AndSelectors(terms...).String()}, nil
}

func (s source) newObject() client.Object {
	return reflect.New(reflect.TypeOf(s.example).Elem()).Interface().(client.Object)
}

func (s source) metadataOnly() bool {
	_, partial := s.example.(*metav1.PartialObjectMetadata)
	return partial
}

// request asks for JSON, or for a kind that is watched by its metadata, for the given form of that as protobuf.
func (s source) request(metadataForm string) *rest.Request {
	root, accept := "/apis", "application/json"
	if s.resource.Group == "" {
		root = "/api"
	}
	if s.metadataOnly() {
		accept = runtime.ContentTypeProtobuf + ";g=meta.k8s.io;v=v1;as=" + metadataForm
	}
	request := s.scope.streams.Get().AbsPath(root, s.resource.Group, s.resource.Version).
		NamespaceIfScoped(s.namespace, s.namespace != "").Resource(s.resource.Resource).SetHeader("Accept", accept)
	if s.selector != "" {
		request.Param("fieldSelector", s.selector)
	}
	return request
}

// list visits every object as it is now, and returns the version to watch from.
func (s source) list(ctx context.Context, visit func(client.Object)) (version string, err error) {
	for page := (metav1.ListMeta{}); ; {
		request := s.request("PartialObjectMetadataList").Param("limit", strconv.Itoa(pageSize))
		if page.Continue != "" {
			request.Param("continue", page.Continue)
		}
		body, err := request.Stream(ctx)
		if err != nil {
			return "", err
		}
		if s.metadataOnly() {
			page, err = decodeMetadataList(body, visit)
		} else {
			page, err = decodeList(body, s.newObject, visit)
		}
		if err := errors.Join(err, body.Close()); err != nil {
			return "", fmt.Errorf("listing %s: %w", s.resource.Resource, err)
		}
		if page.Continue == "" {
			return page.ResourceVersion, nil
		}
	}
}

// decodeList holds one item at a time, since a page of large objects would fill the memory.
func decodeList(body io.Reader, newObject func() client.Object, visit func(client.Object)) (page metav1.ListMeta, err error) {
	decoder := kjson.NewDecoderCaseSensitivePreserveInts(body)
	// within reads the brackets of an object or array, and calls read for each member.
	within := func(read func() error) error {
		if opening, err := decoder.Token(); err != nil || opening == nil {
			return err
		}
		for decoder.More() {
			if err := read(); err != nil {
				return err
			}
		}
		_, err := decoder.Token()
		return err
	}
	item := func() error {
		object := newObject()
		if err := decoder.Decode(object); err != nil {
			return err
		}
		visit(object)
		return nil
	}
	err = within(func() error {
		switch field, err := decoder.Token(); {
		case err != nil:
			return err
		case field == "items":
			return within(item)
		case field == "metadata":
			return decoder.Decode(&page)
		default:
			return decoder.Decode(new(any))
		}
	})
	return page, err
}

// watch opens the stream of the changes since a version.
func (s source) watch(ctx context.Context, version string) (io.ReadCloser, error) {
	lifetime := watchLifetime + rand.N(watchLifetime)
	return s.request("PartialObjectMetadata").Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", version).Param("timeoutSeconds", strconv.Itoa(int(lifetime.Seconds()))).Stream(ctx)
}

// change is one entry of a watch. It has no Type if the watch has ended.
type change struct {
	Type   apiwatch.EventType `json:"type"`
	Object client.Object      `json:"object"`
}

// decodeWatch returns a function that reads the next change.
func (s source) decodeWatch(body io.Reader) func() (change, error) {
	if s.metadataOnly() {
		return func() (change, error) { return decodeMetadataChange(body) }
	}
	decoder := kjson.NewDecoderCaseSensitivePreserveInts(body)
	return func() (change, error) {
		next := change{Object: s.newObject()}
		err := decoder.Decode(&next)
		return next, err
	}
}
