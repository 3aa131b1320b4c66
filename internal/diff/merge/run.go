package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/output/compare"
	"github.com/nbkeel/nbkeel/notebook"
)

// blendRun gives a cell that both sides have changed the run that fits it best. Outputs, count and
// stamp come from one side, whole: a stamp is true only of the outputs that it was made for.
func (m *merger) blendRun(d *draft, kind notebook.CellType, source string) {
	switch {
	case d.ours.Type() != kind:
		d.run = d.theirs
	case d.theirs.Type() != kind:
		d.run = d.ours
	default:
		d.run = m.chooseRun(d, source)
	}
	if d.run == nil {
		m.showBothRuns(d)
		return
	}
	if lost := d.other(d.run); lost.Type() != kind && lost.HasOutputs() && !sameOutputs(d.base, lost) {
		d.note(Outputs, "it is no longer a code cell, so the outputs of %s are dropped", d.nameOf(lost))
	}
	if d.run == d.theirs {
		theirs := valueOf(d.theirs)
		m.put(d.value, cellDepth, "outputs", theirs.Get("outputs"))
		m.put(d.value, cellDepth, "execution_count", theirs.Get("execution_count"))
		for _, key := range notebook.RunKeys() {
			m.put(d.value.Get("metadata"), fieldDepth, key, theirs.Get("metadata", key))
		}
	}
}

// chooseRun returns nil if the sides ran the same code on the same inputs, as far as is known, to
// different results.
func (m *merger) chooseRun(d *draft, source string) *notebook.Cell {
	ranOurs, ranTheirs := m.ran(d.base, d.ours), m.ran(d.base, d.theirs)
	fitsOurs, fitsTheirs := sameSource(d.ours, source), sameSource(d.theirs, source)
	prefer := func(c *notebook.Cell, why string) *notebook.Cell {
		if lost := d.other(c); ranOurs && !sameOutputs(lost, c) && !sameOutputs(d.base, lost) {
			d.note(Outputs, "both sides changed its outputs; it has those of %s, %s", d.nameOf(c), why)
		}
		return c
	}
	switch {
	case ranOurs != ranTheirs:
		return d.oursIf(ranOurs)
	case fitsOurs != fitsTheirs:
		return prefer(d.oursIf(fitsOurs), "whose source it has")
	case !ranOurs || sameOutputs(d.ours, d.theirs):
		if m.vouched(d.ours) != m.vouched(d.theirs) {
			return d.oursIf(m.vouched(d.ours))
		}
		return d.oursIf(!sameStamp(d.base, d.ours) || sameStamp(d.base, d.theirs))
	case sameOutputs(d.base, d.ours) || sameOutputs(d.base, d.theirs):
		return d.oursIf(sameOutputs(d.base, d.theirs))
	case !d.ours.HasRun() || !d.theirs.HasRun():
		return prefer(d.oursIf(d.ours.HasRun()), "as the other side cleared them")
	case !fitsOurs:
		return prefer(d.ours, "though neither side ran its merged source")
	case m.vouched(d.ours) && m.vouched(d.theirs) && !m.sameInputs(d.ours, d.theirs):
		return prefer(d.oursIf(d.base == nil || !m.sameInputs(d.base, d.ours)), "and they ran on different inputs")
	}
	return nil
}

// showBothRuns marks the conflict among the outputs, so that running the cell settles it.
func (m *merger) showBothRuns(d *draft) {
	d.conflict(Outputs, "both sides ran it, to different outputs; it shows both until it runs again")
	line := func(mark string) any {
		return map[string]any{"output_type": string(notebook.Stream), "name": "stderr", "text": []string{mark + "\n"}}
	}
	outputs := []any{line(oursMark)}
	for _, output := range d.value.Get("outputs").Elements() {
		outputs = append(outputs, rawjson.Verbatim(output.Bytes()))
	}
	outputs = append(outputs, line(middleMark))
	for _, output := range valueOf(d.theirs).Get("outputs").Elements() {
		outputs = append(outputs, m.adopt(output))
	}
	m.put(d.value, cellDepth, "outputs", append(outputs, line(theirsMark)))
	d.value.Get("metadata").Delete(notebook.StampKey)
}

// ShowsBothRuns reports whether a cell's outputs are a conflict that a merge has left.
func ShowsBothRuns(c *notebook.Cell) bool {
	for _, first := range rawjson.Scan(c.Field("outputs")) {
		return strings.HasPrefix(rawjson.Text(rawjson.Raw(first).Peek("text")), oursMark+"\n")
	}
	return false
}

// ran reports whether a side has run or cleared the cell. An edit, too, can leave a stamp, but not one of a run.
func (m *merger) ran(base, c *notebook.Cell) bool {
	if base == nil {
		return c.HasRun()
	}
	return base.ExecutionCount() != c.ExecutionCount() || !rawjson.Equal(base.Field("outputs"), c.Field("outputs")) ||
		slices.ContainsFunc(notebook.RunKeys(), func(key string) bool {
			return !rawjson.Equal(base.Metadata(key), c.Metadata(key)) && (key != notebook.StampKey || m.stamps.Of(c).Seen)
		})
}

// vouched reports whether the cell's stamp is from a run, seen whole, that gave its outputs.
func (m *merger) vouched(c *notebook.Cell) bool {
	stamp := m.stamps.Of(c)
	return stamp.Seen && stamp.Outputs == m.stamps.OutputsHash(c)
}

func (m *merger) sameInputs(a, b *notebook.Cell) bool {
	return maps.EqualFunc(m.stamps.Of(a).Reads, m.stamps.Of(b).Reads, func(x, y freshness.Version) bool { return x.Token == y.Token })
}

func sameSource(c *notebook.Cell, source string) bool {
	return freshness.HashSource(c.Source()) == freshness.HashSource(source)
}

// sameOutputs leaves aside what changes on every run.
func sameOutputs(base, c *notebook.Cell) bool {
	return base != nil && len(compare.Outputs(base.Outputs(), c.Outputs(), compare.Options{})) == 0
}

func sameStamp(base, c *notebook.Cell) bool {
	return rawjson.Equal(valueOf(base).Get("metadata", notebook.StampKey).Bytes(), c.Metadata(notebook.StampKey))
}

func (t *thread) oursIf(ours bool) *notebook.Cell {
	if ours {
		return t.ours
	}
	return t.theirs
}

func (t *thread) other(c *notebook.Cell) *notebook.Cell { return t.oursIf(c != t.ours) }

func (t *thread) nameOf(c *notebook.Cell) string {
	if c == t.ours {
		return "ours"
	}
	return "theirs"
}
