package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// Preview shows all the code that would run.
func (in *Input) Preview(_ context.Context, p *approval.Preview) error {
	named := slices.DeleteFunc(append(slices.Clone(in.Paths), in.Path), func(path op.Path) bool { return path == "" })
	paths, err := p.Request.Caller.Notebooks(named)
	seconds := 0.0
	for _, path := range paths {
		doc, err := p.Open(op.Path(path))
		if err != nil {
			return err
		}
		p.Page.Line("=== %s", doc.Name)
		for _, c := range doc.Cells() {
			if freshness.Runs(c) {
				p.ShowCell(doc, c, c.Source())
				seconds += doc.World().History().Cells[c.ID()].Seconds
			}
		}
	}
	if in.Live {
		p.Follows = append(p.Follows, "its %%ai cells ask their models again, which may cost money")
	}
	p.Follows = slices.Insert(p.Follows, 0, fmt.Sprintf("it all runs in a clean kernel; the cells that have been timed here took %.0f s", seconds))
	return err
}
