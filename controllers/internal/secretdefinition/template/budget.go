package template

import (
	"encoding/json"
	"math/bits"
	"reflect"
	"slices"
)

const (
	maxSteps = 100_000
	maxBytes = 16 << 20
	// maxRounds bounds work that is slow on purpose. A round is about one hash of a short text.
	maxRounds = 2_000_000
	// maxDepth bounds lists and dicts within one another, whose printed size grows with its square.
	maxDepth = 32
	// elementCost is about what a value takes in a list or dict besides its text.
	elementCost = 32

	errSteps  fault = "it takes more than 100000 steps; shorten its loops"
	errBytes  fault = "its functions handle more than 16 MiB; work on smaller values, or less often"
	errRounds fault = "its bcrypt hashes, private keys and PKCS #12 iterations take too long; split the definition, or export the bundle with fewer iterations"
	errDepth  fault = "lists and dicts are nested more than 32 levels deep"
	errNull   fault = "the value is null; give it one with default"
	errRange  fault = "range needs a list, a dict or an integer; make one with splitList, fromJson or int"
)

// budget is what a Set may still spend. Its methods refuse by panicking with a fault, which
// the engine returns as the error of the function that it was calling.
type budget struct {
	steps, bytes, rounds int
}

func newBudget() *budget { return &budget{steps: maxSteps, bytes: maxBytes, rounds: maxRounds} }

// spend charges count times each bytes.
func (b *budget) spend(count, each int) {
	if count <= 0 || each <= 0 {
		return
	}
	if count > b.bytes/each {
		panic(errBytes)
	}
	b.bytes -= count * each
}

// read charges growth bytes for each byte of a value. Lists can share their elements and so
// double at no cost in memory; this counts them as they would be printed, and pays as it goes.
func (b *budget) read(value any, growth, depth int) {
	if depth > maxDepth {
		panic(errDepth)
	}
	b.spend(1, elementCost+2*depth)
	switch value := value.(type) {
	case string:
		b.spend(len(value), growth)
	case json.Number:
		b.spend(len(value), growth)
	case []any:
		for _, element := range value {
			b.read(element, growth, depth+1)
		}
	case map[string]any:
		for key, element := range value {
			b.read(key, growth, depth+1)
			b.read(element, growth, depth+1)
		}
	}
}

// skim charges for a value, and for the elements of a list or dict but not what they hold.
func (b *budget) skim(value any) {
	switch value := value.(type) {
	case []any:
		b.spend(1+len(value), elementCost)
	case map[string]any:
		b.spend(1, dictCost)
		for key := range value {
			b.read(key, 1, 0)
		}
	default:
		b.read(value, 1, 0)
	}
}

// compute charges count times each rounds.
func (b *budget) compute(count, each int) {
	if count > b.rounds/each {
		panic(errRounds)
	}
	b.rounds -= count * each
}

// search charges for looking for needle in text, which at worst compares it at every position.
func (b *budget) search(text, needle string) {
	const comparedPerByte = 256
	b.spend(len(text)-len(needle)+1, len(needle)/comparedPerByte)
}

// sort charges for putting a dict's keys in order.
func (b *budget) sort(dict map[string]any) {
	for key := range dict {
		b.spend(elementCost+len(key), bits.Len(uint(len(dict))))
	}
}

// print sees each value before the engine formats it.
func (b *budget) print(value any) any {
	if value == nil {
		panic(errNull)
	}
	b.read(value, 1, 0)
	return value
}

// loop sees what a range is about to go over, and charges for every turn at once.
func (b *budget) loop(stepsPerTurn int, over any) any {
	var turns int
	switch over := over.(type) {
	case nil:
	case int:
		turns = max(over, 0)
	case []any:
		turns = len(over)
	case map[string]any:
		turns = len(over)
		b.sort(over)
	default:
		panic(errRange)
	}
	if turns > b.steps/stepsPerTurn {
		panic(errSteps)
	}
	b.steps -= turns * stepsPerTurn
	return over
}

// metered returns f's Go function, made to pay for its arguments before it sees them, and to
// return only what the budget can measure.
func (b *budget) metered(f function) any {
	if f.growth == 0 {
		return f.call
	}
	call := reflect.ValueOf(f.call)
	signature := call.Type()
	results := slices.Collect(signature.Outs())
	foreign := !measurable(results[0])
	if foreign {
		results[0] = reflect.TypeFor[any]()
	}
	variadic := signature.IsVariadic()
	invoke := call.Call
	if variadic {
		invoke = call.CallSlice
	}
	return reflect.MakeFunc(reflect.FuncOf(slices.Collect(signature.Ins()), results, variadic), func(arguments []reflect.Value) []reflect.Value {
		for i, argument := range arguments {
			if !variadic || i < len(arguments)-1 {
				b.pay(argument, f.growth)
				continue
			}
			for _, element := range argument.Seq2() {
				b.pay(element, f.growth)
			}
		}
		returned := invoke(arguments)
		if foreign {
			returned[0] = reflect.ValueOf(native(returned[0]))
		}
		return returned
	}).Interface()
}

func (b *budget) pay(argument reflect.Value, growth int) {
	if growth == shallow {
		b.skim(argument.Interface())
	} else {
		b.read(argument.Interface(), growth, 0)
	}
}

// measurable reports whether the budget knows values of a type.
func measurable(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Slice, reflect.Map:
		return t.Elem().Kind() == reflect.Interface
	default:
		return t.Kind() != reflect.Int64
	}
}

// native turns a library's result, such as a []string, into one of the measurable types.
func native(value reflect.Value) any {
	switch {
	case measurable(value.Type()):
		return value.Interface()
	case value.CanInt():
		return int(value.Int())
	case value.Kind() == reflect.Map:
		dict := make(map[string]any, value.Len())
		for key, element := range value.Seq2() {
			dict[key.String()] = native(element)
		}
		return dict
	case value.IsNil():
		return []any(nil)
	default:
		list := make([]any, value.Len())
		for i := range list {
			list[i] = native(value.Index(i))
		}
		return list
	}
}
