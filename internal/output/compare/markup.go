package compare

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

// markup compares HTML or SVG tag by tag. With embedsOnly, it compares just the content that a
// table's values leave out: pictures, links and scripts.
func (o Options) markup(a, b string, embedsOnly bool) *Difference {
	return o.compareLines(o.clean(outline(a, embedsOnly)), o.clean(outline(b, embedsOnly)))
}

// An outliner writes markup as lines, in a form that is the same for each run.
type outliner struct {
	embedsOnly bool
	ids        map[string]int // each element id's number in order of use, or 0 before its first
	used       int
	inside     string // the script, style or metadata element that is open
	svg        int    // how many svg elements are open
	lines      []string
}

func outline(fragment string, embedsOnly bool) []string {
	w := outliner{embedsOnly: embedsOnly, ids: map[string]int{}}
	eachToken(fragment, w.noteID)
	eachToken(fragment, w.write)
	return w.lines
}

func eachToken(fragment string, visit func(html.Token)) {
	tokens := html.NewTokenizer(strings.NewReader(fragment))
	tokens.AllowCDATA(true)
	for tokens.Next() != html.ErrorToken {
		visit(tokens.Token())
	}
}

// noteID passes over short ids, which are not random and might be ordinary words in a script.
func (w *outliner) noteID(token html.Token) {
	for _, attribute := range token.Attr {
		if attribute.Key == "id" && len(attribute.Val) >= 5 {
			w.ids[attribute.Val] = 0
		}
	}
}

func (w *outliner) write(token html.Token) {
	switch {
	case token.Type == html.EndTagToken && token.Data == w.inside:
		w.inside = ""
	case w.inside == "metadata":
	case token.Type == html.TextToken:
		w.text(token.Data)
	case token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken:
		w.open(token)
	case token.Type == html.EndTagToken:
		if w.showsAll() {
			w.lines = append(w.lines, "</"+token.Data+">")
		}
		if token.Data == "svg" {
			w.svg = max(w.svg-1, 0)
		}
	}
}

func (w *outliner) showsAll() bool { return !w.embedsOnly || w.svg > 0 }

func (w *outliner) text(text string) {
	if !w.showsAll() && w.inside != "script" {
		return
	}
	if w.inside != "" {
		text = w.renumber(text)
	}
	for line := range strings.Lines(text) {
		if !isBlank(line) {
			w.lines = append(w.lines, strings.Join(strings.Fields(line), " "))
		}
	}
}

func (w *outliner) open(token html.Token) {
	if token.Type == html.StartTagToken {
		switch token.Data {
		case "script", "style", "metadata":
			w.inside = token.Data
		case "svg":
			w.svg++
		}
	}
	slices.SortStableFunc(token.Attr, func(a, b html.Attribute) int { return strings.Compare(a.Key, b.Key) })
	parts := []string{token.Data}
	for _, attribute := range token.Attr {
		if w.showsAll() || slices.Contains([]string{"src", "srcdoc", "href", "data", "value", "checked"}, attribute.Key) {
			parts = append(parts, attribute.Key+`="`+w.attribute(attribute.Val)+`"`)
		}
	}
	if w.inside != "metadata" && (w.showsAll() || len(parts) > 1) {
		w.lines = append(w.lines, "<"+strings.Join(parts, " ")+">")
	}
}

func (w *outliner) attribute(value string) string {
	if sum, ok := inlinePictureSum(value); ok {
		return sum
	}
	return w.renumber(strings.Join(strings.Fields(value), " "))
}

// renumber replaces element ids with numbers, which keeps what refers to what.
func (w *outliner) renumber(text string) string {
	var out strings.Builder
	for text != "" {
		n := 0
		for n < len(text) && (isWordByte(text[n]) || text[n] == '-') {
			n++
		}
		n = max(n, 1)
		out.WriteString(w.name(text[:n]))
		text = text[n:]
	}
	return out.String()
}

var generatedName = lazyregexp.Regexp(`^[a-z_]+_[0-9a-f]{32}$`)

// name also counts as ids the variables that folium names after its elements.
func (w *outliner) name(word string) string {
	number, isID := w.ids[word]
	if !isID && (len(word) < 34 || !generatedName().MatchString(word)) {
		return word
	}
	if number == 0 {
		w.used++
		number, w.ids[word] = w.used, w.used
	}
	return fmt.Sprintf("id%d", number)
}
