// Package textview lays results out as text, the same for every surface, and keeps that text within a
// model's budget.
package textview

import (
	"fmt"
	"strings"
)

// An Audience is who reads the text, which decides how a next step is spelled.
type Audience string

// The audiences.
const (
	Shell Audience = ""
	Tools Audience = "tools"
)

// Say picks the spelling of a next step.
func (a Audience) Say(shell, tool string) string {
	if a == Tools {
		return tool
	}
	return shell
}

// A Page collects the text of one result.
type Page struct {
	Audience
	Budget   int    // in tokens; 0 is none
	More     string // how to get what is clipped, as a clause such as "; ask for page 2"
	Streamed bool   // the reader has already seen the outputs, as they came

	lines []line
}

type line struct {
	text    string
	picture string // path of the picture that it stands for
	aside   bool
}

// Line adds formatted text.
func (p *Page) Line(format string, args ...any) { p.Text(fmt.Sprintf(format, args...)) }

// Text adds text, ending its last line.
func (p *Page) Text(text string) {
	for text := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		p.lines = append(p.lines, line{text: text})
	}
}

// Rewrite passes each line's text through change.
func (p *Page) Rewrite(change func(string) string) {
	for i := range p.lines {
		p.lines[i].text = change(p.lines[i].text)
	}
}

// Gap adds an empty line, except at the top.
func (p *Page) Gap() {
	if len(p.lines) > 0 {
		p.Text("")
	}
}

// Picture adds a picture that is kept in a file. A shell is told where; a tool is given the picture.
func (p *Page) Picture(caption, path string) {
	if p.Audience == Shell || strings.HasSuffix(path, ".svg") {
		p.Line("[%s] %s", caption, path)
		return
	}
	p.lines = append(p.lines, line{text: "[" + caption + "]", picture: path})
}

func (p *Page) String() string {
	var text strings.Builder
	for _, l := range p.lines {
		text.WriteString(l.text)
		text.WriteByte('\n')
	}
	return text.String()
}

// Pictures returns the files of the pictures on the page.
func (p *Page) Pictures() (paths []string) {
	for _, l := range p.lines {
		if l.picture != "" {
			paths = append(paths, l.picture)
		}
	}
	return paths
}
