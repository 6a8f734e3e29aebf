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
	bytes     []byte
	fields    int32
	hasFields bool
}

func pack(state State) packed {
	if state.Fields == nil {
		return packed{bytes: state.Value}
	}
	bytes := make([]byte, 0, state.Size()+2*lengthBytes*len(state.Fields))
	for name, value := range state.Fields {
		for _, part := range [][]byte{[]byte(name), value} {
			bytes = append(binary.BigEndian.AppendUint32(bytes, uint32(len(part))), part...)
		}
	}
	return packed{bytes: bytes, fields: int32(len(state.Fields)), hasFields: true}
}

// unpack copies no value.
func (p packed) unpack(asOf time.Time) State {
	if !p.hasFields {
		return State{AsOf: asOf, Value: p.bytes}
	}
	rest := p.bytes
	next := func() (part []byte) {
		end := lengthBytes + binary.BigEndian.Uint32(rest)
		part, rest = rest[lengthBytes:end:end], rest[end:]
		return part
	}
	fields := make(map[string]json.RawMessage, p.fields)
	for range p.fields {
		name := string(next())
		fields[name] = next()
	}
	return State{AsOf: asOf, Fields: fields}
}
