package secretdefinition

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
)

func valueFormat(definition *secretsv1alpha1.SecretDefinition) (decode.Format, error) {
	switch format := definition.Annotations[secretsv1alpha1.ValueFormatAnnotation]; format {
	case "":
		return decode.Plain, nil
	case secretsv1alpha1.ValueFormatExternalSecrets:
		return decode.ExternalSecrets, nil
	case secretsv1alpha1.ValueFormatVaultSecretsOperator:
		return decode.VaultSecretsOperator, nil
	default:
		return decode.Plain, invalid("the annotation %s is %.64q; write %s or %s, or remove it",
			secretsv1alpha1.ValueFormatAnnotation, format, secretsv1alpha1.ValueFormatExternalSecrets, secretsv1alpha1.ValueFormatVaultSecretsOperator)
	}
}

// extractFields imports fields as the dataFrom.extract of External Secrets does.
func (c *collector) extractFields(from fieldImport, fields map[string]*decode.Value) error {
	taken := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		key := from.prefix + strings.Map(keyCharacter, name)
		if key == "" || !from.selects(name) {
			continue
		}
		if first, clash := taken[key]; clash {
			return invalid("%s: the fields %.128q and %.128q would both be the key %.128q; exclude one", from.entry, first, name, key)
		}
		taken[key] = name
		if err := c.pick(key, pick{from: &from.source, field: name, text: fields[name].Extracted}); err != nil {
			return err
		}
	}
	return nil
}

// keyCharacter keeps the letters of every script, which a template's input may have.
func keyCharacter(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsNumber(r) || r == '-' || r == '.' {
		return r
	}
	return '_'
}
