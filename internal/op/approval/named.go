package approval

import (
	"fmt"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// A NamedCell is how a person knows a cell, as it was when the call was made.
type NamedCell struct {
	Index int    `json:"index"` // -1 if cells of two notebooks have that id
	Line  string `json:"line"`  // its first
}

func nameOf(c *notebook.Cell) NamedCell {
	line, _, _ := strings.Cut(strings.TrimSpace(secret.Redact(c.Source())), "\n")
	return NamedCell{c.Index(), textview.Shorten(strings.TrimSpace(line), 60)}
}

func (p *Proposal) name(c *notebook.Cell) {
	named := nameOf(c)
	if other, known := p.Named[c.ID()]; known && other != named {
		named.Index = -1
	} else if p.Named == nil {
		p.Named = map[string]NamedCell{}
	}
	p.Named[c.ID()] = named
}

var cellHeading = lazyregexp.Regexp(`(?m)^(@@ cell |@ below cell |--- cell )([^\s,]+)(.*)$`)

// Display returns Shown for a person, with each cell's place and first line beside its id.
func (p *Proposal) Display() string {
	return cellHeading().ReplaceAllStringFunc(p.Shown, func(heading string) string {
		parts := cellHeading().FindStringSubmatch(heading)
		named, known := p.Named[parts[2]]
		if !known || named.Index < 0 {
			return heading
		}
		if heading = fmt.Sprintf("%s%d (%s)%s", parts[1], named.Index, parts[2], parts[3]); parts[1] != "--- cell " && named.Line != "" {
			heading += " | " + named.Line
		}
		return heading
	})
}

// ListCells names the first few of some cells by their places and first lines.
func ListCells(nb *notebook.Notebook, ids []string) string {
	const listed = 6
	var names []string
	for _, id := range ids[:min(len(ids), listed)] {
		named := nameOf(nb.Cell(id))
		names = append(names, fmt.Sprintf("cell %d (%s) `%s`", named.Index, id, textview.Shorten(named.Line, 30)))
	}
	if len(ids) > listed {
		names = append(names, fmt.Sprintf("and %d more", len(ids)-listed))
	}
	return strings.Join(names, ", ")
}
