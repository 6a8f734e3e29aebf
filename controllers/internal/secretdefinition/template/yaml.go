package template

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	// Version 2 reads and writes YAML as Kubernetes and Helm do. Only version 3 shows a document's aliases.
	"go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
)

const (
	yamlGrowth = 8
	// nodeCost is about what the library keeps for one key or value.
	nodeCost = 512

	errYAML    fault = "the value is not YAML"
	errYAMLKey fault = "the YAML has a key that is null or a list, or two that are the same as text; quote its keys"
	errFinite  fault = "the YAML has .inf or .nan; quote it"
)

// decodeYAML gives an empty dict for an empty document.
func (b *budget) decodeYAML(text string, number func(json.Number) any) any {
	// Every node but the first comes with one of these.
	for _, mark := range []string{":", "-", ",", "?", "[", "{"} {
		b.spend(strings.Count(text, mark), nodeCost)
	}
	b.spend(8, nodeCost)
	var document yamlv3.Node
	if yamlv3.Unmarshal([]byte(text), &document) != nil {
		panic(errYAML)
	}
	b.expand(&document, 0)

	var value any
	if yaml.Unmarshal([]byte(text), &value) != nil {
		panic(errYAML)
	}
	if value == nil {
		return map[string]any{}
	}
	return fromYAML(value, number)
}

// expand charges for a node as it is once each alias has been replaced with what it stands for.
func (b *budget) expand(node *yamlv3.Node, depth int) {
	if depth > maxDepth+1 {
		panic(errDepth)
	}
	node = cmp.Or(node.Alias, node)
	b.spend(1, 4*elementCost+2*len(node.Value))
	if node.Kind == yamlv3.MappingNode {
		b.spend(1, dictCost)
	}
	for _, child := range node.Content {
		b.expand(child, depth+1)
	}
}

func fromYAML(value any, number func(json.Number) any) any {
	switch value := value.(type) {
	case nil, bool, string:
		return value
	case int, int64, uint64:
		return number(json.Number(fmt.Sprint(value)))
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			panic(errFinite)
		}
		return number(json.Number(toJSON(value, "", false)))
	case []any:
		for i, element := range value {
			value[i] = fromYAML(element, number)
		}
		return value
	case map[any]any:
		dict := make(map[string]any, len(value))
		for key, element := range value {
			// Of 1 and "1", chance would pick the one that is kept.
			name := fmt.Sprint(key)
			if _, taken := dict[name]; taken || key == nil {
				panic(errYAMLKey)
			}
			dict[name] = fromYAML(element, number)
		}
		return dict
	default:
		panic(errYAML)
	}
}

func (b *budget) toYAML(value any) string {
	b.spend(8, nodeCost)
	text, err := yaml.Marshal(b.forYAML(value, 0))
	if err != nil {
		panic(errType)
	}
	return strings.TrimSuffix(string(text), "\n")
}

// forYAML gives what Helm's toYaml writes, which goes by way of JSON.
func (b *budget) forYAML(value any, depth int) any {
	b.spend(1, nodeCost)
	switch value := value.(type) {
	case string:
		// Each line is indented, and a long one is broken at a space.
		b.spend(strings.Count(value, "\n")+strings.Count(value, " ")+strings.Count(value, "\xe2\x80"), 2*depth)
		return value
	case float64, json.Number:
		return yamlNumber(toJSON(value, "", false))
	case []any:
		if value == nil {
			return nil
		}
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = b.forYAML(element, depth+1)
		}
		return list
	case map[string]any:
		b.sort(value)
		// The natural order has cycles, such as 2, 10, 1a. Sorting keys that are sorted already settles them.
		keys := slices.Sorted(maps.Keys(value))
		slices.SortStableFunc(keys, naturally)
		dict := make(yaml.MapSlice, len(keys))
		for i, key := range keys {
			dict[i] = yaml.MapItem{Key: b.forYAML(key, depth+1), Value: b.forYAML(value[key], depth+1)}
		}
		return dict
	default:
		return value
	}
}

func yamlNumber(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n
	}
	return parseFloat(text)
}

// naturally orders keys as the library does. Where two first differ, letters come last, and
// runs of digits count as numbers.
func naturally(x, y string) int {
	// inNumber is set while the common part ends in digits that are not all 0.
	inNumber := false
	for x != "" && y != "" {
		a, widthA := utf8.DecodeRuneInString(x)
		b, widthB := utf8.DecodeRuneInString(y)
		switch letterA, letterB := unicode.IsLetter(a), unicode.IsLetter(b); {
		case a == b:
			inNumber = unicode.IsDigit(a) && (inNumber || a != '0')
			x, y = x[widthA:], y[widthB:]
		case letterA && letterB:
			return cmp.Compare(a, b)
		case letterA:
			return 1
		case letterB:
			return -1
		default:
			continued := inNumber && (a == '0' || b == '0')
			numberA, digitsA := leadingNumber(x, continued)
			numberB, digitsB := leadingNumber(y, continued)
			return cmp.Or(cmp.Compare(numberA, numberB), cmp.Compare(digitsA, digitsB), cmp.Compare(a, b))
		}
	}
	return cmp.Compare(len(x), len(y))
}

// leadingNumber reads the digits that text starts with. Zeros count if they continue a number.
func leadingNumber(text string, continued bool) (number int64, digits int) {
	if continued {
		number = 1
	}
	for _, digit := range text {
		if !unicode.IsDigit(digit) {
			break
		}
		number, digits = number*10+int64(digit-'0'), digits+1
	}
	return number, digits
}
