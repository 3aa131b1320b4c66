package textview

import "io"

// Aside adds text that is about the result, and not part of it: a note, a warning or an error.
// A shell gets it on standard error.
func (p *Page) Aside(text string) {
	from := len(p.lines)
	p.Text(text)
	for i := from; i < len(p.lines); i++ {
		p.lines[i].aside = true
	}
}

// Print writes the page, with its asides apart.
func (p *Page) Print(results, asides io.Writer) error {
	for rest := p.lines; len(rest) > 0; {
		n, w := 1, results
		for n < len(rest) && rest[n].aside == rest[0].aside {
			n++
		}
		if rest[0].aside {
			w = asides
		}
		if _, err := io.WriteString(w, (&Page{lines: rest[:n]}).String()); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}
