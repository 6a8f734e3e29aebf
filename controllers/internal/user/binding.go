package user

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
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
	data := merged(existing, map[string][]byte{
		"type":      []byte("rabbitmq"),
		"provider":  []byte("rabbitmq"),
		"host":      []byte(at.host),
		"port":      []byte(at.port),
		usernameKey: []byte(username),
		passwordKey: []byte(password),
		"uri":       []byte(at.scheme + "://" + login + "@" + net.JoinHostPort(at.host, at.port) + "/" + escape(vhost)),
	})
	if password == "" {
		delete(data, passwordKey)
	}
	return data
}

// escape leaves only unreserved characters, since clients disagree about the rest, + above all.
func escape(text string) string {
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}
