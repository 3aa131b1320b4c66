package lint

import (
	"bytes"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/notebook"
)

// A cursor moves forward through JSON text, and counts its lines.
type cursor struct {
	rest []byte
	line int
}

// seek moves to the start of a value, and skip to its end.
func (c *cursor) seek(value []byte) { c.advance(max(bytes.Index(c.rest, value), 0)) }

func (c *cursor) skip(value []byte) {
	if c.seek(value); bytes.HasPrefix(c.rest, value) {
		c.advance(len(value))
	}
}

func (c *cursor) advance(n int) {
	c.line += bytes.Count(c.rest[:n], []byte("\n"))
	c.rest = c.rest[n:]
}

// locateInFile is locate for a document whose file may be a script.
func locateInFile(doc *document.Document, findings []Finding) {
	if !doc.IsScript() {
		locate(doc.Notebook, findings)
		return
	}
	for i, f := range findings {
		findings[i].FileLine = doc.ScriptLine(f.Index, max(f.Line, 1))
	}
}

// locate sets the FileLine of findings, which are in file order.
func locate(nb *notebook.Notebook, findings []Finding) {
	if len(findings) == 0 {
		return
	}
	at, passed := cursor{nb.Bytes(), 1}, 0
	for i, f := range findings {
		if f.Index < 0 {
			findings[i].FileLine = 1
			continue
		}
		for ; passed < f.Index; passed++ {
			at.skip(nb.Cells()[passed].JSON())
		}
		cell := nb.Cells()[f.Index].JSON()
		at.seek(cell)
		findings[i].FileLine = at.line
		if f.Rule != Schema {
			findings[i].FileLine = sourceLine(cursor{cell, at.line}, max(f.Line, 1))
		}
	}
}

// sourceLine returns the file's line for a line of the source of the cell that the cursor holds.
func sourceLine(at cursor, line int) int {
	start := at.line
	for name, v := range rawjson.Decode(at.rest).Members() {
		if name != "source" && name != "input" {
			at.skip(v.Bytes())
			continue
		}
		at.seek(v.Bytes())
		for _, part := range v.Elements() {
			text := part.Text()
			at.skip(part.Bytes())
			if line -= strings.Count(text, "\n"); line < 1 || line == 1 && !strings.HasSuffix(text, "\n") {
				break
			}
		}
		return at.line
	}
	return start
}
