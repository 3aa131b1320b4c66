package textview

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// picturesPerPage keeps a result's pictures to about as many tokens as its text.
const picturesPerPage = 8

// Costs are in twelfths of a token. They err high: prose comes to about 4 bytes a token, and digits
// and punctuation to about 2.
const perToken = 12

func cost(r rune) int {
	switch {
	case r >= utf8.RuneSelf:
		return perToken
	case r == ' ' || 'a' <= r && r <= 'z':
		return 4
	}
	return 7
}

func costOf(text string) (n int) {
	for _, r := range text {
		n += cost(r)
	}
	return n
}

// Tokens estimates what a text costs a model.
func Tokens(text string) int { return costOf(text) / perToken }

// prefix returns how many bytes from the front of text fit in a cost.
func prefix(text string, room int) int {
	for i, r := range text {
		if room -= cost(r); room < 0 {
			return i
		}
	}
	return len(text)
}

func suffix(text string, room int) int {
	for end := len(text); end > 0; {
		r, size := utf8.DecodeLastRuneInString(text[:end])
		if room -= cost(r); room < 0 {
			return end
		}
		end -= size
	}
	return 0
}

// Clip keeps the head and tail of a text that is over a budget of tokens, and says what it left
// out and how to get it. A budget of 0 is none.
func Clip(text string, tokens int, more string) string {
	if tokens == 0 || prefix(text, tokens*perToken) == len(text) {
		return text
	}
	head, tail := prefix(text, tokens*perToken/2), suffix(text, tokens*perToken/2)
	if i := strings.LastIndexByte(text[:head], '\n'); i > head/2 {
		head = i
	}
	if i := strings.IndexByte(text[tail:], '\n'); i >= 0 && i < (len(text)-tail)/2 {
		tail += i + 1
	}
	left := Count(tail-head, "byte")
	if lines := strings.Count(text[head:tail], "\n") - 1; lines > 0 && text[head] == '\n' && text[tail-1] == '\n' {
		left = Count(lines, "line")
	}
	return fmt.Sprintf("%s\n[… %s left out%s]\n%s", text[:head], left, more, text[tail:])
}

// Shorten cuts a text down to one line of at most n characters.
func Shorten(text string, n int) string {
	first, _, more := strings.Cut(strings.TrimSpace(text), "\n")
	count := 0
	for i := range first {
		if count++; count > n {
			first, more = first[:i], true
			break
		}
	}
	if first = strings.TrimSpace(first); more {
		first += " …"
	}
	return first
}

// reserve is kept out of the budget for the line that says what was cut.
const reserve = 60

// Fit cuts out the middle of a page that is over its budget.
func (p *Page) Fit() {
	if len(p.split()) == 1 {
		return
	}
	notice := line{text: "[… the middle is left out" + p.More + "]"}
	room := (max(p.Budget-reserve, 0)*perToken - costOf(p.More)) / 2
	head := edge(slices.All(p.lines), room, func(text string, room int) string { return text[:prefix(text, room)] })
	tail := edge(slices.Backward(p.lines), room, func(text string, room int) string { return text[suffix(text, room):] })
	slices.Reverse(tail)
	p.lines = slices.Concat(head, []line{notice}, tail)
}

// edge takes lines while they fit in a cost, and then a part of the next if it is a long one.
func edge(lines iter.Seq2[int, line], room int, part func(text string, room int) string) (taken []line) {
	pictures, long := 0, room/4
	for _, l := range lines {
		if l.picture != "" {
			pictures++
		}
		size := costOf(l.text) + cost('\n')
		if size > room || pictures > picturesPerPage/2 {
			if l.picture == "" && room > long {
				taken = append(taken, line{text: part(l.text, room-cost('\n'))})
			}
			break
		}
		taken, room = append(taken, l), room-size
	}
	return taken
}

// Turn keeps one page, counted from 1, of a text that is over its budget, and says how to go on.
func (p *Page) Turn(number int) error {
	pages := p.split()
	if number < 1 || number > len(pages) {
		return fault.New(fault.Usage, "there is no page %d", number).Next("this result has %s, counted from 1", Count(len(pages), "page"))
	}
	p.lines = pages[number-1]
	if number < len(pages) {
		p.Line("[page %d of %d; go on with %s%d]", number, len(pages), p.Say("--page ", "page="), number+1)
	} else if number > 1 {
		p.Line("[page %d of %d]", number, len(pages))
	}
	return nil
}

func (p *Page) split() [][]line {
	if p.Budget == 0 {
		return [][]line{p.lines}
	}
	pages := [][]line{nil}
	full := max(p.Budget-reserve, 1) * perToken
	room, pictures := full, 0
	for _, whole := range p.lines {
		for more := true; more; {
			l := whole
			n := prefix(l.text, full)
			l.text, whole.text, more = l.text[:n], l.text[n:], n < len(l.text)
			size := costOf(l.text) + cost('\n')
			if (size > room || l.picture != "" && pictures == picturesPerPage) && room < full {
				pages, room, pictures = append(pages, nil), full, 0
			}
			if room -= size; l.picture != "" {
				pictures++
			}
			pages[len(pages)-1] = append(pages[len(pages)-1], l)
		}
	}
	return pages
}
