package content

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/typed"
	"github.com/credkeel/credkeel/controllers/internal/text"
)

// Render returns the Secret's data. issued is nil without dynamic and certificate. existing is the
// Secret as it is, or nil. Its data stays if it differs only by empty rows.
func (in *Inputs) Render(issued map[string][]byte, existing *corev1.Secret) (map[string][]byte, error) {
	data, err := in.spec.render(in.values, issued)
	if err == nil && in.withEmptyRows != nil && existing != nil {
		if with, err := in.spec.render(in.withEmptyRows, issued); err == nil && maps.EqualFunc(with, existing.Data, bytes.Equal) {
			return with, nil
		}
	}
	return data, err
}

// render lets issued values win over dataFrom, but not over keysMap and generate.
func (s *Spec) render(inputs, issued map[string][]byte) (map[string][]byte, error) {
	data := maps.Clone(inputs)
	maps.Copy(data, issued)
	for _, name := range s.keyNames() {
		if value, ok := inputs[name]; ok {
			data[name] = value
		}
	}
	if s.templates != nil {
		rendered, err := s.renderTemplates(data)
		if err != nil {
			return nil, invalid("%w", err)
		}
		if !s.includeInputs {
			clear(data)
		}
		maps.Copy(data, rendered)
	}
	if err := checkData(data); err != nil {
		return nil, err
	}
	if err := typed.Check(s.Secret.Type, data); err != nil {
		return nil, invalid("%w", err)
	}
	return data, nil
}

// keyNames returns the keys of keysMap, and those that rank with them.
func (s *Spec) keyNames() []string {
	names := s.Generators.names()
	for _, key := range s.keys {
		names = append(names, key.name)
	}
	return names
}

func checkData(data map[string][]byte) error {
	if _, nameless := data[""]; nameless {
		return invalid("dataFrom imports a field that has a value and no name; name it in the store, or list the other fields in include")
	}
	var unfit []string
	size := 0
	for name, value := range data {
		size += len(value)
		if len(validation.IsConfigMapKey(name)) > 0 {
			unfit = append(unfit, fmt.Sprintf("%.128q", name))
		}
	}
	if len(unfit) > 0 {
		slices.Sort(unfit)
		return invalid("dataFrom imports %s, but a Secret key is up to 253 letters, digits, '-', '_' and '.'; exclude such fields, and give them other names in keysMap",
			text.Sample(unfit, ", "))
	}
	if size > corev1.MaxSecretSize {
		return errTooLarge
	}
	return nil
}

var errTooLarge = invalid("the values come to more than the 1 MiB that a Secret can hold; split the definition")

// Recipe is everything besides the issued values that Render depends on.
func (in *Inputs) Recipe() []map[string][]byte { return in.spec.recipe(in.values) }

// HasRecipe reports whether matches accepts the Recipe, with or without empty rows.
func (in *Inputs) HasRecipe(matches func(recipe []map[string][]byte) bool) bool {
	return matches(in.Recipe()) || in.withEmptyRows != nil && matches(in.spec.recipe(in.withEmptyRows))
}

// A digest of recipe is kept in the ledger: spelling it another way would have credentials issued anew.
func (s *Spec) recipe(inputs map[string][]byte) []map[string][]byte {
	templates, settings := map[string][]byte{}, map[string][]byte{"/type": []byte(s.Secret.Type), "/inputs": strconv.AppendBool(nil, s.includeInputs)}
	for name, text := range s.templateText {
		templates[name] = []byte(text)
	}
	if s.format != decode.Plain {
		settings["/format"] = []byte(strconv.Itoa(int(s.format)))
	}
	for _, name := range s.keyNames() {
		settings[name] = nil
	}
	return []map[string][]byte{inputs, templates, settings}
}
