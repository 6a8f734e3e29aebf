package store

import (
	"encoding/binary"
	"encoding/json"
	"time"
)

// lengthBytes is the size of the length before each name and value.
const lengthBytes = 4

// packed is the content of a State in one allocation. The cache holds one for every path in
// use, and a map of a few short fields takes several times their size.
type packed struct {
	// bytes is the value, or else the name and the value of each field in turn.
	bytes              []byte
	fields             int32
	hasFields, hasData bool
}

func pack(state State) packed {
	switch {
	case state.Fields != nil:
		return packed{bytes: packFields(state.Fields, state.Size()), fields: int32(len(state.Fields)), hasFields: true}
	case state.Data != nil:
		return packed{bytes: packFields(state.Data, state.Size()), fields: int32(len(state.Data)), hasData: true}
	default:
		return packed{bytes: state.Value}
	}
}

func packFields[V ~[]byte](fields map[string]V, size int) []byte {
	bytes := make([]byte, 0, size+2*lengthBytes*len(fields))
	for name, value := range fields {
		for _, part := range [][]byte{[]byte(name), value} {
			bytes = append(binary.BigEndian.AppendUint32(bytes, uint32(len(part))), part...)
		}
	}
	return bytes
}

// unpack copies no value.
func (p packed) unpack(asOf time.Time) State {
	switch {
	case p.hasFields:
		return State{AsOf: asOf, Fields: unpackFields[json.RawMessage](p)}
	case p.hasData:
		return State{AsOf: asOf, Data: unpackFields[[]byte](p)}
	default:
		return State{AsOf: asOf, Value: p.bytes}
	}
}

func unpackFields[V ~[]byte](p packed) map[string]V {
	rest := p.bytes
	next := func() (part []byte) {
		end := lengthBytes + binary.BigEndian.Uint32(rest)
		part, rest = rest[lengthBytes:end:end], rest[end:]
		return part
	}
	fields := make(map[string]V, p.fields)
	for range p.fields {
		name := string(next())
		fields[name] = next()
	}
	return fields
}
