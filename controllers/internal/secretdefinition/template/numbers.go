package template

import (
	"math"
	"strconv"
	"strings"
)

const (
	errInteger fault = "the value is not an integer"
	errFloat   fault = "the value is not a number"
	errOctal   fault = "the value is not an octal number"
	errZero    fault = "it divides by zero"
)

func toInt(value any) int {
	if number, ok := value.(float64); ok {
		value = strconv.FormatFloat(number, 'f', -1, 64)
	}
	n, err := strconv.Atoi(strings.TrimSpace(toString(value)))
	if err != nil {
		panic(errInteger)
	}
	return n
}

func parseFloat(value any) float64 {
	number, err := strconv.ParseFloat(strings.TrimSpace(toString(value)), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		panic(errFloat)
	}
	return number
}

func fromOctal(value any) int {
	n, err := strconv.ParseInt(toString(value), 8, 0)
	if err != nil {
		panic(errOctal)
	}
	return int(n)
}

// folding returns a function that combines any number of integers.
func folding(combine func(x, y int) int) any {
	return func(first any, others ...any) int {
		result := toInt(first)
		for _, other := range others {
			result = combine(result, toInt(other))
		}
		return result
	}
}

func divisor(value any) int {
	n := toInt(value)
	if n == 0 {
		panic(errZero)
	}
	return n
}

func round(value any, places int, threshold ...float64) float64 {
	return library["round"].(func(any, int, ...float64) float64)(parseFloat(value), places, threshold...)
}
