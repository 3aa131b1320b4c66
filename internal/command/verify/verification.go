package verify

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/datacheck"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/compare"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// A verification is the clean run of one notebook.
type verification struct {
	call   *op.Call
	in     *Input
	result *Notebook
	alone  bool // no other notebook is being verified

	doc        *document.Document // what runs: with parameters and fixes, and the stamps of this run
	stored     *document.Document // as the file has it
	search     interpreter.Search
	choice     interpreter.Choice
	options    compare.Options
	sanitizer  sanitizer
	session    *session.Session
	executions map[*notebook.Cell]*kernel.Execution

	runCache      *session.RunCache // nil in a cold run
	stages        []session.Stage
	earlier       []session.Stage // those of the last run
	resuming      bool            // those are being judged
	unconfirmed   bool            // as in session.CleanRun
	modules       []string        // the files that its checkpoints have loaded
	reused        int             // how many of the stages come from the last run
	checked       int             // how many of the stages are known to be no barrier
	blocked       bool            // one is, so later checkpoints would be of no use
	unseededCells map[int]bool
	code          *codebase
}

func (t *verification) run(ctx context.Context, path op.Path) {
	began := time.Now()
	*t.result = Notebook{Path: t.call.Name(string(path)), Verdict: Reproduced, Cells: []Cell{}, Reused: []string{}}
	err := t.verify(ctx, path)
	t.retire()
	switch {
	case err != nil && ctx.Err() != nil:
		t.result.Verdict, t.result.Warnings = Incomplete, []string{"it was interrupted before it began"}
	case err != nil:
		t.result.Verdict, t.result.Error = Failed, fault.From(err)
	}
	t.result.Seconds = float64(time.Since(began).Milliseconds()) / 1000
	t.account(path)
}

func (t *verification) verify(ctx context.Context, path op.Path) error {
	if err := t.load(ctx, path); err != nil {
		return err
	}
	if err := t.attempt(ctx); err != nil {
		return err
	}
	if t.explain(); t.in.Fix && t.result.Verdict == Failed {
		if err := t.fix(ctx); err != nil {
			return err
		}
	}
	return t.write()
}

// attempt runs the document in a clean kernel, from a checkpoint if it may.
func (t *verification) attempt(ctx context.Context) error {
	t.stages, t.reused, t.checked, t.blocked, t.unseededCells, t.unconfirmed = nil, 0, 0, false, nil, false
	t.result.Verdict, t.result.Cells, t.result.Reused, t.result.Compared = Reproduced, []Cell{}, []string{}, 0
	warned := len(t.result.Warnings)
	var cleanRun *session.CleanRun
	if t.runCache != nil {
		t.code = newCodebase()
		for _, cell := range t.cells() {
			t.code.add(cell.Source())
		}
		if cleanRun = t.runCache.Take(t.doc.File()); cleanRun != nil {
			t.earlier = cleanRun.Stages
		}
	}
	if cleanRun == nil || !t.resume(ctx, cleanRun) {
		// Tracking is only for stamps that are to be stored, checkpoints that are to be kept, and tables that are to be checked.
		started, err := session.Start(ctx, t.call, t.search, t.choice, t.in.Write || t.in.Fix || t.runCache != nil || t.checksTables())
		if err != nil {
			return err
		}
		t.session = started
	}
	t.session.EveryStep = t.runCache != nil
	t.execute(ctx)
	if t.judge(); (t.readsReusedLog() || t.echoesItself()) && ctx.Err() == nil {
		t.earlier, t.result.Warnings = t.stages, t.result.Warnings[:warned]
		t.session.Timeline.Close()
		t.retire()
		return t.attempt(ctx)
	}
	return nil
}

var tableLibrary = lazyregexp.Regexp(`\b(?:pandas|polars|pyarrow|duckdb)\b`)

func (t *verification) checksTables() bool {
	return t.doc.Workspace.DataChecks &&
		slices.ContainsFunc(t.cells(), func(c *notebook.Cell) bool { return tableLibrary().MatchString(c.Source()) })
}

