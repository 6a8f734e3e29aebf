package convert

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// vaultDynamicSecretSpec is as much of the Vault Secrets Operator's VaultDynamicSecret as can be carried over.
type vaultDynamicSecretSpec struct {
	vaultSecretSpec `json:",inline"`

	Path             string            `json:"path"`
	Method           string            `json:"requestHTTPMethod"`
	Params           map[string]string `json:"params"`
	RenewalPercent   int               `json:"renewalPercent"`
	Revoke           bool              `json:"revoke"`
	AllowStaticCreds bool              `json:"allowStaticCreds"`
	RefreshAfter     string            `json:"refreshAfter"`
}

func (c *converter) vaultDynamicSecret(item *Item) (client.Object, error) {
	var old vaultDynamicSecretSpec
	if err := item.decode(&old); err != nil {
		return nil, err
	}
	spec, err := old.destination(item)
	if err != nil {
		return nil, err
	}
	if old.Mount == "" || old.Path == "" {
		return nil, errors.New("spec.mount or spec.path is missing")
	}
	// That operator writes whenever there are parameters, whatever the method.
	post := len(old.Params) > 0 || cmp.Or(old.Method, "GET") != "GET"
	in, err := dynamic(item, &spec, strings.Trim(old.Mount, "/")+"/"+strings.Trim(old.Path, "/"), post, old.Params)
	if err != nil {
		return nil, err
	}
	const refusal = "it filters out some of the fields that Vault issues; exclude all of them, and name those to keep in templates"
	if err := old.Destination.Transformation.allOrNone(&spec, refusal); err != nil {
		return nil, err
	}
	if err := in.apply(item, &spec); err != nil {
		return nil, err
	}
	if cmp.Or(old.RenewalPercent, 67) != 67 {
		item.note("a lease is now renewed at two thirds of its time, and not at %d%%", old.RenewalPercent)
	}
	if old.RefreshAfter != "" {
		if spec.RefreshInterval, err = refreshInterval(item, old.RefreshAfter); err != nil {
			return nil, err
		}
	}
	return c.vaultDefinition(item, old.vaultSecretSpec, spec)
}

// vaultPKISecretSpec is as much of a VaultPKISecret as can be carried over.
type vaultPKISecretSpec struct {
	vaultSecretSpec `json:",inline"`

	Role             string   `json:"role"`
	IssuerRef        string   `json:"issuerRef"`
	CommonName       string   `json:"commonName"`
	AltNames         []string `json:"altNames"`
	IPSans           []string `json:"ipSans"`
	URISans          []string `json:"uriSans"`
	TTL              string   `json:"ttl"`
	Format           string   `json:"format"`
	PrivateKeyFormat string   `json:"privateKeyFormat"`
	ExpiryOffset     string   `json:"expiryOffset"`
	Revoke           bool     `json:"revoke"`
	// Clear is only for a Secret that something else makes.
	Clear bool `json:"clear"`
}

func (c *converter) vaultPKISecret(item *Item) (client.Object, error) {
	var old vaultPKISecretSpec
	if err := item.decode(&old); err != nil {
		return nil, err
	}
	spec, err := old.destination(item)
	if err != nil {
		return nil, err
	}
	if old.Mount == "" || old.Role == "" {
		return nil, errors.New("spec.mount or spec.role is missing")
	}
	mount := strings.Trim(old.Mount, "/")
	if old.IssuerRef != "" {
		// That operator leaves "/issue" out of the path, so a reference that works has it.
		mount += "/issuer/" + strings.TrimSuffix(old.IssuerRef, "/issue")
	}
	in, err := certificate(item, &spec, mount+"/issue/"+old.Role, map[string]string{
		"common_name": old.CommonName, "ttl": old.TTL, "format": old.Format, "private_key_format": old.PrivateKeyFormat,
		"alt_names": strings.Join(old.AltNames, ","), "ip_sans": strings.Join(old.IPSans, ","), "uri_sans": strings.Join(old.URISans, ","),
	})
	if err != nil {
		return nil, err
	}
	if in.hidden, err = old.Destination.Transformation.hidden(in.names()); err != nil {
		return nil, err
	}
	if spec.Type == corev1.SecretTypeTLS && spec.Template == nil {
		in.keep(in.added...)
	}
	if err := in.apply(item, &spec); err != nil {
		return nil, err
	}
	if old.ExpiryOffset != "" {
		item.note("a certificate is now replaced at two thirds of its life, and not %s before its end", old.ExpiryOffset)
	}
	if old.Revoke {
		item.note("a certificate is now revoked only on request, with %s", secretsv1alpha1.RevokeAtAnnotation)
	}
	return c.vaultDefinition(item, old.vaultSecretSpec, spec)
}

// hidden returns those of the fields that the filters keep out of the Secret.
func (t transformation) hidden(fields []string) (hidden []string, err error) {
	matches := func(expressions []string, field string) bool {
		return slices.ContainsFunc(expressions, func(expression string) bool {
			matched, wrong := regexp.MatchString(expression, field)
			if wrong != nil {
				err = fmt.Errorf("the filter %q is no regular expression: %w", expression, wrong)
			}
			return matched
		})
	}
	for _, field := range fields {
		if matches(t.Excludes, field) || len(t.Includes) > 0 && !matches(t.Includes, field) {
			hidden = append(hidden, field)
		}
	}
	return hidden, err
}
