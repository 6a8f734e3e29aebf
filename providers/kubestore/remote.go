package kubestore

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/credkeel/credkeel/providers"
)

const (
	// pageSize is small because metadata can hold a whole Secret, in kubectl's last-applied annotation.
	pageSize = "100"

	asJSON     = "application/json"
	asMetadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

// remote is the API server of another cluster.
type remote struct {
	http *http.Client
	url  string
	// token is empty if a client certificate is the login.
	token string
}

func newRemote(connection providers.Connection) (*remote, error) {
	spec := connection.Spec.Kubernetes
	r := &remote{http: connection.HTTP, url: strings.TrimRight(string(spec.URL), "/")}
	if spec.SecretRef == nil && spec.ClientCertSecretRef != nil {
		return r, nil
	}
	r.token = strings.TrimSpace(strings.TrimPrefix(connection.Credentials["token"], "\ufeff"))
	if r.token == "" || strings.ContainsFunc(r.token, func(c rune) bool { return c <= ' ' || c >= unicode.MaxASCII }) {
		return nil, providers.Errorf(providers.ErrInvalid, "the login's key token is empty, or holds a space, a line break or text that is not ASCII; store the bare token")
	}
	return r, nil
}

// Check asks for what every account that is logged in may read.
func (r *remote) Check(ctx context.Context) error {
	var versions metav1.APIVersions
	if _, err := r.get(ctx, "/api", asJSON, "read the API's versions", &versions); err != nil {
		return err
	}
	if versions.Kind != "APIVersions" {
		return notAnAPIServer()
	}
	return nil
}

func (*remote) Close() error { return nil }

func (r *remote) Data(ctx context.Context, namespace, name string, _ bool) (map[string][]byte, error) {
	var secret corev1.Secret
	refusal, err := r.get(ctx, secretsOf(namespace)+"/"+name, asJSON, fmt.Sprintf("get Secret %s/%s", namespace, name), &secret)
	switch about := refusal.Details; {
	// A wrong address gives a 404 too, even from an API server, but none that names the Secret.
	case refusal.Reason == metav1.StatusReasonNotFound && about != nil && about.Kind == "secrets" && about.Name == name:
		return nil, providers.Errorf(providers.ErrNotFound, "Secret %s/%s does not exist in the other cluster; create it, or correct the path", namespace, name)
	case err != nil:
		return nil, err
	case secret.Kind != "Secret" || secret.Namespace != namespace || secret.Name != name:
		return nil, notAnAPIServer()
	case secret.Type == corev1.SecretTypeServiceAccountToken:
		return nil, providers.Errorf(providers.ErrDenied, "Secret %s/%s holds a ServiceAccount token, which Credkeel never copies; name another", namespace, name)
	}
	return secret.Data, nil
}

func (r *remote) Names(ctx context.Context, namespace string, selector labels.Selector, page string) (names []string, next string, err error) {
	query := url.Values{
		"labelSelector": {selector.String()}, "fieldSelector": {"type!=" + string(corev1.SecretTypeServiceAccountToken)},
		"limit": {pageSize}, "continue": {page},
	}
	// An item of the list's own type takes hundreds of bytes, however little a server sent for it.
	var list struct {
		Kind     string
		Metadata struct{ Continue string }
		Items    []struct{ Metadata struct{ Name string } }
	}
	if _, err := r.get(ctx, secretsOf(namespace)+"?"+query.Encode(), asMetadata, "list the Secrets of namespace "+namespace, &list); err != nil {
		return nil, "", err
	}
	if list.Kind != "PartialObjectMetadataList" {
		return nil, "", notAnAPIServer()
	}
	for _, item := range list.Items {
		names = append(names, item.Metadata.Name)
	}
	return names, list.Metadata.Continue, nil
}

func secretsOf(namespace string) string { return "/api/v1/namespaces/" + namespace + "/secrets" }

// get decodes a reply of 200 into reply. Along with the error for a 404, it returns the Status that came with that.
func (r *remote) get(ctx context.Context, path, accept, action string, reply any) (refusal metav1.Status, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+path, nil)
	if err != nil {
		return refusal, providers.Errorf(providers.ErrInvalid, "the Backend's url is not a URL; correct it")
	}
	request.Header.Set("Accept", accept)
	request.Header.Set("User-Agent", "credkeel")
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := r.http.Do(request)
	if err != nil {
		return refusal, providers.Unanswered(err)
	}
	defer response.Body.Close()

	switch body := json.NewDecoder(response.Body); response.StatusCode {
	case http.StatusOK:
		if body.Decode(reply) != nil {
			return refusal, notAnAPIServer()
		}
		return refusal, nil
	case http.StatusNotFound:
		if body.Decode(&refusal) != nil || refusal.Kind != "Status" {
			refusal = metav1.Status{}
		}
		return refusal, notAnAPIServer()
	case http.StatusUnauthorized:
		return refusal, providers.Errorf(providers.ErrRejected, "the other cluster does not accept the Backend's login; it may have expired, so replace it")
	case http.StatusForbidden:
		return refusal, providers.Errorf(providers.ErrRejected, "the other cluster does not let the Backend's login %s; allow that in a Role there", action)
	default:
		return refusal, providers.Errorf(providers.ErrUnavailable, "the other cluster answered with status %d when asked to %s", response.StatusCode, action)
	}
}

func notAnAPIServer() error {
	return providers.Errorf(providers.ErrUnavailable, "the reply is not that of a Kubernetes API server; check the Backend's url")
}
