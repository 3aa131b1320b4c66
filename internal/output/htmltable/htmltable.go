// Package htmltable reads what an HTML output says: its tables as rows of values, and its other text.
package htmltable

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// Text returns what an HTML fragment shows, with each table row as a line of values between bars,
// and the size of its first table's body, which is 0 by 0 if it has none.
func Text(fragment string) (text string, rows, columns int) {
	r := reader{}
	for tokens := html.NewTokenizer(strings.NewReader(fragment)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); token.Type {
		case html.TextToken:
			if r.hidden == "" {
				r.cell.WriteString(token.Data)
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			r.open(token)
		case html.EndTagToken:
			r.close(token.Data)
		}
	}
	r.endLine()
	return strings.Join(r.lines, "\n"), r.rows, r.columns
}

type reader struct {
	lines  []string
	cell   strings.Builder
	hidden string // the element whose content is not shown
	pre    bool

	row           []string
	inRow, inCell bool
	inHead        bool
	hasValues     bool    // the row has a <td>
	span          int     // columns that the present cell covers
	covered       []cover // by column
	line          int     // counts rows
	tables        int
	rows, columns int
}

// A cover is a cell that reaches into the rows below it.
type cover struct {
	until int    // the first row that it doesn't reach
	label string // repeated in those rows, as the outer levels of an index need
}

// These keep the text in proportion to the markup, whatever spans that claims.
const (
	maxSpan      = 1000 // and no span reaches past this column
	labelColumns = 8
	maxLabel     = 200
)

func (r *reader) open(token html.Token) {
	switch token.Data {
	case "script", "style", "svg", "button":
		if r.hidden == "" && token.Type == html.StartTagToken {
			r.hidden = token.Data
		}
	case "table":
		r.endLine()
		r.tables++
		r.covered, r.inHead = nil, false
	case "thead", "tbody":
		r.endLine()
		r.inHead = token.Data == "thead"
	case "tr":
		r.endLine()
		r.inRow = true
	case "td", "th":
		r.openCell(token)
	case "pre":
		r.block()
		r.pre = true
	case "br", "p", "div", "li", "h1", "h2", "h3", "h4", "h5", "h6":
		r.block()
	}
}

func (r *reader) close(name string) {
	switch name {
	case r.hidden:
		r.hidden = ""
	case "tr", "table":
		r.endLine()
	case "thead":
		r.endLine()
		r.inHead = false
	case "pre":
		r.block()
		r.pre = false
	case "p", "div", "li", "caption", "h1", "h2", "h3", "h4", "h5", "h6":
		r.block()
	}
}

func (r *reader) block() {
	if r.inRow {
		r.cell.WriteByte(' ')
	} else {
		r.endLine()
	}
}

func (r *reader) openCell(token html.Token) {
	r.endCell()
	for len(r.row) < len(r.covered) && r.covered[len(r.row)].until > r.line {
		r.row = append(r.row, r.covered[len(r.row)].label)
	}
	r.inRow, r.inCell, r.span = true, true, max(min(span(token, "colspan"), maxSpan-len(r.row)), 1)
	r.hasValues = r.hasValues || token.Data == "td"
	until := r.line + span(token, "rowspan")
	for column := len(r.row); column < min(len(r.row)+r.span, maxSpan); column++ {
		if column == len(r.covered) {
			r.covered = append(r.covered, cover{})
		}
		r.covered[column] = cover{until: until}
	}
}

func span(token html.Token, name string) int {
	for _, attribute := range token.Attr {
		if n, err := strconv.Atoi(attribute.Val); attribute.Key == name && err == nil {
			return min(max(n, 1), maxSpan)
		}
	}
	return 1
}

func (r *reader) take() string {
	defer r.cell.Reset()
	if r.pre && !r.inRow {
		return strings.Trim(r.cell.String(), "\n")
	}
	return strings.Join(strings.Fields(r.cell.String()), " ")
}

func (r *reader) endCell() {
	if value := r.take(); r.inCell {
		value = strings.ReplaceAll(value, "|", `\|`)
		if column := len(r.row); column < labelColumns && len(value) <= maxLabel && !r.inHead {
			r.covered[column].label = value
		}
		r.row = append(append(r.row, value), make([]string, r.span-1)...)
	}
	r.inCell = false
}

func (r *reader) endLine() {
	if !r.inRow {
		if text := r.take(); text != "" {
			r.lines = append(r.lines, text)
		}
		return
	}
	r.endCell()
	r.lines = append(r.lines, strings.TrimSpace(strings.Join(r.row, " | ")))
	if r.tables == 1 {
		if r.columns = max(r.columns, len(r.row)); r.hasValues && !r.inHead && !isEllipsis(r.row) {
			r.rows++
		}
	}
	r.row, r.inRow, r.hasValues = nil, false, false
	r.line++
}

// isEllipsis recognises the row that stands for those that a long table leaves out.
func isEllipsis(row []string) bool {
	text := strings.Join(row, "")
	return text != "" && strings.Trim(text, ".…⋮⋱") == ""
}
