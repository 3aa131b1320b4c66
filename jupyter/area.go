package jupyter

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/notebook"
)

// An Area collects the outputs of one request, like the space under a cell.
type Area struct {
	// Limit caps the size of the outputs in bytes; 0 is no cap. Past it the middle is cut out, and a
	// line on stderr says so in its place.
	Limit int
	// Spill, if set, is given each piece that is cut out, and returns where that can be found.
	Spill func(notebook.Output) string
	// Watch, if set, is given each output as it comes: for a stream, the new text alone.
	Watch func(notebook.Output)

	entries      []*entry
	size         int
	clearPending bool
	count        int
	version      int
	notice       *entry // stands where the cut is
	cut          int
}

type entry struct {
	output    notebook.Output
	text      ansi.Screen // of a stream
	displayID string
}

// newEntry keeps a stream's line ends as they come, as nbclient does. A shell line's are "\r\n".
func newEntry(o notebook.Output, displayID string) *entry {
	o.Text = ""
	return &entry{output: o, text: ansi.Screen{KeepCRLF: true}, displayID: displayID}
}

// overhead is what an output counts for apart from its content, so that empty ones are bounded too.
const overhead = 64

func (e *entry) size() int {
	n := overhead + e.text.Len() + len(e.output.ErrorValue) + len(e.output.Metadata)
	for _, form := range e.output.Data {
		n += len(form)
	}
	for _, line := range e.output.Traceback {
		n += len(line)
	}
	return n
}

func (e *entry) stored() notebook.Output {
	o := e.output
	o.Text = e.text.String()
	return o
}

// Outputs returns the outputs as they stand.
func (a *Area) Outputs() []notebook.Output {
	outputs := make([]notebook.Output, len(a.entries))
	for i, e := range a.entries {
		outputs[i] = e.stored()
	}
	return outputs
}

// ExecutionCount returns the number that the kernel gave the request, or 0.
func (a *Area) ExecutionCount() int { return a.count }

// Version grows whenever the outputs change, which they can long after the request is done.
func (a *Area) Version() int { return a.version }

// Cut returns how many bytes of output were cut out.
func (a *Area) Cut() int { return a.cut }

// Add appends an output, merging adjacent streams of one name.
func (a *Area) Add(o notebook.Output) { a.add(o, "") }

func (a *Area) add(o notebook.Output, displayID string) {
	if a.clearPending {
		a.clear(false)
	}
	if a.Watch != nil {
		a.Watch(o)
	}
	// One message can hold hundreds of megabytes, of which the limit keeps few.
	const piece = 1 << 20
	for a.Limit > 0 && o.Type == notebook.Stream && len(o.Text) > piece {
		front, n := o, piece
		for n > piece-utf8.UTFMax && !utf8.RuneStart(o.Text[n]) {
			n--
		}
		front.Text, o.Text = o.Text[:n], o.Text[n:]
		a.append(front, "")
	}
	a.append(o, displayID)
}

func (a *Area) append(o notebook.Output, displayID string) {
	var e *entry
	if n := len(a.entries); n > 0 && o.Type == notebook.Stream {
		if last := a.entries[n-1]; last != a.notice && last.output.Type == o.Type && last.output.Name == o.Name {
			e = last
			a.size -= e.size()
		}
	}
	if e == nil {
		e = newEntry(o, displayID)
		a.entries = append(a.entries, e)
	}
	e.text.Write(o.Text)
	a.size += e.size()
	a.version++
	a.trim()
}

func (a *Area) clear(wait bool) {
	if a.clearPending = wait; !wait {
		a.entries, a.size, a.notice, a.cut = nil, 0, nil, 0
		a.version++
	}
}

// update rewrites every output with that display id, and reports whether there was one.
func (a *Area) update(displayID string, o notebook.Output) (found bool) {
	for _, e := range a.entries {
		if e.displayID == displayID {
			a.size -= e.size()
			e.output.Data, e.output.Metadata, found = o.Data, o.Metadata, true
			a.size += e.size()
			a.version++
		}
	}
	if found {
		a.trim()
	}
	return found
}

// trim keeps half the limit at the head and a quarter at the tail, so that it is seldom needed.
func (a *Area) trim() {
	if a.Limit <= 0 || a.size <= a.Limit {
		return
	}
	// An update can make a display at the head grow, and then the cut must start earlier.
	if at := slices.Index(a.entries, a.notice); at >= 0 && sizeOf(a.entries[:at]) > a.Limit/2 {
		a.entries, a.notice = slices.Delete(a.entries, at, at+1), nil
	}
	if a.notice == nil {
		head := a.splitAt(0, a.Limit/2)
		a.notice = &entry{output: notebook.Output{Type: notebook.Stream, Name: "stderr"}}
		a.entries = slices.Insert(a.entries, head, a.notice)
	}
	from := slices.Index(a.entries, a.notice) + 1
	to := a.splitAt(from, sizeOf(a.entries[from:])-a.Limit/4)
	if to < len(a.entries) && a.entries[to].output.Type != notebook.Stream && sizeOf(a.entries[to:]) > a.Limit/2 {
		to++
	}
	where := ""
	for _, e := range a.entries[from:to] {
		if a.cut += e.size() - overhead; a.Spill != nil {
			where = "; see " + a.Spill(e.stored())
		}
	}
	a.entries = slices.Delete(a.entries, from, to)
	a.notice.text = ansi.Screen{}
	a.notice.text.Write(fmt.Sprintf("[nbkeel cut %d bytes of output here, to keep within the limit of %d%s]\n", a.cut, a.Limit, where))
	a.size = sizeOf(a.entries)
}

// splitAt returns the index that lies at most n bytes past `from`, splitting a stream to get there.
func (a *Area) splitAt(from, n int) int {
	for ; from < len(a.entries) && a.entries[from].size() <= n; from++ {
		n -= a.entries[from].size()
	}
	if from == len(a.entries) || a.entries[from].output.Type != notebook.Stream || n < overhead+utf8.UTFMax {
		return from
	}
	front := newEntry(a.entries[from].output, "")
	front.text.Write(a.entries[from].text.Take(n - overhead))
	a.entries = slices.Insert(a.entries, from, front)
	return from + 1
}

func sizeOf(entries []*entry) (n int) {
	for _, e := range entries {
		n += e.size()
	}
	return n
}
