package run

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// guard refuses a run that the kernel is seen to hold the wrong values for.
func (r *run) guard(ctx context.Context) {
	if r.session == nil || r.session.Ended() {
		return
	}
	graph := r.doc.Subject().Graph()
	var warnings []string
	r.session.Inspect(func(ledger *freshness.Ledger) { r.result.Objections, warnings = graph.Guard(ledger, r.cells) })
	if len(r.result.Objections) == 0 {
		r.result.Warnings = append(r.result.Warnings, warnings...)
		return
	}
	back, costs := r.beforeSelfApplied(ctx, graph, r.result.Objections)
	if r.in.Try || back != nil && back.unsafe == nil && (len(costs) == 0 || r.in.Yes) { // a trial leaves this kernel alone
		for _, o := range r.result.Objections {
			if back == nil {
				r.result.Warnings = append(r.result.Warnings, textview.Cell(o.Index, o.ID)+": "+o.Text)
			}
		}
		r.back, r.result.Objections = back, nil
		return
	}
	var lines []string
	for _, o := range r.result.Objections[:min(len(r.result.Objections), 5)] {
		lines = append(lines, textview.Cell(o.Index, o.ID)+" is refused: "+o.Text)
	}
	way := r.wayRound(graph)
	if back != nil && back.unsafe != nil {
		lines, way = append(lines, "  "+back.unsafe.Reason), back.unsafe.Way+", and run it again\n  or "+way
	} else if back != nil {
		lines, r.result.Question = append(lines, "  "+strings.Join(costs, "\n  ")), "Take the kernel "+back.where+"?"
		way += "\n  or take the kernel " + back.where + ": " + r.call.Audience.Say("--yes", "yes=true, if the user agrees")
	}
	r.result.fail(Refused, strings.Join(lines, "\n"), way+"\n  or run it on the kernel as it is: "+r.call.Audience.Say("--force", "force=true"))
}

// refuseUnready reports whether it has refused a run that would only put an error in the place of a cell's outputs.
func (r *run) refuseUnready() bool {
	if len(r.planLoading().Steps) > 0 {
		return false
	}
	graph := r.doc.Subject().Graph()
	r.session.Inspect(func(ledger *freshness.Ledger) { r.result.Objections = graph.Unready(ledger, r.cells) })
	if len(r.result.Objections) == 0 {
		return false
	}
	o := r.result.Objections[0]
	r.result.fail(Refused, textview.Cell(o.Index, o.ID)+" has not been run: "+o.Text, r.wayRound(graph))
	return true
}

// wayRound gives the call that does what a refused run was meant to.
func (r *run) wayRound(graph *freshness.Graph) string {
	named := op.Strings(r.in.Cells)
	if plan := r.describe(r.updatePlan(withStored(graph, r.doc, r.slot, nil), r.doc, r.cells, len(named) > 0)); len(plan.Cells) > 0 {
		return "rebuild what it needs: " + r.runCall(named, true) + "   (" + plan.Summary() + ")"
	}
	const fresh = "its output is already fresh; to run it again all the same"
	var plan freshness.Plan
	r.session.Inspect(func(ledger *freshness.Ledger) { plan = graph.PlanUpdate(ledger, r.cells, nil, "") })
	if described := r.describe(plan); plan.Restart != "" || len(described.Costs) > 0 || len(plan.Steps) > 12 {
		restart := r.call.Audience.Say("nbkeel kernel restart "+textview.Word(r.doc.Name)+" && ", `kernel_control(action="restart"), then `)
		return fresh + ": " + restart + r.runCall(named, len(named) > 0)
	}
	var ids []string
	for _, step := range plan.Steps {
		ids = append(ids, step.Cell.ID())
	}
	return fresh + ": " + r.runCall(ids, false)
}

func (r *run) runCall(cells []string, stale bool) string {
	return runCall(r.call.Audience, r.doc.Name, cells, stale)
}

