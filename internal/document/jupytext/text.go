package jupytext

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

const signs = `#'|#|//|--|;;|;|%|\(\*|/\*|/` // that start a comment

// Each of jupytext's formats writes the cells' lines in order, some of them as comments, with markers
// between the cells. So one comparison serves for all, and whatever it does not know counts as a change.
var (
	comment = lazyregexp.Regexp(`^\s*(?:(?:` + signs + `) ?)+`)
	sign    = lazyregexp.Regexp(`^(\s*)(` + signs + `) ?(.*)`)
	magic   = lazyregexp.Regexp(`^\s*(?:[%!?:]|\w+\s*=\s*[%!]|(?:cat|cd|copy|cp|ddir|echo|ldir|ls|mkdir|mv|ren|rm|rmdir)\b|\S+\?$|(?:In ?\[.*|[+-]|\+ .*)$)`)
	percent = lazyregexp.Regexp(`^\s*(?:#|//|--|;;?|%|\(\*|/\*|/) ?(?:%%+(?:\s|$)|<codecell>|In\[[0-9 ]*\]:?$)`)
	// scriptMarker is matched after the comment's sign is taken off.
	scriptMarker   = lazyregexp.Regexp(`^(?:\+(?:\s.*)?|-+|(?:end)?region\b.*|\{\{\{.*|\}\}\}|[rR]?"""|[rR]?'''|"")$`)
	documentMarker = lazyregexp.Regexp("^(?:```.*|~~~.*|\\+\\+\\+.*|:::.*|<!-- ?#.*-->)$")
	option         = lazyregexp.Regexp(`^(?::[\w.-]+:|#\| )`)
	frontMatter    = lazyregexp.Regexp(`(?s)^---\s*\n.*\n---\s*$`)
	scriptPreamble = lazyregexp.Regexp(`^#!|^#.*coding[:=]`)
)

// markerWords are those that a marker may have with nothing in the cell's metadata to show for them.
const markerWords = "code cell codecell In region endregion md markdown raw language magic_args endofcell ipython ipython3 python python3 id " +
	"endraw active c eval echo include true false null none"

// Matches reports whether one of the paired files, with this text, has the notebook's cells and no more.
// Blank lines don't count.
func (p *Pairing) Matches(file, text string, nb *notebook.Notebook) bool {
	r := reader{document: slices.Contains([]string{".md", ".markdown", ".rmd", ".qmd", ".myst", ".mystnb", ".mnb"}, strings.ToLower(filepath.Ext(file)))}
	r.lines = linesOf(strings.TrimPrefix(text, "\ufeff"))
	r.percent = !r.document && slices.ContainsFunc(r.lines, percent().MatchString)
	cells, known := nb.Cells(), wordsOfJSON(nb.AllMetadata())
	if len(cells) > 0 && cells[0].Type() == notebook.Raw && frontMatter().MatchString(cells[0].Source()) { // it joins the header
		cells, known = cells[1:], append(known, wordsOf(cells[0].Source())...)
	}
	if !r.header(known) {
		return false
	}
	language := wordsOf(nb.Language() + " " + rawjson.Decode(nb.Metadata("language_info")).Get("pygments_lexer").Text())
	var previous *notebook.Cell
	for _, c := range cells {
		if strings.TrimSpace(c.Source()) == "" {
			language = append(language, wordsOfJSON(c.Field("metadata"))...) // its marker stands with the next cell's
			continue
		}
		if !r.cell(c, previous, language, p.Filter == "") {
			return false
		}
		previous = c
	}
	return !slices.ContainsFunc(r.lines, func(line string) bool { return !r.isMarker(line) && r.bare(line) != "" })
}

// A reader goes down the lines of a text notebook that are not blank.
type reader struct {
	lines    []string
	document bool // Markdown, and not a script
	percent  bool // each cell has a marker
}

func linesOf(text string) (lines []string) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029", r) }) {
		if line = strings.TrimRightFunc(line, unicode.IsSpace); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// bare takes the signs of a comment off a line.
func (r *reader) bare(line string) string {
	line = line[len(comment().FindString(line)):]
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimSuffix(line, "*)"), "*/"))
}

func (r *reader) isMarker(line string) bool {
	if r.document {
		return documentMarker().MatchString(line) || option().MatchString(line)
	}
	quotes := strings.TrimLeft(line, "rR")
	return percent().MatchString(line) || quotes == `"""` || quotes == `'''` || !r.percent && r.bare(line) != line && scriptMarker().MatchString(r.bare(line))
}

