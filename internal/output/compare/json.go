package compare

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// A mismatch is the first place where two JSON values differ.
type mismatch struct{ path, what string }

func (d *mismatch) under(step string) *mismatch {
	d.path = step + d.path
	return d
}

func (o Options) json(a, b []byte) *Difference {
	x, y := rawjson.Decode(a), rawjson.Decode(b)
	if x == nil || y == nil {
		return &Difference{Kind: kindData, Message: "the JSON differs, and can't be read"}
	}
	d := o.jsonValue(x, y)
	if d == nil {
		return nil
	}
	return &Difference{Kind: kindData, Message: cmp.Or(strings.TrimPrefix(d.path, "."), "the value") + ": " + d.what}
}

func (o Options) jsonValue(a, b *rawjson.Value) *mismatch {
	switch {
	case a != nil && b != nil && bytes.Equal(a.Bytes(), b.Bytes()):
		return nil
	case a.IsObject() && b.IsObject():
		return o.jsonObject(a, b)
	case a.IsArray() && b.IsArray():
		return o.jsonArray(a.Elements(), b.Elements())
	case a.IsString() && b.IsString() && o.jsonText(a) == o.jsonText(b):
		return nil
	case o.sameJSONNumber(string(a.Bytes()), string(b.Bytes())):
		return nil
	}
	return &mismatch{what: change(showJSON(a), showJSON(b))}
}

func (o Options) jsonText(v *rawjson.Value) string { return mask(o.withoutIgnored(v.Text()), places()) }

// sameJSONNumber lets 1 equal 1.0, since a browser that saves a notebook turns one into the other.
func (o Options) sameJSONNumber(a, b string) bool {
	return isZero(a) && isZero(b) || strings.ContainsAny(a+b, ".eE") && o.sameFloatText(a, b)
}

func showJSON(v *rawjson.Value) string {
	switch {
	case v == nil:
		return "(absent)"
	case v.IsObject():
		return "an object"
	case v.IsArray():
		return "an array"
	}
	return string(v.Bytes())
}

func (o Options) jsonObject(a, b *rawjson.Value) *mismatch {
	x, y := maps.Collect(a.Members()), maps.Collect(b.Members())
	if p, q := packedFloats(x), packedFloats(y); p != nil && len(p) == len(q) {
		for i := range p {
			if !o.sameFloat(p[i], q[i]) {
				return &mismatch{fmt.Sprintf("[%d]", i), fmt.Sprintf("%v → %v", p[i], q[i])}
			}
		}
		x["bdata"] = y["bdata"]
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(x)), maps.Keys(y))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if d := o.jsonValue(x[name], y[name]); d != nil {
			return d.under("." + excerpt(name))
		}
	}
	return nil
}

func (o Options) jsonArray(a, b []*rawjson.Value) *mismatch {
	if len(a) != len(b) {
		return &mismatch{what: change(textview.Count(len(a), "element"), textview.Count(len(b), "element"))}
	}
	for i := range a {
		if d := o.jsonValue(a[i], b[i]); d != nil {
			return d.under(fmt.Sprintf("[%d]", i))
		}
	}
	return nil
}

// packedFloats decodes the base64 in which Plotly stores a NumPy array of floats, if this is one.
func packedFloats(members map[string]*rawjson.Value) (floats []float64) {
	data, err := base64.StdEncoding.DecodeString(members["bdata"].Text())
	switch kind := members["dtype"].Text(); {
	case err == nil && kind == "f8" && len(data)%8 == 0:
		for chunk := range slices.Chunk(data, 8) {
			floats = append(floats, math.Float64frombits(binary.LittleEndian.Uint64(chunk)))
		}
	case err == nil && kind == "f4" && len(data)%4 == 0:
		for chunk := range slices.Chunk(data, 4) {
			floats = append(floats, float64(math.Float32frombits(binary.LittleEndian.Uint32(chunk))))
		}
	}
	return floats
}
