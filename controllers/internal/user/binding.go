package user

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
	"github.com/credkeel/credkeel/controllers/internal/secret"
)

// address is where applications reach a broker.
type address struct {
	scheme, host, port string
}

func amqpAddress(backend *corev1alpha1.RabbitMQ) (address, error) {
	parsed, err := url.Parse(cmp.Or(backend.AMQPURL, string(backend.URL)))
	if err != nil || parsed.Hostname() == "" {
		return address{}, failure.New(corev1alpha1.ReasonInvalidSpec, "the Backend's amqpURL or url is not a valid address; correct it")
	}
	at := address{scheme: "amqp", host: parsed.Hostname(), port: "5672"}
	if parsed.Scheme == "amqps" || parsed.Scheme == "https" {
		at.scheme, at.port = "amqps", "5671"
	}
	if backend.AMQPURL != "" {
		at.port = cmp.Or(parsed.Port(), at.port)
	}
	return at, nil
}

func uriVHost(spec brokerv1alpha1.UserSpec) string {
	switch {
	case spec.Secret != nil && spec.Secret.VHost != "":
		return string(spec.Secret.VHost)
	case len(spec.Permissions) > 0:
		return string(spec.Permissions[0].VHost)
	default:
		return "/"
	}
}

// bindingData returns the content of the generated Secret, in which keys that others added to
// existing stay. With no clear password there is no such key, and none in the uri.
func bindingData(existing map[string][]byte, at address, username, password, vhost string) map[string][]byte {
	login := escape(username)
	if password != "" {
		login += ":" + escape(password)
	}
	return merged(loginData(existing, username, password), map[string][]byte{
		"type":     []byte("rabbitmq"),
		"provider": []byte("rabbitmq"),
		"host":     []byte(at.host),
		"port":     []byte(at.port),
		"uri":      []byte(at.scheme + "://" + login + "@" + net.JoinHostPort(at.host, at.port) + "/" + escape(vhost)),
	})
}

// adoptedBare reports whether a Secret came from elsewhere with a login and no address. It is
// given no more keys: under envFrom, each would become a variable in its applications.
func adoptedBare(owner secret.Owner, found *corev1.Secret) bool {
	return found != nil && len(found.Data[usernameKey]) > 0 && len(found.Data["uri"]) == 0 &&
		(!owner.Owns(found) || secret.Retained(found, ""))
}

// bare reports whether the generated Secret holds only a login, and so is no Service Binding.
func (t *task) bare() bool {
	shape := t.pass.Object.Spec.Secret
	return t.pass.DropIn() || (shape == nil || shape.VHost == "") && adoptedBare(t.pass.Owner, t.secrets.generated)
}

// loginData is bindingData without the address.
func loginData(existing map[string][]byte, username, password string) map[string][]byte {
	data := merged(existing, map[string][]byte{usernameKey: []byte(username), passwordKey: []byte(password)})
	if password == "" {
		delete(data, passwordKey)
	}
	return data
}

// escape leaves only unreserved characters, since clients disagree about the rest, + above all.
func escape(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}