func (t *verification) explain() {
	if t.result.Verdict != Differs && t.result.Verdict != Failed {
		return
	}
	x := newExplainer(t.stored, t.session.Kernel, t.executions)
	for i, c := range t.result.Cells {
		if stored := t.stored.Cell(c.ID); stored != nil && (c.Verdict == Differs || c.Verdict == Failed) {
			if lock, blocked := x.blockingLock(stored, t.session.PID()); blocked && t.choice.Server == nil {
				c.Cause = Environment
				c.Why, c.Hint = t.describeLock(lock)
			} else {
				c.Cause, c.Why = x.explain(stored)
				c.Hint = hintFor(c.Cause, x.executions[c.ID], c.Hint)
			}
			t.result.Cells[i] = c
		}
		if c.Verdict == Failed {
			t.result.Ahead = slices.DeleteFunc(lint.MissingNames(t.doc), func(f lint.Finding) bool { return f.Index <= c.Index })
		}
	}
}

func (t *verification) load(ctx context.Context, path op.Path) (err error) {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	t.doc, err = t.call.Open(path)
	if err = t.in.checkCopy(t.call, t.doc, err); err != nil {
		return err
	}
	if t.stored, err = t.doc.Copy(); err != nil {
		return err
	}
	if t.options, err = optionsFrom(t.doc.Workspace.Verify); err != nil {
		return err
	}
	if t.sanitizer, err = readSanitizer(t.in.Sanitize); err != nil {
		return err
	}
	if major, _ := t.doc.Version(); major < 4 && (t.in.Write || t.in.Fix) {
		return t.doc.Explain(notebook.ErrOldVersion)
	}
	if t.in.Any() {
		if t.in.Write || t.in.Fix {
			return fault.New(fault.Usage, "verify can't store the outputs of other parameters").Next("use run with the parameters")
		}
		if _, t.result.Warnings, err = t.in.Inject(t.doc); err != nil {
			return t.doc.Explain(err)
		}
	}
	if err := session.CheckCells(t.doc, t.cells()); err != nil {
		return err
	}
	t.search = session.Search(t.call, t.doc.Ref, t.in.kernelFlags)
	if t.choice, err = t.search.Choose(t.doc.Notebook); err != nil {
		return err
	}
	if t.choice.Server != nil { // it can have no checkpoints
		t.runCache = nil
	}
	t.result.Kernel = fmt.Sprintf("%s (%s)", t.choice, t.choice.Why)
	if what := t.choice.ToInstall(); what != "" && t.in.Yes {
		return t.search.Install(ctx, t.choice, t.call.Env)
	} else if what != "" {
		return fault.New(fault.Refused, "%s", what).Next("agree to that: %s", t.call.Audience.Say("--yes", "cells_run(yes=true), if the user agrees"))
	}
	return nil
}

func optionsFrom(settings workspace.Verify) (compare.Options, error) {
	options := compare.Options{
		RelativeTolerance: settings.RelativeTolerance, AbsoluteTolerance: settings.AbsoluteTolerance, PixelTolerance: settings.PixelTolerance,
	}
	for _, pattern := range settings.Ignore {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return options, fault.New(fault.BadSettings, "verify.ignore in %s: %v", workspace.SettingsFile, err).Next("write it as an RE2 regular expression")
		}
		options.Ignore = append(options.Ignore, compiled)
	}
	return options, nil
}

func (t *verification) execute(ctx context.Context) {
	// This kernel holds nothing worth waiting for.
	kill := t.session.Kill
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, kill) })()
	t.executions = map[*notebook.Cell]*kernel.Execution{}
	told := time.Now()
	cells := t.cells()
	for i, cell := range cells {
		if i < t.reused {
			t.session.Reuse(t.doc, cell, t.stages[i])
			t.executions[cell], t.result.Reused = t.stages[i].Execution, append(t.result.Reused, cell.ID())
			continue
		}
		if ctx.Err() != nil {
			t.result.Verdict = Incomplete
			return
		}
		if t.alone && time.Since(told) > time.Second {
			told = time.Now()
			t.call.Progress(fmt.Sprintf("[%d/%d] %s", cell.Index()+1, len(t.doc.Cells()), textview.CellName(cell)))
		}
		ran := t.session.RunCell(ctx, t.doc, cell, session.Options{
			Notice: true, Timeout: time.Duration(t.in.Timeout), Asking: t.asking(), Midway: len(cells)-i > session.KeptLedgers,
		})
		t.result.Models = t.result.Models.Add(ran.Exchanges())
		if t.runCache != nil {
			t.note(ctx, cell, ran)
		}
		e := ran.Execution
		if t.executions[cell] = e; session.GoesOn(cell, e) {
			continue
		}
		if t.result.Verdict = Failed; e.EndedEarly() || e.Status == kernel.Interrupted && ctx.Err() != nil {
			t.result.Verdict = Incomplete
		}
		return
	}
}

