package percent

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// A dialect is how one script spells its cells.
type dialect struct {
	language       string
	commentsMagics bool
	strict         bool // only jupytext's spellings of a marker count, as it reads the script too
}

// read takes the first cell off some lines.
func (d dialect) read(lines []line) chunk {
	c := chunk{Cell: Cell{Type: notebook.Code}}
	if options, ok := d.markerOptions(lines[0].text); ok {
		c.marker, lines = &lines[0], lines[1:]
		c.Type, c.Metadata = d.readOptions(options)
	}
	if c.Type == notebook.Code && !isActive("ipynb", c.Metadata) {
		if c.Type = notebook.Raw; string(c.Metadata["active"]) == `""` {
			delete(c.Metadata, "active")
		}
	}
	lines = lines[:d.nextMarker(lines, c.Type != notebook.Code)]
	c.body, c.gap = lines[:filled(lines)], lines[filled(lines):]
	source := textsOf(c.body)
	magic := d.takeCellMagic(c.Metadata)
	switch {
	case magic == "" && d.isLive(c.Cell):
		source = d.convertMagics(source, uncommentMagic)
	case d.language == "python" && magic == "" && c.takeQuoted(strings.Join(source, "\n")):
		return c
	default:
		source = mapLines(source, uncomment)
	}
	c.Source = magic + strings.Join(source, "\n")
	return c
}

// nextMarker returns the index of the first marker that is not in a string or, in prose, in a fenced block.
func (d dialect) nextMarker(lines []line, prose bool) int {
	quotes := quoting{language: d.language}
	for i := 0; i < len(lines); i++ {
		if quotes.pass(lines[i].text) {
			continue
		}
		if _, ok := d.markerOptions(lines[i].text); ok {
			return i
		}
		if prose {
			i += fencedLines(lines[i:])
		}
	}
	return len(lines)
}

var fence = lazyregexp.Regexp("^ {0,3}(?:(```+)[^`]*|(~~~+).*)$")

// fencedLines returns how far below the first line the block ends that it opens, or 0.
func fencedLines(lines []line) int {
	opening := fence().FindStringSubmatch(uncomment(lines[0].text))
	if opening == nil {
		return 0
	}
	bar := opening[1] + opening[2]
	return 1 + slices.IndexFunc(lines[1:], func(l line) bool {
		text := uncomment(l.text)
		return strings.Contains(text, bar) && strings.Trim(strings.TrimSpace(text), bar[:1]) == "" && fence().MatchString(text)
	})
}

var quoted = lazyregexp.Regexp(`(?s)^\s*([rR]?(?:"""|''')\n?)(.*?)(\n?(?:"""|'''))\s*$`)

// takeQuoted reads prose that is written as one string.
func (c *chunk) takeQuoted(text string) bool {
	parts := quoted().FindStringSubmatch(text)
	if parts == nil || !strings.Contains(parts[1], strings.TrimSpace(parts[3])) {
		return false
	}
	c.Source, c.quotes = parts[2], [2]string{parts[1], parts[3]}
	return true
}

func mapLines(texts []string, change func(string) string) []string {
	changed := make([]string, len(texts))
	for i, text := range texts {
		changed[i] = change(text)
	}
	return changed
}

func uncomment(text string) string {
	if rest, ok := strings.CutPrefix(text, "#"); ok {
		return strings.TrimPrefix(rest, " ")
	}
	return text
}

func comment(text string) string {
	if text == "" {
		return "#"
	}
	return "# " + text
}

// isLive reports whether a cell's lines are code in the script, and not comments.
func (d dialect) isLive(c Cell) bool {
	extension := map[string]string{"python": "py", "R": "R", "julia": "jl", "bash": "sh"}[d.language]
	if places := activeIn(c.Metadata); places != nil {
		return c.Type != notebook.Markdown && slices.Contains(places, extension)
	}
	return c.Type == notebook.Code
}

func isActive(extension string, metadata metadata) bool {
	places := activeIn(metadata)
	return places == nil || slices.Contains(places, extension)
}

// activeIn returns the extensions of the files in which a cell is to run, or nil if it does not say.
func activeIn(metadata metadata) []string {
	if rawjson.Decode(metadata["run_control"]).Get("frozen").IsTrue() {
		return []string{"ipynb"}
	}
	for _, tag := range rawjson.Decode(metadata["tags"]).Strings() {
		if strings.HasPrefix(tag, "active-") {
			return strings.Split(tag, "-")
		}
	}
	if active := metadata["active"]; active != nil {
		return strings.Split(strings.ReplaceAll(rawjson.Decode(active).Text(), ".", ","), ",")
	}
	return nil
}

// A quoting follows strings over several lines. It is as rough as jupytext's, because both must find the same cells.
type quoting struct {
	language string
	open     string
}

// pass reads a line, and reports whether that began inside a string.
func (q *quoting) pass(text string) (inside bool) {
	inside = q.open != ""
	for i := 0; i < len(text) && (q.open != "" || text[i] != '#'); i++ {
		switch {
		case text[i] != '"' && text[i] != '\'', i > 0 && text[i-1] == '\\', q.language == "R":
		case q.open == "":
			if q.open = text[i : i+1]; strings.HasPrefix(text[i:], strings.Repeat(q.open, 3)) {
				q.open, i = text[i:i+3], i+2
			}
		case strings.HasPrefix(text[i:], q.open):
			q.open, i = "", i+len(q.open)-1
		}
	}
	if len(q.open) == 1 {
		q.open = ""
	}
	return inside
}
