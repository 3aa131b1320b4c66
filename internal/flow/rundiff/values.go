package rundiff

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/big"
	"slices"

	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/flow"
)

// Changes lists the names whose values differ.
func Changes(a, b map[string]any) (changes []Change) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		c := Change{Name: name, A: encoded(a, name), B: encoded(b, name)}
		if c.Lines = lines(c.A, c.B); len(c.Lines) > 0 {
			changes = append(changes, c)
		}
	}
	return changes
}

func encoded(values map[string]any, name string) json.RawMessage {
	if value, ok := values[name]; ok {
		return flow.Encode(value)
	}
	return nil
}

// lines compares two values, of which either may be missing. It returns nothing only if they are equal.
func lines(a, b json.RawMessage) []diff.Hunk {
	if bytes.Equal(a, b) {
		return nil
	}
	before := flow.Value(a)
	after := respell(flow.Value(b), before)
	x, xIsText := before.(string)
	y, yIsText := after.(string)
	if xIsText && yIsText {
		return diff.Lines(x, y)
	}
	if a != nil {
		x = flow.Pretty(before)
	}
	if b != nil {
		y = flow.Pretty(after)
	}
	return diff.Lines(x, y)
}

// respell writes each number of a value as the other has it in the same place, if the two are equal, so that 2.0 is 2.
func respell(value, other any) any {
	switch value := value.(type) {
	case json.Number:
		if number, ok := other.(json.Number); ok && sameNumber(string(value), string(number)) {
			return number
		}
	case []any:
		others, _ := other.([]any)
		for i := range min(len(value), len(others)) {
			value[i] = respell(value[i], others[i])
		}
	case map[string]any:
		others, _ := other.(map[string]any)
		for name := range value {
			value[name] = respell(value[name], others[name])
		}
	}
	return value
}

// sameNumber keeps every digit, as two ids may be the same float64.
func sameNumber(a, b string) bool {
	if a == b {
		return true
	}
	bits := uint(64 + 4*max(len(a), len(b)))
	x, _, errA := big.ParseFloat(a, 10, bits, big.ToNearestEven)
	y, _, errB := big.ParseFloat(b, 10, bits, big.ToNearestEven)
	return errA == nil && errB == nil && !x.IsInf() && x.Cmp(y) == 0
}