func runCall(to textview.Audience, path string, cells []string, stale bool) string {
	shell, quoted, arguments := "nbkeel run "+textview.Word(path), []string{}, []string{}
	for _, cell := range cells {
		shell, quoted = shell+" "+textview.Word(cell), append(quoted, fmt.Sprintf("%q", cell))
	}
	if len(cells) > 0 {
		arguments = append(arguments, "cells=["+strings.Join(quoted, ", ")+"]")
	}
	if stale {
		shell, arguments = shell+" --stale", append(arguments, "stale=true")
	}
	return to.Say(shell, "cells_run("+strings.Join(arguments, ", ")+")")
}

// blameInputs changes the hint for a cell that failed on inputs which a clean run would not give it.
func (r *run) blameInputs() {
	if r.result.Status != kernel.Error || r.in.choosesCells() || r.in.Output != "" {
		return
	}
	last := r.result.Cells[len(r.result.Cells)-1]
	if slices.ContainsFunc(last.Reasons, func(reason freshness.Reason) bool {
		return reason.Kind == freshness.Upstream && last.State == freshness.Stale
	}) {
		r.result.Error.Hint = "rebuild what it needs: " + r.runCall([]string{last.ID}, true)
	}
}

// blameAuthor changes the hint for an agent whose run was stopped by a cell that another is working on.
func (r *run) blameAuthor(doc *document.Document) {
	if r.result.Status != kernel.Error || r.call.Agent == "" || len(r.in.Cells) > 0 || r.result.NotRun == 0 {
		return
	}
	failed := doc.Cell(r.result.Cells[len(r.result.Cells)-1].ID)
	if failed == nil {
		return
	}
	if author := doc.UndoHistory().RecentAuthor(failed.ID(), failed.Rev()); author != "" && author != r.call.Who() {
		r.result.Error.Hint = author + " wrote that cell, and may be fixing it; to run only your own cells, name them: " + r.runCall([]string{"ID"}, true)
	}
}

// updatePlan plans what makes cells fresh. Cells that were named are also loaded into the kernel, and
// those in again run even if they are fresh.
func (s *slot) updatePlan(graph *freshness.Graph, doc *document.Document, cells []*notebook.Cell, named bool, again ...*notebook.Cell) freshness.Plan {
	return planIn(s.session, s.outdated(doc), graph, cells, named, nil, again)
}

// planIn is updatePlan for any kernel, with the reason to restart that, if there is one.
func planIn(s *session.Session, restart string, graph *freshness.Graph, cells []*notebook.Cell, named bool,
	settled map[*notebook.Cell]bool, again []*notebook.Cell) (plan freshness.Plan) {
	s.Inspect(func(ledger *freshness.Ledger) {
		if targets := slices.DeleteFunc(append(updateTargets(graph, ledger, cells, named), again...),
			func(c *notebook.Cell) bool { return settled[c] }); len(targets) > 0 {
			plan = graph.PlanUpdate(ledger, targets, settled, restart)
		} else if len(settled) > 0 { // one of them may have overwritten the file of a cell below
			plan = graph.PlanUpdate(ledger, nil, settled, "")
		}
	})
	return plan
}

func updateTargets(graph *freshness.Graph, ledger *freshness.Ledger, cells []*notebook.Cell, named bool) []*notebook.Cell {
	targets := graph.NeedingRun(cells)
	for _, c := range cells {
		if named && freshness.Runs(c) && !graph.Loaded(ledger, c) {
			targets = append(targets, c)
		}
	}
	return targets
}

// outdated says why the kernel can no longer give what a clean run would, or returns "".
func (s *slot) outdated(doc *document.Document) string {
	if s.session == nil || s.session.Ended() {
		return ""
	}
	if named := doc.Interpreter(doc.Ref, doc.Notebook); named != "" && !s.session.OnServer() && !s.flags.NameAKernel() &&
		filepath.Dir(named) != filepath.Dir(s.session.Choice.Python) {
		return "the interpreter is now " + named
	}
	return s.session.Outdated(doc)
}

