package run

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Plan is what a run would do. Fewer cells run if one gives the same values again.
type Plan struct {
	Restart  string        `json:"restart,omitempty"`  // why the kernel is restarted first
	Rollback string        `json:"rollback,omitempty"` // where the kernel is taken first
	Cells    []PlannedCell `json:"cells"`
	Seconds  float64       `json:"seconds"`         // going by the cells' last runs on this machine
	Surely   float64       `json:"sure_seconds"`    // the part of that for the cells which run whatever the others give
	Untimed  int           `json:"untimed"`         // cells that have had none
	Costs    []string      `json:"costs,omitempty"` // what needs consent
}

// A PlannedCell is one step of a plan.
type PlannedCell struct {
	Index int    `json:"index"`
	ID    string `json:"id"`
	Why   string `json:"why"`
	Maybe bool   `json:"maybe,omitempty"` // it is left out if the cells above it give the same values again
	Load  bool   `json:"load,omitempty"`  // its values come from the disk, and it does not run
}

func (r *run) describe(plan freshness.Plan) *Plan {
	named := r.cells
	if r.in.Stale && len(r.in.Cells) == 0 {
		named = nil
	}
	described := describePlan(r.doc, r.session, plan, named)
	if r.whatIf != nil {
		described.Costs = triedCosts(r.doc, plan)
	}
	if r.jobs != "" {
		described.Costs = append(described.Costs, "a restart ends "+r.jobs)
	}
	if r.back != nil {
		described.Rollback = r.back.where
	}
	return described
}

func describePlan(doc *document.Document, s *session.Session, plan freshness.Plan, named []*notebook.Cell) *Plan {
	p := &Plan{Restart: plan.Restart, Cells: []PlannedCell{}}
	if plan.Restart != "" {
		var lost []string
		s.Inspect(func(ledger *freshness.Ledger) {
			for _, ghost := range doc.Subject().Ghosts(ledger) {
				if ghost.Cell == "" || lastMaker(doc, ghost.Name) == nil { // or else its line has only moved
					lost = append(lost, "`"+ghost.Name+"`")
				}
			}
		})
		if s.RanUnseenScratch() {
			lost = append(lost, "whatever scratch code made")
		}
		if s != nil && s.Shared() != nil {
			p.Costs = append(p.Costs, session.RestartCost)
		}
		if len(lost) > 0 {
			p.Costs = append(p.Costs, "a restart drops "+textview.List(lost)+", which no cell can rebuild")
		}
	}
	for _, step := range plan.Steps {
		c := step.Cell
		if p.Cells = append(p.Cells, PlannedCell{c.Index(), c.ID(), step.Why, step.Maybe, step.Load}); step.Load {
			continue
		}
		last, timed := doc.World().History().Cells[c.ID()]
		if p.Seconds += last.Seconds; !timed {
			p.Untimed++
		}
		if !step.Maybe {
			p.Surely += last.Seconds
		}
		if effects := doc.Subject().OutsideEffects(c); len(effects) > 0 && !slices.Contains(named, c) {
			p.Costs = append(p.Costs, fmt.Sprintf("%s repeats an outside effect: %s", textview.CellName(c), strings.Join(effects, ", ")))
		}
	}
	return p
}

// Summary says how many cells run, and for how long.
func (p *Plan) Summary() string {
	text := textview.Count(len(p.Cells), "cell")
	if p.Restart != "" {
		text = "a restart and " + text
	}
	switch {
	case p.Untimed == len(p.Cells):
		return text + ", never timed here"
	case p.Seconds < 1:
		text += ", under 1 s"
	case p.Seconds-p.Surely >= 1:
		text += fmt.Sprintf(", about %.0f s, or %.0f s if no value changes", p.Seconds, math.Ceil(p.Surely))
	default:
		text += fmt.Sprintf(", about %.0f s", p.Seconds)
	}
	if p.Untimed > 0 {
		text += fmt.Sprintf(", not counting %d never timed here", p.Untimed)
	}
	return text
}

func (p *Plan) render(page *textview.Page, withCosts bool) {
	if len(p.Cells) == 0 {
		page.Text("nothing needs to run")
		return
	}
	page.Line("the plan: %s", p.Summary())
	if p.Restart != "" {
		page.Line("  restart: %s", p.Restart)
	}
	if p.Rollback != "" {
		page.Line("  the kernel goes %s", p.Rollback)
	}
	for _, c := range p.Cells {
		page.Line("  %s%s: %s", textview.Cell(c.Index, c.ID), map[bool]string{true: ", from disk"}[c.Load], c.Why)
	}
	for _, cost := range p.Costs {
		if withCosts {
			page.Line("  needs consent: %s", cost)
		}
	}
}
