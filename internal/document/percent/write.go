package percent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/diff/align"
	"github.com/nbkeel/nbkeel/notebook"
)

// An UnfitError reports a cell that would not be read back from the script as it is.
type UnfitError struct {
	Index  int
	Cause  string
	Remedy string
}

func (e *UnfitError) Error() string { return fmt.Sprintf("cell %d: %s", e.Index, e.Cause) }

// Write returns the script's text with these cells and this kernel. It reads that back, and fails with an *UnfitError if it gets others.
func (s *Script) Write(cells []Cell, kernel notebook.Kernelspec) ([]byte, error) {
	head, inHeader := s.writeHeader(cells, kernel)
	chunks := s.writeChunks(cells[inHeader:])
	text := s.join(head, chunks)
	unfit := s.firstUnfit(text, cells)
	if unfit >= 0 && len(chunks) > 0 && chunks[0].marker == nil { // without one it may pass for a header, or for no cell
		chunks[0].marker = s.writeMarker(chunks[0], notebook.Code, nil)
		text = s.join(head, chunks)
		unfit = s.firstUnfit(text, cells)
	}
	if unfit >= 0 {
		return nil, s.explain(cells, unfit)
	}
	return text, nil
}

// writeHeader also returns how many of the cells are in the header.
func (s *Script) writeHeader(cells []Cell, kernel notebook.Kernelspec) (header, int) {
	head, front := s.header.withKernel(kernel, s.newline), s.header.cells()
	if len(front) == 0 {
		return head, 0
	}
	if len(cells) > 0 && s.holds(front[0], cells[0]) {
		return head, 1
	}
	if len(cells) > 0 {
		if source := sourceLines(cells[0].Source); len(source) > 2 {
			if edited := head.withFront(source[1:len(source)-1], s.newline); slices.EqualFunc(edited.cells(), cells[:1], s.holds) {
				return edited, 1
			}
		}
	}
	return head.withFront(nil, s.newline), 0
}

func (s *Script) writeChunks(cells []Cell) []chunk {
	from := s.match(s.Cells()[len(s.header.cells()):], cells).From
	chunks := make([]chunk, len(cells))
	for i, c := range cells {
		var old chunk
		if from[i] >= 0 {
			old = s.chunks[from[i]]
		}
		if chunks[i] = old; from[i] < 0 || !s.holds(old.Cell, c) {
			chunks[i] = s.writeChunk(old, c)
		}
		if chunks[i].marker == nil && (i > 0 || len(cells) == 1 && s.header.format == "") {
			chunks[i].marker = s.writeMarker(old, notebook.Code, nil)
		}
		switch wasLast, isLast := from[i] == len(s.chunks)-1, i == len(cells)-1; {
		case isLast && len(s.chunks) > 0 && !wasLast && chunks[i].length() > len(chunks[i].gap):
			chunks[i].gap = s.chunks[len(s.chunks)-1].gap
		case !isLast && (from[i] < 0 || wasLast):
			chunks[i].gap = []line{{"", s.newline}}
		}
	}
	return chunks
}

// writeChunk keeps what it can of the old lines. If that does not read back it writes all anew, and at last with the magics as they are.
func (s *Script) writeChunk(old chunk, c Cell) (written chunk) {
	plainly := s.dialect
	plainly.commentsMagics = false
	anew := chunk{Cell: Cell{Metadata: old.Metadata}, marker: old.marker, gap: old.gap}
	for _, try := range []struct {
		dialect
		old chunk
	}{{s.dialect, old}, {s.dialect, anew}, {plainly, anew}} {
		written = s.encode(try.dialect, try.old, c)
		lines := append(written.lines(), line{"# %%", s.newline})
		if again := s.read(lines); again.length() == written.length() && s.holds(again.Cell, c) && plain(again.Source) == plain(c.Source) {
			break
		}
	}
	return written
}

