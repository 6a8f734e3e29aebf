package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

// backendFlags gives backends without Backend objects. Credentials come from the environment,
// since a command line is visible to other processes.
type backendFlags struct {
	vault    vaultFlags
	azure    azureFlags
	rabbitMQ rabbitMQFlags
	aws      awsFlags
}

func (f *backendFlags) register(set *pflag.FlagSet) {
	f.vault.register(set)
	f.azure.register(set)
	f.rabbitMQ.register(set)
	f.aws.register(set)
}

// complete returns the backends that were asked for. Those of other kinds are not even checked.
func (f *backendFlags) complete(kinds []corev1alpha1.Kind) (map[corev1alpha1.Kind]controllers.FlagBackend, error) {
	sources := map[corev1alpha1.Kind]func() (*controllers.FlagBackend, error){
		corev1alpha1.KindUser:             f.rabbitMQ.backend,
		corev1alpha1.KindGroup:            f.aws.backend,
		corev1alpha1.KindSecretDefinition: f.store,
	}
	backends := map[corev1alpha1.Kind]controllers.FlagBackend{}
	for _, kind := range kinds {
		backend, err := sources[kind]()
		if err != nil {
			return nil, err
		}
		if backend != nil {
			backends[kind] = *backend
		}
	}
	return backends, nil
}

func (f *backendFlags) store() (*controllers.FlagBackend, error) {
	vault, vaultErr := f.vault.backend()
	azure, azureErr := f.azure.backend()
	if vault != nil && azure != nil {
		return nil, errors.New("--vault.url (or VAULT_ADDR) and --azure-kv.name (or AZURE_KV_NAME) are both set; keep one, and give the other store a Backend")
	}
	return cmp.Or(vault, azure), errors.Join(vaultErr, azureErr)
}

type rabbitMQFlags struct{ url, amqpURL, caFile string }

func (f *rabbitMQFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.url, "rabbitmq.url", "", "address of a broker's management API, with RABBITMQ_USERNAME and RABBITMQ_PASSWORD")
	set.StringVar(&f.amqpURL, "rabbitmq.amqp-url", "", "address that applications connect to (default the management API's host)")
	set.StringVar(&f.caFile, "rabbitmq.ca-file", "", "PEM file of the authorities to trust for the management API (default the system's)")
}

func (f *rabbitMQFlags) backend() (*controllers.FlagBackend, error) {
	if f.url == "" {
		return nil, nil
	}
	address, addressErr := parseURL("--rabbitmq.url", f.url, "http")
	credentials, credentialsErr := fromEnvironment("--rabbitmq.url", "username", "RABBITMQ_USERNAME", "password", "RABBITMQ_PASSWORD")
	tls, tlsErr := trust("--rabbitmq.ca-file", f.caFile)
	amqp, amqpErr := parseURL("--rabbitmq.amqp-url", f.amqpURL, "amqp")
	return &controllers.FlagBackend{
		Spec:        corev1alpha1.BackendSpec{RabbitMQ: &corev1alpha1.RabbitMQ{URL: address, AMQPURL: string(amqp), TLS: tls}},
		Credentials: credentials,
	}, errors.Join(addressErr, credentialsErr, tlsErr, amqpErr)
}

type awsFlags struct {
	region string
	qps    int32
}

func (f *awsFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.region, "aws.region", "", "region of the AWS account for Groups and Memberships, with the SDK's usual credentials and AWS_ENDPOINT_URL")
	set.Int32Var(&f.qps, "aws.qps", 10, "most requests per second to that account; 0 is unlimited")
}

// backend ignores AWS_REGION, which clusters inject into pods that never asked for this.
func (f *awsFlags) backend() (*controllers.FlagBackend, error) {
	region := strings.ToLower(strings.TrimSpace(f.region))
	switch {
	case f.qps < 0:
		return nil, fmt.Errorf("--aws.qps is %d, and must be 0 or more", f.qps)
	case region == "":
		return nil, nil
	case !regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)+$`).MatchString(region):
		return nil, fmt.Errorf("--aws.region is %q, and must be a region such as eu-west-1", f.region)
	}
	tls, err := trust("AWS_CA_BUNDLE", os.Getenv("AWS_CA_BUNDLE"))
	return &controllers.FlagBackend{Spec: corev1alpha1.BackendSpec{QPS: &f.qps, AWS: &corev1alpha1.AWS{Region: region, TLS: tls}}}, err
}

// parseURL accepts nothing, or an address with the scheme or its TLS form. It never quotes the
// address, which may hold a password.
func parseURL(source, value, scheme string) (corev1alpha1.URL, error) {
	if value == "" {
		return "", nil
	}
	u, err := url.Parse(strings.TrimSpace(value))
	if err != nil || u.Scheme != scheme && u.Scheme != scheme+"s" || u.Hostname() == "" {
		return "", fmt.Errorf("%s must be a URL that starts with %s:// or %[2]ss://", source, scheme)
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", fmt.Errorf("%s must hold no credentials, query or fragment", source)
	}
	return corev1alpha1.URL(strings.TrimRight(u.String(), "/")), nil
}

// fromEnvironment reads credentials, given as pairs of a Secret's key and a variable's name.
func fromEnvironment(neededBy string, pairs ...string) (map[string]string, error) {
	credentials := map[string]string{}
	var missing []string
	for i := 0; i < len(pairs); i += 2 {
		key, variable := pairs[i], pairs[i+1]
		if credentials[key] = os.Getenv(variable); credentials[key] == "" {
			missing = append(missing, variable)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("%s needs %s in the environment", neededBy, strings.Join(missing, " and "))
	}
	return credentials, nil
}

// trust reads the authorities in a PEM file, if one is named.
func trust(source, path string) (corev1alpha1.TLS, error) {
	if path == "" {
		return corev1alpha1.TLS{}, nil
	}
	bundle, err := os.ReadFile(path)
	if err != nil {
		return corev1alpha1.TLS{}, fmt.Errorf("%s: %w", source, err)
	}
	return corev1alpha1.TLS{CABundle: string(bundle)}, nil
}
