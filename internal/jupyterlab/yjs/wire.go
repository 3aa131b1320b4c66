package yjs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// ErrMalformed reports bytes that are not what the protocol allows.
var ErrMalformed = errors.New("malformed Yjs data")

const (
	maxInteger = 1<<53 - 1 // JavaScript's, so sums of a few can't overflow
	maxDepth   = 2000      // of a plain value
)

// A reader takes lib0's encodings off a buffer. After a failure it has no more bytes and gives zeros.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(what string) {
	if r.err == nil {
		r.err = fmt.Errorf("%w: %s", ErrMalformed, what)
	}
	r.rest = nil
}

// fixed takes a few bytes.
func (r *reader) fixed(n int) []byte {
	if len(r.rest) < n {
		r.fail("it ends early")
		return make([]byte, n)
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte { return r.fixed(1)[0] }

func (r *reader) uint() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > maxInteger {
		r.fail("a number is cut short or too large")
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads how many things follow, each of which takes at least a byte.
func (r *reader) count() int {
	n := r.uint()
	if n > uint64(len(r.rest)) {
		r.fail("a length runs past the end")
		return 0
	}
	return int(n)
}

func (r *reader) bytes() []byte  { return r.fixed(r.count()) }
func (r *reader) string() string { return string(r.bytes()) }
func (r *reader) id() ID         { return ID{r.uint(), r.uint()} }

// The tags of plain values.
const (
	tagBytes = 116 + iota
	tagArray
	tagObject
	tagString
	tagTrue
	tagFalse
	tagBigInt
	tagFloat64
	tagFloat32
	tagInteger
	tagNull
	tagUndefined
)

func (r *reader) value(depth int) any {
	if depth > maxDepth {
		r.fail("a value is nested too deeply")
	}
	switch r.byte() {
	case tagUndefined, tagNull:
	case tagInteger:
		return r.integer()
	case tagFloat32:
		return float64(math.Float32frombits(binary.BigEndian.Uint32(r.fixed(4))))
	case tagFloat64:
		return math.Float64frombits(binary.BigEndian.Uint64(r.fixed(8)))
	case tagBigInt:
		return int64(binary.BigEndian.Uint64(r.fixed(8)))
	case tagFalse:
		return false
	case tagTrue:
		return true
	case tagString:
		return r.string()
	case tagObject:
		object := map[string]any{}
		for n := r.count(); n > 0 && r.err == nil; n-- {
			key := r.string()
			object[key] = r.value(depth + 1)
		}
		return object
	case tagArray:
		return r.values(depth + 1)
	case tagBytes:
		return slices.Clone(r.bytes())
	default:
		r.fail("a value has an unknown tag")
	}
	return nil
}

func (r *reader) values(depth int) []any {
	list := []any{}
	for n := r.count(); n > 0 && r.err == nil; n-- {
		list = append(list, r.value(depth))
	}
	return list
}

// integer reads a signed number, whose first byte has the sign and six bits.
func (r *reader) integer() float64 {
	first := r.byte()
	n := float64(first & 0x3f)
	if first&0x80 != 0 {
		n += 64 * float64(r.uint())
	}
	if first&0x40 != 0 {
		return -n
	}
	return n
}

func appendUints(out []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		out = binary.AppendUvarint(out, n)
	}
	return out
}

func appendBytes[T string | []byte](out []byte, data T) []byte {
	return append(appendUints(out, uint64(len(data))), data...)
}

func appendValue(out []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(out, tagNull)
	case bool:
		if v {
			return append(out, tagTrue)
		}
		return append(out, tagFalse)
	case float64:
		return binary.BigEndian.AppendUint64(append(out, tagFloat64), math.Float64bits(v))
	case int64:
		return binary.BigEndian.AppendUint64(append(out, tagBigInt), uint64(v))
	case string:
		return appendBytes(append(out, tagString), v)
	case []byte:
		return appendBytes(append(out, tagBytes), v)
	case []any:
		out = appendUints(append(out, tagArray), uint64(len(v)))
		for _, element := range v {
			out = appendValue(out, element)
		}
		return out
	case map[string]any:
		out = appendUints(append(out, tagObject), uint64(len(v)))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			out = appendValue(appendBytes(out, key), v[key])
		}
		return out
	}
	panic(fmt.Sprintf("yjs: %T is not a plain value", value))
}