func (s *Script) encode(d dialect, old chunk, c Cell) chunk {
	source, entries := sourceLines(c.Source), s.carried(c, old.Cell)
	var magic metadata
	if c.Type == notebook.Code {
		magic = d.cellMagic(source)
	}
	oldSource := sourceLines(old.Source)
	oldMagic, written := d.cellMagic(oldSource), chunk{marker: old.marker, gap: old.gap}
	sameMagic := magic == nil && oldMagic == nil || magic != nil && oldMagic != nil && source[0] == oldSource[0]
	if maps.Copy(entries, magic); old.Type != c.Type || !s.sameMetadata(old.Cell, c) || !sameMagic {
		written.marker = s.writeMarker(old, c.Type, entries)
	}
	if magic != nil {
		source = source[1:]
	}
	if oldMagic != nil {
		oldSource = oldSource[1:]
	}
	var texts []string
	live := magic == nil && d.isLive(Cell{Type: c.Type, Metadata: entries})
	switch {
	case live:
		texts = d.convertMagics(source, commentMagic)
	case old.quotes[0] != "":
		texts = strings.Split(old.quotes[0]+strings.Join(source, "\n")+old.quotes[1], "\n")
		source, oldSource = texts, textsOf(old.body)
	default:
		texts = mapLines(source, comment)
	}
	if old.Type != c.Type || live != (oldMagic == nil && d.isLive(old.Cell)) || len(oldSource) > len(old.body) {
		oldSource = nil
	}
	written.body = s.splice(old.body, oldSource, source, texts)
	return written
}

// splice returns texts as lines, with the old line wherever the source's has stayed.
func (s *Script) splice(old []line, oldSource, source, texts []string) (lines []line) {
	at := 0
	for _, hunk := range align.Lines(oldSource, source) {
		lines, at = append(lines, old[at:hunk.Start]...), hunk.End
		for _, text := range texts[hunk.NewStart:hunk.NewEnd] {
			lines = append(lines, line{text, s.newline})
		}
	}
	return append(lines, old[at:len(oldSource)]...)
}

// writeMarker spells the marker as the cell's old one is, or else as the script's last.
func (s *Script) writeMarker(old chunk, kind notebook.CellType, entries metadata) *line {
	start, end := "# ", s.newline
	if len(s.chunks) > 0 && s.chunks[len(s.chunks)-1].marker != nil && strings.HasPrefix(s.chunks[len(s.chunks)-1].marker.text, "#%%") {
		start = "#"
	}
	if old.marker != nil {
		if before, _, found := strings.Cut(old.marker.text, "%%"); found {
			start, end = before, old.marker.end
		}
	}
	return &line{start + "%%" + writeOptions(kind, entries), end}
}

func (s *Script) join(head header, chunks []chunk) []byte {
	lines := slices.Clone(head.lines)
	for _, c := range chunks {
		lines = append(lines, c.lines()...)
	}
	text := []byte(s.bom)
	for i, l := range lines {
		if text = append(text, l.text...); i < len(lines)-1 || !s.unended || l.text == "" {
			text = append(text, l.end...)
		}
	}
	return text
}

// firstUnfit returns the index of the first cell that a text does not give back, or -1.
func (s *Script) firstUnfit(text []byte, cells []Cell) int {
	again, err := Parse(s.name, text, s.options)
	if err != nil {
		return max(slices.IndexFunc(cells, func(c Cell) bool { return strings.Contains(c.Source, "\x00") }), 0)
	}
	read := again.Cells()
	for i, c := range cells {
		if i >= len(read) || !again.holds(read[i], c) {
			return i
		}
	}
	if len(read) > len(cells) || len(cells) > 0 && s.IsPercent() && !again.IsPercent() {
		return max(len(cells)-1, 0)
	}
	return -1
}

func (s *Script) explain(cells []Cell, index int) *UnfitError {
	e := &UnfitError{index, "its text or its metadata would be read back otherwise", "write it another way, or work in an .ipynb"}
	if index >= len(cells) {
		return e
	}
	c, quotes := cells[index], quoting{language: s.language}
	live := s.isLive(c) && s.cellMagic(sourceLines(c.Source)) == nil
	for i, text := range sourceLines(c.Source) {
		if !live {
			text = comment(text)
		}
		if _, isMarker := s.markerOptions(text); !quotes.pass(text) && isMarker {
			return &UnfitError{index, fmt.Sprintf("its line %d would start a new cell", i+1), "make two cells, or reword that line"}
		}
		if !live && fence().MatchString(uncomment(text)) {
			e = &UnfitError{index, fmt.Sprintf("the fence in its line %d would take in the cells below", i+1), "close the fenced block"}
		}
	}
	if quotes.open != "" {
		return &UnfitError{index, "it leaves a " + quotes.open + " open, which would take in the cells below", "close the string"}
	}
	return e
}
