package chart

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
)

// unpack decodes little-endian numbers of some bytes each. Their kind is f, i or u, as in NumPy.
func unpack(data []byte, kind byte, size int) (values []string) {
	if !slices.Contains([]int{1, 2, 4, 8}, size) {
		return nil
	}
	for chunk := range slices.Chunk(data[:len(data)/size*size], size) {
		var word [8]byte
		copy(word[:], chunk)
		switch bits, spare := binary.LittleEndian.Uint64(word[:]), 64-8*size; {
		case kind == 'f' && size == 4:
			values = append(values, formatFloat(float64(math.Float32frombits(uint32(bits))), 32))
		case kind == 'f':
			values = append(values, formatFloat(math.Float64frombits(bits), 64))
		case kind == 'i':
			values = append(values, strconv.FormatInt(int64(bits<<spare)>>spare, 10))
		default:
			values = append(values, strconv.FormatUint(bits, 10))
		}
	}
	return values
}
