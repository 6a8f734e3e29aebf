package convert

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// generate carries over an entry of dataFrom that takes its values from a generator.
func (e *externalConversion) generate(ref generatorRef, rewrites []secretsv1alpha1.Rewrite) error {
	rename, err := renamer(rewrites)
	if err != nil {
		return err
	}
	from, g, err := e.generatorFor(e.item, ref)
	if err != nil {
		return err
	}
	if g.ECR == nil && g.Vault == nil {
		return e.draw(g, rename)
	}
	if e.issued() {
		return errors.New("it has credentials issued twice, and a SecretDefinition once; split it in two")
	}
	if err := e.use(from); err != nil {
		return err
	}
	if g.ECR != nil {
		e.registryToken(rename)
		return nil
	}
	post, parameters, err := g.Vault.request()
	if err != nil {
		return err
	}
	in, err := dynamic(e.item, &e.spec, strings.Trim(g.Vault.Path, "/"), post, parameters)
	if err == nil && len(rewrites) > 0 && e.spec.Certificate == nil {
		err = errors.New("it rewrites the names of what Vault issues; name the keys in template.data instead")
	}
	for name, expression := range in.computed {
		e.inputs.compute(rename(name), expression)
	}
	for _, name := range in.lost {
		e.inputs.lost = append(e.inputs.lost, rename(name))
	}
	e.inputs.added = append(e.inputs.added, in.added...)
	return err
}

// renamer applies rewrites to a name that is known beforehand.
func renamer(rewrites []secretsv1alpha1.Rewrite) (func(string) string, error) {
	expressions := make([]*regexp.Regexp, len(rewrites))
	for i, r := range rewrites {
		var err error
		if expressions[i], err = regexp.Compile(r.Regexp); err != nil {
			return nil, fmt.Errorf("the rewrite %q is no regular expression: %w", r.Regexp, err)
		}
	}
	return func(name string) string {
		for i, expression := range expressions {
			name = expression.ReplaceAllString(name, rewrites[i].With)
		}
		return name
	}, nil
}

func (e *externalConversion) registryToken(rename func(string) string) {
	e.spec.RegistryToken = &secretsv1alpha1.RegistryToken{Type: "ECR"}
	e.spec.Type = cmp.Or(e.spec.Type, corev1.SecretTypeOpaque)
	e.inputs.give(rename("username"), "username", "")
	e.inputs.give(rename("password"), "password", "")
	e.inputs.give(rename("proxy_endpoint"), "registry", ` | print "https://"`)
	e.inputs.lost = append(e.inputs.lost, rename("expires_at"))
	e.item.note(issuedAnew, "a registry token")
}

// draw adds a generator's values to spec.generate, and to the item how to get those in use from the Secret.
func (e *externalConversion) draw(g generator, rename func(string) string) error {
	draws, err := g.draws(e.item)
	if e.spec.Generate == nil {
		e.spec.Generate, e.item.Live = map[string]secretsv1alpha1.Generator{}, map[string]Recovery{}
	}
	plain := e.spec.Template == nil || *e.spec.Template.IncludeInputs
	for _, d := range draws {
		key := rename(d.name)
		if _, taken := e.spec.KeysMap[key]; taken || slices.Contains(e.inputs.names(), key) {
			return fmt.Errorf("two of its entries give the key %q; drop the one that loses", key)
		}
		e.spec.Generate[key] = d.Generator
		e.inputs.give(key, key, d.encode)
		live := recoverInput(key, e.templates, plain)
		if d.decode != nil {
			live = live.then(decoding(d.decode))
		}
		e.item.Live[key] = live
		if d.Type == secretsv1alpha1.GeneratorSSHKey {
			public := rename("publicKey")
			e.inputs.give(public, key+".pub", "")
			e.item.Live[key+".pub"] = recoverInput(public, e.templates, plain)
		}
	}
	return err
}
