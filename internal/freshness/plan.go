package freshness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Plan is the cells to run, in the notebook's order.
type Plan struct {
	Restart string // why the kernel must first be restarted, or ""
	Steps   []Step
}

// Cells lists the plan's cells.
func (p Plan) Cells() (cells []*notebook.Cell) {
	for _, step := range p.Steps {
		cells = append(cells, step.Cell)
	}
	return cells
}

// A Step is one cell of a plan.
type Step struct {
	Cell  *notebook.Cell
	Why   string
	Maybe bool // it is planned only as what it read may change, or for the sake of such a cell
	Load  bool // its values are loaded, and it does not run
}

// NeedingRun returns those of the cells that need a run: they are not fresh, or they end in an error.
func (g *Graph) NeedingRun(cells []*notebook.Cell) []*notebook.Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *notebook.Cell) bool {
		_, failed := c.ErrorName()
		return g.Verdicts[c.Index()].State == Fresh && (!failed || ExpectsError(c))
	})
}

// PlanUpdate plans the fewest runs after which the targets have run on what a clean run would give them.
// It restarts if given a reason to, and if the kernel holds something that no run can take away.
// Settled cells have just run, and count as fresh whatever their state.
func (g *Graph) PlanUpdate(l *Ledger, targets []*notebook.Cell, settled map[*notebook.Cell]bool, restart string) Plan {
	if restart != "" {
		l = &Ledger{}
	}
	p := planner{Graph: g, ledger: l, settled: settled, why: map[*notebook.Cell]string{}, wanted: map[wish]bool{}}
	for _, c := range targets {
		p.why[c], p.wanted[wish{c, Everything}] = g.whyTarget(l, c), true
	}
	// A cell that is added may overwrite what a later one needs, so the plan is checked until it holds.
	for size := -1; size != len(p.why)+len(p.wanted) && p.restart == ""; {
		size = len(p.why) + len(p.wanted)
		p.check()
	}
	if p.restart != "" {
		return g.PlanUpdate(l, targets, settled, p.restart)
	}
	plan := Plan{Restart: restart}
	for _, c := range g.Notebook.Cells() {
		if why, ok := p.why[c]; ok {
			_, loads := p.loads(c)
			plan.Steps = append(plan.Steps, Step{Cell: c, Why: why, Load: loads})
		}
	}
	p.markMaybe(plan.Steps, targets)
	return plan
}

// markMaybe finds the steps that fall away if those above them give the same values again.
func (p *planner) markMaybe(steps []Step, targets []*notebook.Cell) {
	sure := map[*notebook.Cell]bool{}
	for _, c := range targets {
		v := p.Verdicts[c.Index()]
		sure[c] = len(v.Reasons) == 0 || slices.ContainsFunc(v.Reasons, func(r Reason) bool {
			blamed := p.Notebook.Cell(r.Cell)
			return r.Kind != Upstream || blamed == nil || p.Verdicts[blamed.Index()].State == Fresh
		})
	}
	for i, step := range slices.Backward(steps) {
		if steps[i].Maybe = !sure[step.Cell]; sure[step.Cell] {
			needs, _ := p.loads(step.Cell)
			for _, need := range needs {
				sure[need.From] = true
			}
		}
	}
}

func (g *Graph) whyTarget(l *Ledger, c *notebook.Cell) string {
	verdict := g.Verdicts[c.Index()]
	switch name, failed := c.ErrorName(); {
	case verdict.State != Fresh:
		return string(verdict.State) + verdict.Why()
	case failed && !ExpectsError(c):
		return "its last run failed with " + name
	case !g.Loaded(l, c):
		return "it is fresh, but the kernel does not hold its effects"
	}
	return "asked for"
}

type planner struct {
	*Graph
	ledger  *Ledger
	why     map[*notebook.Cell]string
	wanted  map[wish]bool
	settled map[*notebook.Cell]bool
	restart string
}

func (p *planner) sound(c *notebook.Cell) bool {
	return p.Verdicts[c.Index()].State == Fresh || p.settled[c]
}

// provides reports whether a cell's last run made the value that is needed. One that has only gained imports did.
func (p *planner) provides(need Need) bool { return p.sound(need.From) || need.sound }

