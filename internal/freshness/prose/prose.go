// Package prose finds the numbers in Markdown that an output showed earlier, and shows no longer. It does no I/O.
//
// While an output shows a number that the text quotes, the two are tied by an Anchor. Once the output has changed, the anchor
// says where to look for the new value.
package prose

import (
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// maxText is how much of a cell's outputs is read.
const maxText = 100 << 10

// An Anchor is where an output showed a number that is quoted.
type Anchor struct {
	Quote string `json:"quote"`
	Cell  string `json:"cell"`
	Shown string `json:"shown"`
	Label uint32 `json:"label"` // a sum of its line, without the numbers
	Nth   int    `json:"nth"`   // among the numbers on such lines
	Place int    `json:"place"` // among all the cell's numbers
	Count int    `json:"count"` // of those

	line string
}

// A Finding is a quote that is out of date.
type Finding struct {
	Index  int    `json:"index"` // of the Markdown cell
	Cell   string `json:"id"`
	Line   int    `json:"line"`
	Quote  string `json:"quote"`
	Source string `json:"source"` // the ID of the cell whose output showed it
	Old    string `json:"old"`
	New    string `json:"new"` // "" if nothing stands in its place
	Text   string `json:"text"`
}

// A Text is the numbers that a notebook's Markdown quotes.
type Text struct {
	nb     *notebook.Notebook
	quotes []quote
}

type quote struct {
	number
	cell   *notebook.Cell
	line   int
	around string // the text of that
}

var (
	// notProse matches code blocks, comments, tags, addresses, and the numbers of lists, headings, figures and references.
	notProse = lazyregexp.Regexp("(?ms)^ *(?:```|~~~).*?(?:^ *(?:```|~~~)|\\z)" + `|<!--.*?-->|<[a-zA-Z][^>]*>|\]\([^)]*\)|\w+://\S+|&#\d+;|\[\^?\d+\]` +
		`|^[ >*-]*\d+[.)]\s|^[ *]*#+[ *]*\d+(?:\.\d+)*\.?\s` +
		`|(?i:\b(?:fig(?:ure|\.)?|table|section|chapter|step|exercise|example|eq(?:uation|\.)?|page|part|version|python|no\.)\s+\d[\d.]*)`)
	word     = lazyregexp.Regexp(`\pL{4,}`)
	digitRun = lazyregexp.Regexp(`[-\d.,\s]+`)
)

// Read finds the quotes. Years and small counts are none, as outputs are full of those by chance.
func Read(nb *notebook.Notebook) *Text {
	t := &Text{nb: nb}
	for _, c := range nb.Cells() {
		if c.Type() != notebook.Markdown || !strings.ContainsAny(c.Source(), "0123456789") {
			continue
		}
		source := c.Source()[:min(len(c.Source()), maxText)]
		text := notProse().ReplaceAllStringFunc(source, func(part string) string { return " " + strings.Repeat("\n", strings.Count(part, "\n")) })
		text = strings.NewReplacer(`\%`, "%", `\$`, "$", "_", " ").Replace(text)
		lines := strings.Split(text, "\n")
		for _, n := range numbersIn(text) {
			if size := math.Abs(n.value); n.digits > 0 && (!n.whole || n.hasUnit || size > 100 && (size < 1900 || size > 2100)) {
				line := strings.Count(text[:n.start], "\n")
				t.quotes = append(t.quotes, quote{n, c, line + 1, lines[line]})
			}
		}
	}
	return t
}

// Empty reports whether no number is quoted.
func (t *Text) Empty() bool { return len(t.quotes) == 0 }

// Has reports whether a number is quoted in just those characters.
func (t *Text) Has(text string) bool {
	return slices.ContainsFunc(t.quotes, func(q quote) bool { return q.text == text })
}

// shownIn returns an anchor with no quote for each number in outputs, and the numbers.
func shownIn(cell string, outputs []notebook.Output) (places []Anchor, numbers []number) {
	room, seen := maxText, map[uint32]int{}
	for _, o := range digest.Merge(outputs) {
		if o.Type == notebook.Error || o.Name == "stderr" || room <= 0 {
			continue
		}
		o.Text = o.Text[max(len(o.Text)-maxText, 0):] // a log's result is at its end
		text := digest.Of(o).Text
		text, room = text[:min(len(text), room)], room-len(text)
		for line := range strings.Lines(text) {
			label := crc32.ChecksumIEEE([]byte(digitRun().ReplaceAllString(line, "")))
			for _, n := range numbersIn(line) {
				places = append(places, Anchor{Cell: cell, Shown: n.text, Label: label, Nth: seen[label], Place: len(numbers), line: line})
				numbers = append(numbers, n)
				seen[label]++
			}
		}
	}
	return places, numbers
}

// find returns the number nearest to the quote, among those that it may stand for, or -1.
func (n number) find(numbers []number) int {
	if exact := slices.IndexFunc(numbers, func(shown number) bool { return shown.value == n.value }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(numbers, n.quotes)
}

// isTelling reports whether a match among so many numbers is unlikely to be by chance.
func (n number) isTelling(among int) bool { return float64(among) <= 0.4*math.Pow10(n.digits) }

func (n number) fraction() float64 {
	if n.percent {
		return n.value / 100
	}
	return n.value
}

// isRound is true for the likes of 0.05, 25% and 80%, which text has for many reasons.
func (n number) isRound() bool {
	return n.digits <= 1 || n.digits == 2 && math.Mod(math.Round(n.value/n.step), 5) == 0
}

// isAbout reports whether a quote stands right below an output, or its line shares a word with the line there or the end of the code.
func (t *Text) isAbout(q quote, place Anchor) bool {
	if c := t.nb.Cell(place.Cell); c != nil && c.Index()+1 == q.cell.Index() {
		return true
	} else if c != nil {
		code := strings.TrimSpace(c.Source())
		place.line += " " + code[strings.LastIndexByte(code, '\n')+1:]
	}
	words := word().FindAllString(strings.ToLower(place.line), 20)
	return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(strings.ToLower(q.around), w) })
}

