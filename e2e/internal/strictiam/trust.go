package strictiam

import (
	"encoding/json"
	"slices"
	"strings"
)

// checkTrust checks a trust policy's size and outline. Its statements must come as a list.
func checkTrust(document string) *Fault {
	var policy struct {
		Statement []struct {
			Effect    string
			Principal map[string]json.RawMessage
			Action    json.RawMessage
			Resource  json.RawMessage
		}
	}
	if json.Unmarshal([]byte(document), &policy) != nil || len(policy.Statement) == 0 {
		return malformed("Syntax errors in policy.")
	}
	for _, statement := range policy.Statement {
		switch {
		case statement.Effect != "Allow" && statement.Effect != "Deny":
			return malformed("Invalid effect.")
		case len(statement.Principal) == 0:
			return malformed("Missing required field Principal")
		case statement.Resource != nil:
			return malformed("Has prohibited field Resource")
		case !strings.Contains(string(statement.Action), `"sts:`):
			return malformed("AssumeRole policy may only specify STS AssumeRole actions.")
		}
	}
	if documentSize(document) > trustCharacters {
		return overQuota("ACLSizePerRole", trustCharacters)
	}
	return nil
}

// reformat changes all that carries no meaning, since IAM does not return a trust policy as it was
// written: spacing, the order of keys and of lists of strings, and the brackets around a single string.
func reformat(document string) string {
	var policy any
	if json.Unmarshal([]byte(document), &policy) != nil {
		return document
	}
	out, _ := json.MarshalIndent(rearrange(policy), "", " ") // It was JSON a moment ago.
	return string(out)
}

func rearrange(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = rearrange(inner)
		}
	case []any:
		texts := 0
		for i, inner := range value {
			if _, ok := inner.(string); ok {
				texts++
			}
			value[i] = rearrange(inner)
		}
		if texts == 1 && len(value) == 1 {
			return value[0]
		} else if texts > 0 {
			slices.Reverse(value)
		}
	}
	return value
}
