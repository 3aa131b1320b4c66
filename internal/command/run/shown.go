package run

import (
	"context"
	"slices"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// noteStored keeps the old outputs of the last cell to run, if only the update chose it. A shell sees
// outputs as they come, before they can be compared.
func (r *run) noteStored(cell *notebook.Cell) {
	if r.in.choosesCells() && r.call.Audience == textview.Tools && (len(r.in.Cells) == 0 || !slices.Contains(r.cells, cell)) {
		r.result.Cells[len(r.result.Cells)-1].stored = cell.Outputs()
	}
}

// addFresh adds the outputs of the cells that were named and did not have to run, as when another agent's run took them in.
func (r *run) addFresh(doc *document.Document) {
	if !r.in.choosesCells() || len(r.in.Cells) == 0 || r.in.DryRun || r.result.Status != kernel.OK {
		return
	}
	verdicts := doc.Judge()
	for _, named := range r.cells {
		c := doc.Cell(named.ID())
		if c != nil && c.HasOutputs() && verdicts[c.Index()].State == freshness.Fresh && !slices.Contains(r.result.Ran, c.ID()) {
			r.result.Fresh = append(r.result.Fresh, RanCell{
				Index: c.Index(), ID: c.ID(), Status: kernel.OK, Verdict: verdicts[c.Index()], Outputs: digest.Whole(c.Outputs(), false),
			})
		}
	}
}

func (r *Ran) renderOutputs(p *textview.Page) {
	const more = "; read this cell to page through it"
	if !p.Streamed {
		digest.Render(p, r.Outputs, p.Budget*3/4, p.More)
	}
	var same []string
	cells := slices.DeleteFunc(slices.Clone(r.Cells), func(c RanCell) bool {
		if c.repeats() {
			same = append(same, strconv.Itoa(c.Index))
		}
		return c.repeats()
	})
	share := 0
	if p.Budget > 0 {
		share = max(p.Budget*3/4/max(len(cells)+len(r.Fresh), 1), 300)
	}
	for _, c := range r.Fresh {
		p.Line("--- %s fresh%s, from an earlier run", textview.Cell(c.Index, c.ID), c.Why())
		digest.Render(p, c.Outputs, share, more)
	}
	for _, c := range cells {
		state := string(c.State)
		if c.Caveat() != "" {
			state += c.Why()
		}
		if c.State != freshness.Fresh || len(c.Outputs) > 0 && !p.Streamed ||
			c.Caveat() != "" && (len(c.Outputs) > 0 || slices.Contains(c.Network.Cells, c.ID)) {
			p.Text(textview.Join("--- "+textview.Cell(c.Index, c.ID)+" "+state, map[bool]string{true: "ends in an error"}[c.Status == kernel.Error]))
		}
		for _, reason := range c.Reasons {
			p.Line("--- %s", reason.Text)
		}
		if !p.Streamed {
			digest.Render(p, c.Outputs, share, more)
			continue
		}
		for _, o := range c.Outputs {
			if o.Kind == "chart" {
				o.RenderPicture(p)
			}
		}
	}
	if len(same) > 0 {
		p.Line("--- fresh, with the same output as before: %s", cellList(same))
	}
}

// repeats reports whether the outputs are no news, and long enough to be worth leaving out.
func (c RanCell) repeats() bool {
	const short = 40 // tokens
	return c.AsBefore && c.Network == nil && c.State == freshness.Fresh && c.Status == kernel.OK &&
		slices.ContainsFunc(c.Outputs, func(o digest.Output) bool { return o.Kind == "picture" || textview.Tokens(o.Text) > short })
}

// draw gives the charts pictures, for an agent, or for one who has named cells at the command line. Others would only be kept waiting.
func (r *Ran) draw(ctx context.Context, call *op.Call, named bool) {
	if r == nil || call.Peek || call.Agent == "" && call.Audience != textview.Tools && (!named || call.Window != "" || call.Person != "") {
		return
	}
	lists := [][]digest.Output{r.Outputs}
	for _, c := range slices.Concat(r.Fresh, r.Cells) {
		if !c.repeats() {
			lists = append(lists, c.Outputs)
		}
	}
	digest.Draw(ctx, lists...)
}
