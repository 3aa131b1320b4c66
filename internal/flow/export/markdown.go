package export

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
)

const (
	mostRows    = 30
	mostColumns = 12
	mostTokens  = 5000 // of one value
)

// dollar is the one spelling that starts no formula in JupyterLab, VS Code or nbconvert.
const dollar = "<span>&#36;</span>"

func join(between string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), between)
}

func clip(text string) string {
	return textview.Clip(text, mostTokens, "; nbkeel flow trace has it all")
}

// inline makes text safe for a line or a table.
func inline(text string) string {
	var out strings.Builder
	for _, r := range textview.Visible(strings.Join(strings.Fields(text), " ")) {
		switch {
		case r == '$':
			out.WriteString(dollar)
		case strings.ContainsRune("<>&|`\\[]", r): // after a backslash, some of these would start a formula
			fmt.Fprintf(&out, "&#%d;", r)
		case strings.ContainsRune("*_~#", r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// fence is longer than any row of backticks in its text.
func fence(language, text string) string {
	longest := 2
	for ticks := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(ticks))
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + language + "\n" + strings.TrimSuffix(textview.Visible(text), "\n") + "\n" + ticks
}

var (
	// active finds what could run or fetch something: HTML, a picture, a diagram, or a link that is not to the web.
	active = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`<[a-zA-Z/!?]|!\[|(?i:[\x60~]{3}\s*mermaid)|\\(href|url)|\][(:]\s*([^h#\s]|h[^t])`)
	})
	price = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\?\$(\d)`) })
)

// prose keeps Markdown that only formats, and fences any other. It must end its cell, as it may leave a fence open.
func prose(text string) string {
	if text = clip(text); active().MatchString(text) {
		return fence("text", text)
	}
	parts := strings.Split(textview.Visible(text), "`")
	for i := 0; i < len(parts); i += 2 { // those outside code
		parts[i] = price().ReplaceAllString(parts[i], dollar+"$1")
	}
	return strings.Join(parts, "`")
}

// table takes text that is safe already.
func table(head []string, rows [][]string, total int) string {
	row := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	text := []string{row(head), row(slices.Repeat([]string{":--"}, len(head)))}
	for _, cells := range rows {
		text = append(text, row(cells))
	}
	if total > len(rows) {
		text = append(text, fmt.Sprintf("\n*and %s more*", textview.Number(total-len(rows))))
	}
	return strings.Join(text, "\n")
}

func brief(value any) string { return inline(textview.Shorten(flow.Text(value), 200)) }

// records lays a list of objects out as a table, and gives "" for any other value.
func records(value any) string {
	list, _ := value.([]any)
	columns := map[string]bool{}
	for _, element := range list {
		record, ok := element.(object)
		if !ok {
			return ""
		}
		for name := range record {
			columns[name] = true
		}
	}
	if len(columns) == 0 || len(columns) > mostColumns {
		return ""
	}
	var head []string
	rows := make([][]string, min(len(list), mostRows))
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		head = append(head, inline(name))
		for i := range rows {
			text := ""
			if field := list[i].(object)[name]; field != nil {
				text = brief(field)
			}
			rows[i] = append(rows[i], text)
		}
	}
	return table(head, rows, len(list))
}

// data is a value as JSON: on one line if it is short.
func data(value any) string {
	if text := string(flow.Encode(value)); len(text) <= 80 {
		return text
	}
	return clip(flow.Pretty(value))
}

// shown lays a value out. Text is taken for Markdown only if it is meant for people.
func shown(value any, forPeople bool) string {
	text, isText := value.(string)
	switch rows := records(value); {
	case rows != "":
		return rows
	case isText && forPeople:
		return prose(text)
	case isText:
		return fence("text", clip(text))
	}
	return fence("json", data(value))
}

// label makes text safe between Mermaid's quotes.
func label(text string) string {
	var out strings.Builder
	for _, r := range textview.Shorten(text, 40) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -_.,?", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