// judge compares when the run is over, as a cell may update the display of one above it.
func (t *verification) judge() {
	var stored []freshness.Verdict // judging hashes the data files, so it is done only where it tells something
	if slices.ContainsFunc(t.stored.Cells(), func(c *notebook.Cell) bool { return t.stored.Stamps.Of(c).UsedNetwork() }) {
		stored = t.stored.Judge()
	}
	for _, cell := range t.doc.Cells() {
		if cell.Type() != notebook.Code {
			continue
		}
		c := Cell{Index: cell.Index(), ID: cell.ID(), Verdict: Skipped}
		if e := t.executions[cell]; e != nil {
			t.judgeCell(&c, cell, e)
			c.Reused = slices.Contains(t.result.Reused, c.ID)
		} else if !freshness.Runs(cell) && !cell.HasTag(freshness.SkipTag) {
			c.Verdict = Same // blank, and with no output
		}
		if before := t.stored.Cell(c.ID); before != nil && stored != nil {
			c.Network = stored[before.Index()].Network
		}
		if t.in.HTML != "" || t.in.Contents {
			t.keepContent(&c, cell)
		}
		if c.Verdict == Differs || c.Verdict == Same && cell.HasOutputs() {
			t.result.Compared++
		}
		if c.Verdict == Differs && t.result.Verdict == Reproduced {
			t.result.Verdict = Differs
		}
		t.result.Cells = append(t.result.Cells, c)
	}
}

func (t *verification) judgeCell(c *Cell, cell *notebook.Cell, e *kernel.Execution) {
	outputs, _, _ := e.Outputs()
	c.Seconds = float64(e.Took.Milliseconds()) / 1000
	t.result.Findings = datacheck.Merge(t.result.Findings, session.Result{Execution: e}.Notice(t.doc.Ref, cell, false)...)
	for _, warning := range e.Warnings {
		t.result.Warnings = append(t.result.Warnings, textview.Cell(c.Index, c.ID)+": "+warning)
	}
	switch {
	case !session.GoesOn(cell, e):
		c.Verdict, c.Problem, c.Hint, c.Outputs = Failed, e.Problem, e.Hint(), digest.Whole(outputs, false)
	case withheld(e) != "":
		t.judgeUnanswered(c, cell, withheld(e))
	case !t.compares(cell):
		c.Verdict = Ignored
	case !cell.HasRun():
		c.Verdict = New
	default:
		c.Verdict = Same
		for _, d := range compare.Outputs(t.comparable(cell.Outputs()), t.comparable(outputs), t.options) {
			c.Verdict, c.Differences = Differs, append(c.Differences, newDifference(d))
		}
		if c.Verdict == Differs && !cell.HasOutputs() && t.stripped() {
			c.Verdict, c.Differences = New, nil
		}
	}
}

func (t *verification) write() error {
	if !t.in.Write && t.result.Fixes == nil || t.result.Verdict != Reproduced && t.result.Verdict != Differs || t.lacksAnswers() {
		return nil
	}
	_, err := t.session.Save(t.doc.Ref)
	if copied, _ := t.session.SaveFailed(); copied != "" {
		failure := *fault.From(err)
		return failure.Next("%s\n  a copy of the notebook with the new outputs is in %s", failure.Hint, copied)
	}
	t.result.Written = err == nil
	return err
}

// stripped recognises a notebook from which a tool took the outputs and left the counts.
func (t *verification) stripped() bool {
	return !slices.ContainsFunc(t.stored.Cells(), func(c *notebook.Cell) bool { return c.HasOutputs() || t.stored.Stamps.Of(c).Source != "" })
}
