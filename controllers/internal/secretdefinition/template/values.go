package template

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/credkeel/credkeel/controllers/internal/secretdefinition/decode"
)

const (
	// dictCost is about what the smallest Go map takes in memory.
	dictCost = 400
	// maxNumber bounds the methods of a json.Number, which a template can call past the budget.
	maxNumber = 2048

	errJSON     fault = "the value is not JSON"
	errNumber   fault = "the JSON has a number of more than 2048 characters; store it as a string"
	errFail     fault = "the template calls fail"
	errRequired fault = "a required value is empty"
	errCompare  fault = "only two texts, two numbers or two booleans can be compared; convert one with int or toString"
)

// exactNumber gives an int, which templates can count with, for each number that an int spells the same way.
// The others keep their spelling.
func exactNumber(number json.Number) any {
	if n, err := strconv.Atoi(string(number)); err == nil && strconv.Itoa(n) == string(number) {
		return n
	}
	return number
}

func (b *budget) decodeJSON(text string, number func(json.Number) any) any {
	text = string(decode.UTF8([]byte(text)))
	b.spend(strings.Count(text, "{"), dictCost)
	b.spend(strings.Count(text, ",")+strings.Count(text, "["), 4*elementCost)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil || strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		panic(errJSON)
	}
	return withNumbers(value, number, 0)
}

// withNumbers replaces each number in decoded JSON.
func withNumbers(value any, number func(json.Number) any, depth int) any {
	if depth > maxDepth {
		panic(errDepth)
	}
	switch value := value.(type) {
	case json.Number:
		if len(value) > maxNumber {
			panic(errNumber)
		}
		return number(value)
	case []any:
		for i, element := range value {
			value[i] = withNumbers(element, number, depth+1)
		}
	case map[string]any:
		for key, element := range value {
			value[key] = withNumbers(element, number, depth+1)
		}
	}
	return value
}

func toJSON(value any, indent string, escapeHTML bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(escapeHTML)
	encoder.SetIndent("", indent)
	if encoder.Encode(value) != nil {
		panic(errType)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func empty(value any) bool {
	truth, _ := template.IsTrue(value)
	return !truth
}

func orDefault(fallback, value any) any {
	return ternary(fallback, value, empty(value))
}

func coalesce(values ...any) any {
	for _, value := range values {
		if !empty(value) {
			return value
		}
	}
	return ""
}

// fail and required drop their message, which could be made of values. The error quotes the action.
func fail(string) string { panic(errFail) }

func required(_ string, value any) any {
	if value == nil || value == "" {
		panic(errRequired)
	}
	return value
}

func kindOf(value any) string {
	if _, isNumber := value.(json.Number); isNumber {
		return reflect.Float64.String()
	}
	return reflect.ValueOf(value).Kind().String()
}

func ternary(ifTrue, ifFalse any, condition bool) any {
	if condition {
		return ifTrue
	}
	return ifFalse
}

// eq reports whether x equals y or any of the others.
func (b *budget) eq(x, y any, others ...any) bool {
	for range others {
		b.read(x, 1, 0)
	}
	return slices.ContainsFunc(append(others, y), func(y any) bool {
		_, xIsBool := x.(bool)
		_, yIsBool := y.(bool)
		if x == nil || y == nil || xIsBool && yIsBool {
			return x == y
		}
		return compare(x, y) == 0
	})
}

func compare(x, y any) int {
	switch x := x.(type) {
	case string:
		if y, same := y.(string); same {
			return cmp.Compare(x, y)
		}
	case int:
		if y, same := y.(int); same {
			return cmp.Compare(x, y)
		}
	}
	return cmp.Compare(toFloat(x), toFloat(y))
}

func toFloat(value any) float64 {
	switch value := value.(type) {
	case int:
		return float64(value)
	case float64:
		return value
	case json.Number:
		if f, err := value.Float64(); err == nil {
			return f
		}
	}
	panic(errCompare)
}