// check goes up the notebook, so that a cell's own needs are looked at as soon as it is added.
func (p *planner) check() {
	first := map[string]int{} // the first planned cell that writes each name
	for c := range p.why {
		for _, name := range slices.Concat(p.Nodes[c.Index()].writes, p.Nodes[c.Index()].maybe) {
			if at, ok := first[name]; !ok || c.Index() < at {
				first[name] = c.Index()
			}
		}
	}
	for _, c := range slices.Backward(p.Notebook.Cells()) {
		if _, planned := p.why[c]; !p.restoresFile(c) && !planned {
			continue
		}
		needs, _ := p.loads(c)
		for _, need := range needs {
			at, written := first[need.Name]
			p.provide(c, need, written && need.From != nil && at < need.From.Index())
		}
	}
}

// restoresFile adds a cell that has the last word on a file which a cell above it overwrites, in the plan or just before it.
func (p *planner) restoresFile(c *notebook.Cell) bool {
	for name, token := range p.Stamps.Of(c).Writes {
		if !IsPath(name) || !Runs(c) || p.settled[c] {
			continue
		}
		for _, above := range p.Notebook.Cells()[:c.Index()] {
			_, planned := p.why[above]
			if stamp := p.Stamps.Of(above); stamp.Writes[name] != "" && stamp.Reads[name].Token == "" &&
				(planned || p.settled[above] && p.World.Token(name) != token) {
				p.why[c] = cmp.Or(p.why[c], fmt.Sprintf("it writes %s after %s", Describe(name), textview.CellName(above)))
				p.wanted[wish{c, name}] = true
				return true
			}
		}
	}
	return false
}

func (p *planner) provide(c *notebook.Cell, need Need, overwritten bool) {
	add := func(from *notebook.Cell) {
		p.wanted[wish{from, need.Name}] = true
		if _, planned := p.why[from]; !planned {
			p.why[from] = fmt.Sprintf("%s needs %s from it", textview.CellName(c), Describe(need.Name))
		}
	}
	if need.parted != "" {
		if overwritten || slices.Contains(p.ledger.held[need.Name].shares, need.parted) && p.ledger.held[need.Name].Cell != need.From.ID() {
			add(need.From)
		}
		return
	}
	if need.doubt != nil && !p.settled[need.doubt] {
		add(need.doubt)
	}
	h, held := p.ledger.held[need.Name]
	switch seen := p.Nodes[c.Index()].seen; {
	case IsPath(need.Name):
		for _, from := range p.providePath(c, need, overwritten) {
			add(from)
		}
	case need.Name == Settings:
		if from, spoilt := p.provideSettings(c, need, overwritten); spoilt {
			p.restart = fmt.Sprintf("%s needs %s as a clean run would have them", textview.CellName(c), Describe(need.Name))
		} else if from != nil {
			add(from)
		}
	case isState(need.Name) && p.ledger.isAheadOf(p.Subject, c, need.Name):
		p.restart = fmt.Sprintf("%s needs %s as a clean run would have it", textview.CellName(c), Describe(need.Name))
	case h.Cell == c.ID() && len(p.ledger.options[[2]string{c.ID(), need.Name}]) > 0: // it sets its options anew
	case need.From != nil:
		if overwritten || !p.provides(need) || h.Token != need.token && !p.ledger.hasKeys(need, h) && (!p.settled[need.From] || h.Cell != need.From.ID()) {
			add(need.From)
		}
	case held && need.doubt == nil && (seen || !isState(need.Name) || strings.Contains(h.Token, doubtMark)):
		p.restart = fmt.Sprintf("%s would find %s, and in a clean run no cell above it makes that", textview.CellName(c), Describe(need.Name))
		if !IsVariable(need.Name) {
			p.restart = fmt.Sprintf("%s needs %s as it is at the start", textview.CellName(c), Describe(need.Name))
		}
	}
}

// ReadWrongValue reports whether a cell is stale because the kernel held the wrong value for it, which a
// plan made with what its run has shown can put right.
func (g *Graph) ReadWrongValue(c *notebook.Cell) bool {
	v := g.Verdicts[c.Index()]
	return v.State != Fresh && slices.ContainsFunc(v.Reasons, func(r Reason) bool {
		blamed := g.Notebook.Cell(r.Cell)
		return r.Kind != File && r.Kind != Env &&
			(r.Kind != Upstream || blamed == nil || blamed.Index() >= c.Index() || g.Verdicts[blamed.Index()].State == Fresh)
	})
}
