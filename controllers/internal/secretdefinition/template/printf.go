package template

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	// numberCost covers the longest number: 1e308 under %f.
	numberCost = 512
	// verbCost weighs the time it takes to check a verb.
	verbCost = 128

	errVerb     fault = "printf has a verb that is not allowed or does not fit its argument; it takes text, numbers and booleans, and no * width"
	errOperands fault = "printf has more or fewer arguments than verbs"
)

// verb is a strict subset of what fmt reads: flags, width, precision, argument number and letter.
// It leaves out %p, which prints an address, and *, which hides a width in an argument.
var verb = regexp.MustCompile(`^%[-+# 0]{0,5}([1-9]\d{0,5})?(?:\.(\d{1,6}))?(?:\[([1-9]\d?)\])?([a-zA-Z])`)

// printf charges for every verb before it formats any. It fails where fmt would write a
// complaint such as %!d(string=...) into the Secret.
func (b *budget) printf(format string, arguments ...any) string {
	next, numbered := 0, false
	for _, rest, found := strings.Cut(format, "%"); found; _, rest, found = strings.Cut(rest, "%") {
		if strings.HasPrefix(rest, "%") {
			rest = rest[1:]
			continue
		}
		b.spend(1, verbCost)
		parts := verb.FindStringSubmatch(format[len(format)-len(rest)-1:])
		if parts == nil {
			panic(errVerb)
		}
		width, _ := strconv.Atoi(parts[1])
		precision, _ := strconv.Atoi(parts[2])
		if number, err := strconv.Atoi(parts[3]); err == nil {
			next, numbered = number-1, true
		}
		if next >= len(arguments) {
			panic(errOperands)
		}
		b.spend(2, width+precision)
		b.operand(arguments[next], parts[4], parts[0] == "%s" || parts[0] == "%v")
		next++
	}
	if next < len(arguments) && !numbered {
		panic(errOperands)
	}
	return fmt.Sprintf(format, arguments...)
}

func (b *budget) operand(value any, letter string, plain bool) {
	var letters string
	switch value.(type) {
	case string, json.Number:
		letters = "vsqxX"
	case int:
		letters = "vdbocqxX"
	case float64:
		letters = "veEfFgG"
	case bool:
		letters = "vt"
	}
	if !strings.Contains(letters, letter) {
		panic(errVerb)
	}
	if _, isFloat := value.(float64); isFloat {
		b.spend(1, numberCost)
	}
	if plain {
		b.read(value, 2, 0)
	} else {
		b.read(value, escaping, 0)
	}
}
