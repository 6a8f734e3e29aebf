// Package policy reads the IAM policies of groups, users and roles, and compares them by meaning.
package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxDepth is about twice as deep as the policy grammar goes.
const maxDepth = 12

// Parse checks a document as a user wrote it and returns the JSON to send to IAM. One that
// is percent-encoded as a whole, as IAM's API returns them, is decoded; in any other, % and +
// stand for themselves.
func Parse(document string) (string, error) {
	document = strings.TrimSpace(document)
	if strings.HasPrefix(document, "%") {
		decoded, err := url.PathUnescape(document)
		if err != nil {
			return "", errors.New("it is neither JSON nor percent-encoded JSON")
		}
		document = strings.TrimSpace(decoded)
	}
	_, err := meaning(document)
	return document, err
}

// Equal reports whether two JSON documents say the same. It disregards whitespace, the order
// of keys and list items, repeated items, a list around a single item, and quotes around a
// number or boolean.
func Equal(a, b string) bool {
	if a == b {
		return true
	}
	first, errA := meaning(a)
	second, errB := meaning(b)
	return errA == nil && errB == nil && first == second
}

func meaning(document string) (string, error) {
	// Unmarshal, unlike a Decoder, also refuses text that follows the document.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(document), new(json.RawMessage))); ok {
		return "", fmt.Errorf("it is not valid JSON at byte %d", syntax.Offset)
	}
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	var object map[string]any
	if err := decoder.Decode(&object); err != nil || object == nil {
		return "", errors.New("it is not a JSON object")
	}
	return canonical(object, maxDepth)
}

func canonical(value any, depth int) (string, error) {
	if depth == 0 {
		return "", fmt.Errorf("it nests more than %d levels deep", maxDepth)
	}
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			part, err := canonical(value[key], depth-1)
			if err != nil {
				return "", err
			}
			parts = append(parts, strconv.Quote(key)+":"+part)
		}
		return "{" + strings.Join(parts, ",") + "}", nil
	case []any:
		for _, item := range value {
			part, err := canonical(item, depth-1)
			if err != nil {
				return "", err
			}
			parts = append(parts, part)
		}
		slices.Sort(parts)
		if parts = slices.Compact(parts); len(parts) == 1 {
			return parts[0], nil
		}
		return "[" + strings.Join(parts, ",") + "]", nil
	case nil:
		return "null", nil
	default:
		return strconv.Quote(fmt.Sprint(value)), nil
	}
}
