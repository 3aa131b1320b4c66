package merge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/diff/align"
	"github.com/nbkeel/nbkeel/notebook"
)

// A draft is a cell of the result.
type draft struct {
	*thread
	value *rawjson.Value
	run   *notebook.Cell // whose outputs and stamp it has; nil if it has no one side's
}

func (m *merger) draftAll() (drafts []*draft) {
	if notice := m.notebookMetadata(); notice != nil {
		drafts = append(drafts, notice)
	}
	for _, t := range m.order() {
		d := &draft{thread: t}
		source := m.fill(d)
		if d.torn {
			d.conflict(Moved, "the sides put it in different places; it is where ours has it")
			d.mark("this cell goes "+positionIn(m.ours, d.ours), "this cell goes "+positionIn(m.theirs, d.theirs))
		}
		m.setSource(d, strings.Join(append(d.marks, align.Split(source)...), "\n"))
		drafts = append(drafts, d)
	}
	return drafts
}

// fill gives a draft all but its source, which it returns.
func (m *merger) fill(d *draft) (source string) {
	switch {
	case d.base != nil && d.ours == nil:
		d.conflict(Deleted, "ours deleted it and theirs edited it")
		return strings.Join(marked(nil, align.Split(m.take(d, d.theirs))), "\n")
	case d.base != nil && d.theirs == nil:
		d.conflict(Deleted, "ours edited it and theirs deleted it")
		return strings.Join(marked(align.Split(m.take(d, d.ours)), nil), "\n")
	case d.theirs == nil || sameCell(d.theirs, d.base):
		return m.take(d, d.ours)
	case d.ours == nil || sameCell(d.ours, d.base):
		return m.take(d, d.theirs)
	case sameCell(d.ours, d.theirs):
		return m.take(d, d.ours)
	}
	return m.blend(d)
}

func sameCell(a, b *notebook.Cell) bool { return b != nil && rawjson.Equal(a.JSON(), b.JSON()) }

// take makes the draft one side's cell, and returns its source.
func (m *merger) take(d *draft, c *notebook.Cell) string {
	if d.run, d.value = c, rawjson.Raw(c.JSON()); c == d.theirs {
		d.value = m.style.Encode(m.adopt(d.value), cellDepth)
	}
	return c.Source()
}

// blend merges a cell that both sides have changed, member by member.
func (m *merger) blend(d *draft) string {
	m.take(d, d.ours)
	base, theirs := valueOf(d.base), valueOf(d.theirs)
	source, clean := Text(base.Get("source").Text(), d.ours.Source(), d.theirs.Source())
	if !clean && d.base == nil {
		d.conflict(Inserted, "both sides inserted it, with different text")
	} else if !clean {
		d.conflict(Source, "both sides edited the same lines")
	}
	if base.Get("id").Text() == d.ours.StoredID() && d.theirs.StoredID() != "" {
		m.put(d.value, cellDepth, "id", theirs.Get("id"))
	}
	kind := d.chooseType()
	m.put(d.value, cellDepth, "cell_type", string(kind))
	members := objectMerge{m, &d.remarks}
	members.merge(d.value, base, theirs, cellDepth, "", "id", "cell_type", "source", "metadata", "attachments", "outputs", "execution_count")
	members.mergeMember(d.value, base, theirs, cellDepth, "metadata", notebook.RunKeys()...)
	if kind == notebook.Code {
		d.value.Delete("attachments")
	} else {
		members.mergeMember(d.value, base, theirs, cellDepth, "attachments")
	}
	m.blendRun(d, kind, source)
	return source
}

func valueOf(c *notebook.Cell) *rawjson.Value {
	if c == nil {
		return nil
	}
	return rawjson.Raw(c.JSON())
}

func (d *draft) chooseType() notebook.CellType {
	ours, theirs := d.ours.Type(), d.theirs.Type()
	kept := d.ours // the side whose type is the base's, if one is
	switch {
	case ours == theirs:
		return ours
	case d.base != nil && theirs == d.base.Type():
		if kept = d.theirs; ours != notebook.Code || !d.attached(kept) {
			return ours
		}
	case d.base != nil && ours == d.base.Type():
		if theirs != notebook.Code || !d.attached(kept) {
			return theirs
		}
	case ours == notebook.Code && d.attached(d.theirs):
		kept = d.theirs
	}
	d.conflict(Type, "ours has it as %s and theirs as %s; it is left as %s", ours, theirs, kept.Type())
	d.mark("cell_type: "+string(ours), "cell_type: "+string(theirs))
	return kept.Type()
}

// attached reports whether a side has new attachments, which a code cell could not hold.
func (d *draft) attached(c *notebook.Cell) bool {
	return len(c.Attachments()) > 0 && (d.base == nil || !rawjson.Equal(c.Field("attachments"), d.base.Field("attachments")))
}

// edited reports whether a person has changed a cell, beyond running or folding it.
func edited(base, c *notebook.Cell) bool {
	if base.Rev() != c.Rev() || !rawjson.Equal(lasting(base.Field("attachments"), nil), lasting(c.Field("attachments"), nil)) {
		return true
	}
	passing := slices.Concat(notebook.RunKeys(), viewKeys())
	return !rawjson.Equal(lasting(base.Field("metadata"), passing), lasting(c.Field("metadata"), passing))
}

// lasting returns an object without the members named, and without the empty lists that editors add.
func lasting(object []byte, passing []string) []byte {
	members := map[string]any{}
	for name, v := range rawjson.Raw(object).Members() {
		if !slices.Contains(passing, name) && (!v.IsArray() || v.Len() > 0) {
			members[name] = v
		}
	}
	return rawjson.Style{}.Encode(members, 0).Bytes()
}

// setSource keeps the form, a list of lines or one string, that the cell has.
func (m *merger) setSource(d *draft, source string) {
	switch old := d.value.Get("source"); {
	case old.Text() == source:
	case old.IsString():
		m.put(d.value, cellDepth, "source", source)
	default:
		m.put(d.value, cellDepth, "source", slices.AppendSeq([]string{}, strings.Lines(source)))
	}
}

// notebookMetadata merges that. As it is in no cell, its conflicts get a raw cell of their own.
func (m *merger) notebookMetadata() *draft {
	d := &draft{thread: &thread{}}
	objectMerge{m, &d.remarks}.mergeMember(m.ours.doc.Root, m.base.doc.Root, m.theirs.doc.Root, rootDepth, "metadata")
	if m.notes, d.notes = d.notes, nil; len(d.conflicts) == 0 {
		return nil
	}
	d.value = m.style.Encode(map[string]any{"cell_type": string(notebook.Raw), "metadata": map[string]any{}}, cellDepth)
	m.setSource(d, "# The notebook's metadata is in conflict, and has the values of ours. Settle it and delete this cell.\n"+strings.Join(d.marks, "\n"))
	return d
}

// either returns a side's cell, or nil for a cell that the merge has made.
func (t *thread) either() *notebook.Cell { return cmp.Or(t.ours, t.theirs) }