// Anchors ties the quotes to what a cell's outputs show.
func (t *Text) Anchors(cell string, outputs []notebook.Output) (anchors []Anchor) {
	places, numbers := shownIn(cell, outputs)
	for _, q := range t.quotes {
		if !q.isTelling(len(numbers)) || slices.ContainsFunc(anchors, func(a Anchor) bool { return a.Quote == q.text }) {
			continue
		}
		if i := q.find(numbers); i >= 0 && (!q.isRound() || len(numbers) == 1 && numbers[0].value == q.fraction() || t.isAbout(q, places[i])) {
			places[i].Quote, places[i].Count = q.text, len(numbers)
			anchors = append(anchors, places[i])
		}
	}
	return anchors
}

// Stale returns the quotes whose anchors have all come loose.
func (t *Text) Stale(anchors []Anchor) (findings []Finding) {
	type shown struct {
		places  []Anchor
		numbers []number
	}
	now := map[string]shown{}
	for _, a := range anchors {
		if _, read := now[a.Cell]; !read && t.hasResult(a.Cell) {
			places, numbers := shownIn(a.Cell, t.nb.Cell(a.Cell).Outputs())
			now[a.Cell] = shown{places, numbers}
		}
	}
	for _, q := range t.quotes {
		var loose []Anchor
		holds := false
		for _, a := range anchors {
			if s, ran := now[a.Cell]; ran && a.Quote == q.text {
				holds, loose = holds || q.find(s.numbers) >= 0, append(loose, a)
			}
		}
		if holds || loose == nil || t.isInCode(q.number) {
			continue
		}
		nearest := slices.MinFunc(loose, func(a, b Anchor) int { return t.distance(q, a) - t.distance(q, b) })
		if f, stale := t.finding(q, nearest, now[nearest.Cell].places, now[nearest.Cell].numbers); stale && !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	return findings
}

// hasResult is false for a cell that has gone, is cleared or has failed, of whose numbers nothing is known.
func (t *Text) hasResult(id string) bool {
	c := t.nb.Cell(id)
	if c == nil || !c.HasOutputs() || c.ExecutionCount() == 0 {
		return false
	}
	_, failed := c.ErrorName()
	return !failed
}

func (t *Text) distance(q quote, a Anchor) int {
	between := q.cell.Index() - t.nb.Cell(a.Cell).Index()
	return max(between, -between)
}

// isInCode reports whether the code has that very number, which the text may then be about.
func (t *Text) isInCode(n number) bool {
	return slices.ContainsFunc(t.nb.Cells(), func(c *notebook.Cell) bool {
		return c.Type() == notebook.Code && slices.ContainsFunc(numbersIn(c.Source()), func(literal number) bool {
			return literal.value == n.value || literal.value == n.fraction()
		})
	})
}

// finding is false for a text that has the new value too, and so compares the two.
func (t *Text) finding(q quote, a Anchor, places []Anchor, numbers []number) (Finding, bool) {
	f := Finding{Index: q.cell.Index(), Cell: q.cell.ID(), Line: q.line, Quote: q.text, Source: a.Cell, Old: a.Shown}
	at := slices.IndexFunc(places, func(p Anchor) bool { return p.Label == a.Label && p.Nth == a.Nth })
	if at < 0 && len(places) == a.Count && a.Place < a.Count {
		at = a.Place
	}
	source := textview.CellName(t.nb.Cell(a.Cell))
	if at < 0 {
		f.Text = fmt.Sprintf("quotes %s, and %s no longer shows %s", q.text, source, a.Shown)
		return f, true
	}
	f.New = numbers[at].text
	f.Text = fmt.Sprintf("quotes %s, and %s now shows %s where it showed %s", q.text, source, f.New, a.Shown)
	return f, !slices.ContainsFunc(t.quotes, func(other quote) bool {
		return other.cell == q.cell && other.line == q.line && other.digits > 1 && other.quotes(numbers[at])
	})
}