// planUpdate plans the next part of an update, and refuses it if it needs a consent that wasn't given.
func (r *run) planUpdate(ctx context.Context, settled map[*notebook.Cell]bool) freshness.Plan {
	graph := r.doc.Subject().Graph()
	cells, named, again := r.aim(graph)
	graph = withStored(graph, r.doc, r.slot, slices.Concat(again, r.unloadable))
	in, restart := r.session, ""
	if r.twin != nil {
		in, restart = r.twin, r.twin.OutdatedCode(r.doc)
	} else {
		restart = r.outdated(r.doc)
	}
	plan := planIn(in, restart, graph, cells, named, settled, again)
	if settled == nil { // the first plan
		r.back, plan = r.nearerStart(ctx, graph, plan)
	}
	r.askForCosts(ctx, plan)
	return plan
}

func (r *run) askForCosts(ctx context.Context, plan freshness.Plan) {
	if r.jobs = ""; plan.Restart != "" && r.session != nil && r.whatIf == nil {
		r.jobs = r.session.Holdings(ctx).Jobs().String()
	}
	if costs := r.describeUpdate(plan).Costs; len(costs) > 0 && !r.in.Yes && !r.in.DryRun {
		r.result.ask(r.call, costs)
	}
}

// editedAndDoubted finds the planned cells that are judged by their text, and reports whether any others are
// planned. Those may be only because of what that text might do.
func editedAndDoubted(doc *document.Document, plan freshness.Plan) (edited map[*notebook.Cell]bool, others bool) {
	edited = map[*notebook.Cell]bool{}
	for _, c := range plan.Cells() {
		stamp := doc.Stamps.Of(c)
		edited[c] = !stamp.Seen || stamp.Early || !stamp.IsOf(c.Source())
		others = others || !edited[c]
	}
	return edited, others
}

// noteWrongValue reports whether one of the cells has run on a wrong value, and says which.
func (r *run) noteWrongValue(ran map[*notebook.Cell]bool) bool {
	graph := r.doc.Subject().Graph()
	for _, c := range r.doc.Cells() {
		if ran[c] && graph.ReadWrongValue(c) {
			r.result.note(r.call, textview.CellName(c)+" needed more than its text showed, and runs again"+graph.Verdicts[c.Index()].Why())
			return true
		}
	}
	return false
}

// update runs a plan, and plans again when a cell shows that less is needed. At the end, if a run has
// shown that a cell needs more than could be told from its text, it goes round once more.
func (r *run) update(ctx context.Context) error {
	settled := map[*notebook.Cell]bool{}
	r.toFetch = r.cellsToFetch(r.doc.Subject().Graph())
	for retried := false; ; {
		r.reload(ctx, r.runsIn())
		plan := r.planUpdate(ctx, settled)
		switch plan.Steps = slices.DeleteFunc(plan.Steps, r.failures.block); {
		case r.result.Status != kernel.OK:
			return nil
		case len(plan.Steps) == 0:
			if retried || !r.noteWrongValue(settled) {
				return nil
			}
			retried, settled = true, map[*notebook.Cell]bool{}
			continue
		case plan.Restart != "" && r.whatIf != nil:
			if err := r.openTwin(ctx, r.session.Timeline.Root(), false); err != nil || r.result.Status == Refused {
				return err
			}
		case plan.Restart != "":
			target := r.target
			if err := r.startKernel(ctx, plan.Restart); err != nil {
				return err
			}
			r.change(func() { r.target = target })
		}
		wasEdited, doubted := editedAndDoubted(r.doc, plan)
		known := r.knownValues(plan)
		r.runSteps(ctx, plan.Steps, func(c *notebook.Cell, ran session.Result) bool {
			settled[c] = true
			r.project(c, ran)
			marked := r.noteFetched(c, ran, known)
			return !marked && (!doubted || !ran.Replan && !wasEdited[c])
		})
		if r.result.Status != kernel.OK || r.runsIn().Declined() != "" {
			return nil
		}
		for _, id := range r.result.Loaded {
			settled[r.doc.Cell(id)] = true
		}
	}
}
