package run

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
)

// PersonsRuns is what a person has run in a shared kernel since nbkeel joined it.
type PersonsRuns struct {
	Cells   []PersonsRun `json:"cells"`   // whose last run was theirs, in the order of those runs
	Scratch int          `json:"scratch"` // how many of their executions were no cell's
}

// A PersonsRun is a cell's last run.
type PersonsRun struct {
	Index int    `json:"index"`
	ID    string `json:"id"`
	Text  string `json:"text,omitempty"` // if it ran again, or out of order
}

func describePersonsRuns(doc *document.Document, runs []session.Run) *PersonsRuns {
	h := &PersonsRuns{Cells: []PersonsRun{}}
	last := map[string]int{}
	for i, run := range runs {
		if last[run.Cell] = i; run.Cell == "" {
			h.Scratch++
		}
	}
	for i, run := range runs {
		c := doc.Cell(run.Cell)
		if c == nil || !run.PersonsRuns || last[run.Cell] != i {
			continue
		}
		how := ""
		if slices.ContainsFunc(runs[:i], func(earlier session.Run) bool { return earlier.Cell == run.Cell }) {
			how = " again"
		}
		for j, earlier := range slices.Backward(runs[:i]) {
			if below := doc.Cell(earlier.Cell); below != nil && below.Index() > c.Index() && last[earlier.Cell] == j {
				how += fmt.Sprintf(" after cell %d", below.Index())
				break
			}
		}
		handRun := PersonsRun{Index: c.Index(), ID: c.ID()}
		if how != "" {
			handRun.Text = fmt.Sprintf("cell %d ran%s", c.Index(), how)
		}
		h.Cells = append(h.Cells, handRun)
	}
	return h
}

func (h *PersonsRuns) render(p *textview.Page) {
	var indexes, odd []string
	for _, run := range h.Cells {
		if indexes = append(indexes, strconv.Itoa(run.Index)); run.Text != "" {
			odd = append(odd, run.Text)
		}
	}
	switch scratch := textview.Count(h.Scratch, "piece") + " of scratch code"; {
	case len(indexes) > 0 && h.Scratch > 0:
		p.Line("run by hand: %s, and %s", cellList(indexes), scratch)
	case len(indexes) > 0:
		p.Line("run by hand: %s", cellList(indexes))
	case h.Scratch > 0:
		p.Line("run by hand: %s", scratch)
	}
	for _, text := range odd[max(len(odd)-5, 0):] {
		p.Line("  %s", text)
	}
}
