// Package percent reads and edits scripts whose cells start with "# %%", as jupytext, VS Code and Spyder have them.
//
// A Script keeps its lines as they were read, so an edit changes no others. The package does no I/O.
package percent

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/notebook"
)

// A Cell is what a script can hold of a notebook's cell.
type Cell struct {
	Type     notebook.CellType
	Source   string
	Metadata map[string]json.RawMessage
}

// Options are what a pair's notebook and settings say of its script. A script with no pair has the zero Options.
type Options struct {
	Paired     bool
	BareMagics bool   // magics are not made comments
	Filter     string // jupytext's cell_metadata_filter
}

// A Script is a parsed script.
type Script struct {
	dialect
	name    string
	options Options
	bom     string
	newline string // for new lines
	unended bool   // the last line has no end
	header  header
	chunks  []chunk
}

// A line has its own end, as a file may mix them.
type line struct{ text, end string }

// A chunk is the lines of one cell.
type chunk struct {
	Cell
	number int    // of its first line in the file, from 1
	marker *line  // nil for code above the first marker
	body   []line // line for line the source, unless that is in quotes
	gap    []line // the blank lines below
	quotes [2]string
}

// ErrEncoding reports a script that is not UTF-8.
var ErrEncoding = errors.New("the script is not UTF-8 text")

// kernels has the languages whose scripts are known, by extension. All have # for comments.
var kernels = map[string]notebook.Kernelspec{
	".py": {Name: "python3", DisplayName: "Python 3", Language: "python"},
	".r":  {Name: "ir", DisplayName: "R", Language: "R"},
	".jl": {Name: "julia", DisplayName: "Julia", Language: "julia"},
	".sh": {Name: "bash", DisplayName: "Bash", Language: "bash"},
}

// UsualKernel returns the kernel for a script of that name whose header names none, and whether it is a script's name.
func UsualKernel(name string) (notebook.Kernelspec, bool) {
	kernel, known := kernels[strings.ToLower(filepath.Ext(name))]
	return kernel, known
}

// Parse reads any text as a script, in the language that its name gives. It fails for one that is not UTF-8, or for a header that is not YAML.
func Parse(name string, text []byte, options Options) (*Script, error) {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, ErrEncoding
	}
	kernel, _ := UsualKernel(name)
	rest := strings.TrimPrefix(string(text), "\ufeff")
	s := &Script{name: name, options: options, bom: string(text[:len(text)-len(rest)]), newline: "\n"}
	lines := splitLines(rest)
	if len(lines) > 0 && lines[0].end != "" {
		s.newline = lines[0].end
	}
	if last := len(lines) - 1; last >= 0 && lines[last].end == "" {
		s.unended, lines[last].end = true, s.newline
	}
	var err error
	if s.header, err = readHeader(lines); err != nil {
		return nil, err
	}
	s.dialect = dialect{language: kernel.Language, strict: options.Paired}
	byJupytext := options.Paired || s.header.hasSettings
	for !byJupytext && len(s.header.lines) < len(lines) && isBlank(lines[len(s.header.lines)].text) { // jupytext makes a cell of these
		s.header.lines = lines[:len(s.header.lines)+1]
	}
	number, lines := len(s.header.lines)+1, lines[len(s.header.lines):]
	// Where jupytext has had no part, "# !rm data" is a comment, as it is to Python, VS Code and Spyder.
	s.commentsMagics = byJupytext && !options.BareMagics && !s.header.bareMagics && (s.header.format != "" || !s.hasBareMagic(lines))
	for len(lines) > 0 {
		c := s.read(lines)
		c.number, number, lines = number, number+c.length(), lines[c.length():]
		s.chunks = append(s.chunks, c)
	}
	return s, nil
}

// IsPercent reports whether the script is in this format: its header says so, or says nothing and it has a marker.
func (s *Script) IsPercent() bool {
	if s.header.format != "" {
		return s.header.format == "percent" || s.header.format == "hydrogen"
	}
	return slices.ContainsFunc(s.chunks, func(c chunk) bool { return c.marker != nil })
}

// Cells returns the cells in order. Front matter that is not Jupyter's comes first, as a raw cell.
func (s *Script) Cells() []Cell {
	cells := s.header.cells()
	for _, c := range s.chunks {
		cells = append(cells, c.Cell)
	}
	return cells
}

// NamesFormat reports whether the header says which of jupytext's formats the script has.
func (s *Script) NamesFormat() bool { return s.header.format != "" }

// Marks reports whether any marker has this entry of a cell's metadata.
func (s *Script) Marks(key string) bool {
	return slices.ContainsFunc(s.chunks, func(c chunk) bool { return c.Metadata[key] != nil })
}

// Options returns those that the script was parsed with.
func (s *Script) Options() Options { return s.options }

// Kernel returns the kernel that the header names, or the zero Kernelspec.
func (s *Script) Kernel() notebook.Kernelspec { return s.header.kernel }

// Line returns the line of the file that has a line of a cell's source. Both count from 1.
func (s *Script) Line(cell, line int) int {
	if cell -= len(s.header.cells()); cell < 0 || cell >= len(s.chunks) {
		return 1
	}
	c := s.chunks[cell]
	if c.marker == nil {
		line--
	}
	return c.number + max(min(line, len(c.body)), 0)
}

func splitLines(text string) (lines []line) {
	for text != "" {
		at := strings.IndexAny(text, "\r\n")
		if at < 0 {
			return append(lines, line{text: text})
		}
		next := at + 1
		if strings.HasPrefix(text[at:], "\r\n") {
			next++
		}
		lines, text = append(lines, line{text[:at], text[at:next]}), text[next:]
	}
	return lines
}

func textsOf(lines []line) []string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.text
	}
	return texts
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// filled counts the lines down to the last that is not blank.
func filled(lines []line) int {
	n := len(lines)
	for n > 0 && isBlank(lines[n-1].text) {
		n--
	}
	return n
}

func (c *chunk) lines() []line {
	if c.marker == nil {
		return slices.Concat(c.body, c.gap)
	}
	return slices.Concat([]line{*c.marker}, c.body, c.gap)
}

func (c *chunk) length() int {
	if c.marker == nil {
		return len(c.body) + len(c.gap)
	}
	return 1 + len(c.body) + len(c.gap)
}
