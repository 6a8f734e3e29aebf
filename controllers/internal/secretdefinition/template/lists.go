package template

const (
	// maxCounted keeps counting clear of an overflow, past which it would never end.
	maxCounted = 1 << 30

	errCounted fault = "until, untilStep and seq take numbers of at most 2^30"
	errChunk   fault = "chunk needs a size of at least 1"
)

func (b *budget) chunk(size int, list []any) [][]any {
	if size < 1 {
		panic(errChunk)
	}
	b.spend(len(list)/size, 2*elementCost)
	return library["chunk"].(func(int, any) [][]any)(size, list)
}

func (b *budget) uniq(list []any) []any {
	b.compareEach(list, len(list))
	return library["uniq"].(func(any) []any)(list)
}

func (b *budget) without(list []any, unwanted ...any) []any {
	b.compareEach(list, len(unwanted))
	return library["without"].(func(any, ...any) []any)(list, unwanted...)
}

// compareEach charges for comparing each element with so many others.
func (b *budget) compareEach(list []any, others int) {
	const comparedPerByte = 8
	before := b.bytes
	b.read(list, 1, 0)
	b.spend(before-b.bytes, others/comparedPerByte)
}

func (b *budget) until(stop int) []int {
	if stop < 0 {
		return b.untilStep(0, stop, -1)
	}
	return b.untilStep(0, stop, 1)
}

func (b *budget) untilStep(start, stop, step int) []int {
	b.count(start, stop, step)
	return library["untilStep"].(func(int, int, int) []int)(start, stop, step)
}

// seq takes the arguments of the command of that name.
func (b *budget) seq(bounds ...int) string {
	switch len(bounds) {
	case 1:
		b.count(1, bounds[0], 1)
	case 2:
		b.count(bounds[0], bounds[1], 1)
	case 3:
		b.count(bounds[0], bounds[2], bounds[1])
	default:
		panic(errArguments)
	}
	return library["seq"].(func(...int) string)(bounds...)
}

// count charges for the numbers from start to stop.
func (b *budget) count(start, stop, step int) {
	if min(start, stop, step) < -maxCounted || max(start, stop, step) > maxCounted {
		panic(errCounted)
	}
	b.spend(max(stop-start, start-stop)/max(step, -step, 1)+1, 4*elementCost)
}