// header passes the front matter, whose values must all be in the notebook, but for jupytext's own.
func (r *reader) header(known []string) bool {
	start := slices.IndexFunc(r.lines, func(line string) bool { return !scriptPreamble().MatchString(line) && line != "<!--" })
	isFence := func(line string) bool {
		return line == "---" || !r.document && strings.HasSuffix(line, " ---") && len(line) < 8
	}
	if start < 0 || !isFence(r.lines[start]) {
		return true
	}
	length := slices.IndexFunc(r.lines[start+1:], isFence)
	front := r.lines[start+1 : start+1+max(length, 0)]
	if !slices.ContainsFunc(front, func(line string) bool {
		return slices.Contains([]string{"jupyter:", "jupytext:", "kernelspec:"}, r.bare(line))
	}) {
		return true // it is a cell's
	}
	own := -1 // the column of "jupytext:", while in that part
	for _, line := range front {
		column := strings.IndexFunc(line, unicode.IsLetter)
		if column <= own {
			own = -1
		}
		if r.bare(line) == "jupytext:" {
			own = column
		}
		if _, value, _ := strings.Cut(line, ":"); own < 0 && !strings.Contains(value, `\`) && !allIn(wordsOf(value), known) {
			return false
		}
	}
	if r.lines = r.lines[start+length+2:]; len(r.lines) > 0 && r.lines[0] == "-->" {
		r.lines = r.lines[1:]
	}
	return true
}

// cell passes a cell's markers and its lines.
func (r *reader) cell(c, previous *notebook.Cell, language []string, allMetadata bool) bool {
	want, known := linesOf(c.Source()), slices.Concat(language, wordsOfJSON(c.Field("metadata")), wordsOf(c.ID()), wordsOf(markerWords))
	if len(want) == 0 {
		return true
	}
	// Text, a cell in another language and a cell that is switched off are comments as a whole.
	whole := c.Type() != notebook.Code || strings.HasPrefix(want[0], "%%") || c.Metadata("active") != nil || c.Metadata("run_control") != nil ||
		slices.ContainsFunc(c.Tags(), func(tag string) bool { return strings.HasPrefix(tag, "active-") })
	var cellMagic string
	if strings.HasPrefix(want[0], "%%") { // it may have become the marker's language
		cellMagic, known = want[0], append(known, wordsOf(want[0])...)
	}
	markers := r.markers(func(line string) bool { return r.same(line, want[0], whole) })
	if cellMagic != "" && (len(r.lines) == 0 || !r.same(r.lines[0], cellMagic, true)) {
		if want = want[1:]; !allIn(wordsOf(cellMagic), wordsOf(strings.Join(markers, " "))) {
			return false
		}
	}
	if !r.markersFit(markers, c, previous, known, allMetadata) {
		return false
	}
	for i, line := range want {
		if !r.take(line, whole || i > 0 && strings.HasSuffix(want[i-1], `\`)) {
			return false
		}
	}
	return true
}

// markers passes the lines before a cell's first.
func (r *reader) markers(isFirst func(string) bool) (markers []string) {
	for inOptions := false; len(r.lines) > 0; r.lines = r.lines[1:] {
		line := r.lines[0]
		switch opens := len(markers) > 0 && strings.Contains(markers[len(markers)-1], "{"); {
		case r.document && line == "---" && (inOptions || opens && !isFirst(line)):
			inOptions = !inOptions
		case inOptions:
		case isFirst(line) && (!r.percent || len(markers) > 0 || !percent().MatchString(line)):
			return markers
		case !r.isMarker(line) && (r.document || r.bare(line) != ""):
			return markers
		}
		markers = append(markers, line)
	}
	return markers
}

// markersFit reports whether markers give a cell the type and the metadata that it has.
func (r *reader) markersFit(markers []string, c, previous *notebook.Cell, known []string, allMetadata bool) bool {
	if r.percent {
		at := slices.IndexFunc(markers, percent().MatchString)
		if at < 0 {
			return previous == nil
		}
		last := markers[at]
		for _, line := range markers[at:] {
			if percent().MatchString(line) {
				last = line
			}
		}
		if isText := strings.Contains(last, "[markdown]") || strings.Contains(last, "[md]") ||
			strings.Contains(last, "[raw]"); isText == (c.Type() == notebook.Code) {
			return false
		}
	}
	said := wordsOf(strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(strings.Join(markers, " ")))
	return allIn(said, known) && (!allMetadata || allIn(wordsOf(strings.Join(c.Tags(), " ")), said))
}

// take passes one line of a cell, and the blank comments before it.
func (r *reader) take(want string, commented bool) bool {
	for len(r.lines) > 0 {
		line := r.lines[0]
		if r.lines = r.lines[1:]; r.same(line, want, commented) {
			return true
		}
		if !commented || r.document || r.bare(line) != "" {
			return false
		}
	}
	return false
}

// same reports whether a line of the file is the cell's. Of ordinary code only a magic can be a comment there.
func (r *reader) same(line, want string, commented bool) bool {
	if line == want {
		return true
	}
	parts := sign().FindStringSubmatch(line)
	if parts == nil {
		return false
	}
	text := parts[1] + parts[3]
	if parts[2] == "(*" || parts[2] == "/*" {
		text = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(text, "*)"), "*/"), " ")
	}
	return text == want && (commented || magic().MatchString(strings.TrimLeft(want, "# \t")))
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// wordsOfJSON gives the words of a value both as it is written and with its escapes read.
func wordsOfJSON(text json.RawMessage) []string {
	var all strings.Builder
	for _, ascii := range []bool{false, true} {
		all.Write(rawjson.Style{ASCII: ascii}.Encode(rawjson.Decode(text), 0).Bytes())
	}
	return wordsOf(strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(all.String()))
}

func allIn(words, known []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(known, word) })
}
