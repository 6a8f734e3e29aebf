package harness

import "strings"

// Option shapes how an operator is started.
type Option func(*launch)

type launch struct {
	binary, namespace, token string
	args, flags, env         []string
	proxy                    *Proxy
}

// Options is several options as one.
func Options(opts ...Option) Option {
	return func(l *launch) {
		for _, opt := range opts {
			opt(l)
		}
	}
}

// Flags adds flags, written as --name=value. Of two with one name, the later wins.
func Flags(flags ...string) Option {
	return func(l *launch) { l.flags = append(l.flags, flags...) }
}

// Args gives a container's arguments, which are passed as they are, in place of
// "run" and --namespace.
func Args(args ...string) Option {
	return func(l *launch) { l.args = args }
}

// Env adds NAME=value pairs to an environment that is otherwise nearly empty.
func Env(pairs ...string) Option {
	return func(l *launch) { l.env = append(l.env, pairs...) }
}

// Watch sets --watch-namespaces, without which only a PrivateCluster takes an operator.
func Watch(namespaces ...string) Option {
	return Flags("--watch-namespaces=" + strings.Join(namespaces, ","))
}

// Controllers sets --controllers.
func Controllers(names ...string) Option {
	return Flags("--controllers=" + strings.Join(names, ","))
}

// InNamespace gives the operator's own namespace, in place of a fresh one.
func InNamespace(namespace string) Option {
	return func(l *launch) { l.namespace = namespace }
}

// As logs in to Kubernetes with a token from Harness.Token, not as the administrator.
func As(token string) Option {
	return func(l *launch) { l.token = token }
}

// Through reaches Kubernetes through a proxy from Harness.KubernetesProxy.
func Through(proxy *Proxy) Option {
	return func(l *launch) { l.proxy = proxy }
}

// Binary runs another build of credkeel.
func Binary(path string) Option {
	return func(l *launch) { l.binary = path }
}

// WithVault gives the operator Vault by flags, with the root token. Here and
// below, a url replaces the server's own, as with a Proxy.
func (h *Harness) WithVault(url ...string) Option {
	return func(l *launch) {
		Flags("--vault.url="+firstOr(url, h.Stack.Vault.URL), "--vault.auth-method=token")(l)
		Env("VAULT_TOKEN=" + h.Stack.Vault.Token)(l)
	}
}

// WithRabbitMQ gives the operator RabbitMQ by flags, as its administrator.
func (h *Harness) WithRabbitMQ(url ...string) Option {
	return func(l *launch) {
		broker := h.Stack.RabbitMQ
		Flags("--rabbitmq.url=" + firstOr(url, broker.URL))(l)
		Env("RABBITMQ_USERNAME="+broker.Username, "RABBITMQ_PASSWORD="+broker.Password)(l)
	}
}

// WithAWS gives the operator moto by flags, without a rate limit.
func (h *Harness) WithAWS(url ...string) Option {
	return func(l *launch) {
		aws := h.Stack.AWS
		Flags("--aws.region="+aws.Region, "--aws.qps=0")(l)
		Env("AWS_ENDPOINT_URL="+firstOr(url, aws.URL), "AWS_ACCESS_KEY_ID="+aws.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+aws.SecretAccessKey)(l)
	}
}

func firstOr(values []string, fallback string) string {
	if len(values) > 0 {
		return values[0]
	}
	return fallback
}
