package verify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/notebook"
)

// resume starts from the last checkpoint that a cold run would pass through, and reports whether
// there was one. It drops the checkpoints after that.
func (t *verification) resume(ctx context.Context, cleanRun *session.CleanRun) bool {
	timeline, now := cleanRun.Session.Timeline, disk{}
	t.resuming = true
	valid := t.validStages(cleanRun)
	t.resuming = false
	for n := len(valid); n > 0; n-- {
		stages := valid[:n]
		if !slices.Contains(timeline.Checkpoints(), stages[n-1].After) || cwdReplaced(stages[n-1]) || !now.isAsAfter(stages) || t.mayReadLogUnseen(stages) {
			continue
		}
		opened, _, err := cleanRun.Session.Open(ctx, t.call, stages[n-1].After, session.OpenOptions{Anew: true, Exact: true})
		if err != nil {
			continue
		}
		timeline.Keep(func(p *session.Point) bool {
			return slices.ContainsFunc(stages, func(s session.Stage) bool { return s.After == p })
		})
		t.session, t.stages, t.reused, t.unconfirmed = opened, slices.Clone(stages), n, cleanRun.Unconfirmed
		t.modules = cleanRun.Modules
		return true
	}
	timeline.Close()
	return false
}

// validStages returns the first stages of a pass, as far as their cells are unchanged and all their
// inputs could be seen.
func (t *verification) validStages(cleanRun *session.CleanRun) []session.Stage {
	if !t.startsAs(cleanRun) {
		return nil
	}
	cells := t.cells()
	for i, stage := range cleanRun.Stages {
		if i == len(cells) || !t.repeats(cells[i], stage) {
			return cleanRun.Stages[:i]
		}
		why := cmp.Or(t.barrier(cells[i], stage), t.lacksEvidence(stage, time.Now()))
		if why != "" {
			why = textview.CellName(cells[i]) + " " + why
		} else if !t.in.Trust {
			why = stage.Echo
		}
		if why != "" {
			if slices.ContainsFunc(cleanRun.Stages[i:], func(s session.Stage) bool { return s.Took >= session.Costly }) {
				t.result.NotReused = why
			}
			return cleanRun.Stages[:i]
		}
	}
	return cleanRun.Stages
}

func (t *verification) startsAs(cleanRun *session.CleanRun) bool {
	settings := t.doc.Workspace
	return settings.Checkpoints.Count > 0 && settings.Checkpoints.MemoryMiB > 0 && settings.Limits == cleanRun.Limits &&
		cleanRun.Session.StartsAlike(t.call, t.search, t.choice) && !cleanRun.PackagesChanged()
}

// repeats reports whether a cell is the one that a stage ran, and the run would go on after it.
func (t *verification) repeats(cell *notebook.Cell, stage session.Stage) bool {
	return cell.ID() == stage.ID && cell.Source() == stage.Source && session.GoesOn(cell, stage.Execution) && t.answersHold(cell, stage) &&
		stage.SameCredentials(t.call.Getenv) && (t.in.Timeout == 0 || stage.Took <= time.Duration(t.in.Timeout))
}

// note adds a cell's run to the pass, and makes a checkpoint after it if that could be used again.
func (t *verification) note(ctx context.Context, cell *notebook.Cell, ran session.Result) {
	stage := session.Stage{Result: ran, ID: cell.ID(), Source: cell.Source(), After: t.session.Point(), Version: ran.Version()}
	stage.Observed, stage.Ended = ran.Observations(), time.Now()
	stage.Traces, stage.Cwd = t.traces(stage), cwdOf(stage)
	if t.agreesWithEarlier(stage) {
		stage.Agreed = stage.Ended
	}
	t.stages = append(t.stages, stage)
	if t.blocked || !session.GoesOn(cell, ran.Execution) || !t.session.WorthACheckpoint(session.Costly) {
		return
	}
	for ; t.checked < len(t.stages) && !t.blocked; t.checked++ {
		earlier := t.stages[t.checked]
		if why := t.barrier(t.doc.Cell(earlier.ID), earlier); why != "" {
			t.blocked, t.result.NotReused = true, textview.CellName(t.doc.Cell(earlier.ID))+" "+why
		}
	}
	if !t.blocked && t.session.Ask(ctx, "module_files", struct{}{}, &t.modules) == nil {
		t.session.Checkpoint(ctx, t.doc.Workspace.Checkpoints)
		if why := t.session.Timeline.Refusal(stage.After); why != "" && t.result.NotReused == "" {
			t.result.NotReused = textview.CellName(cell) + " has no checkpoint, as " + why
		}
	}
}

// retire ends the kernel, and caches its checkpoints.
func (t *verification) retire() {
	if t.session == nil {
		return
	}
	if t.session.Stop(); t.runCache != nil {
		t.session.Timeline.Trim(0)
		if t.result.Written {
			t.markEchoes()
		}
		t.runCache.Put(&session.CleanRun{
			File: t.doc.File(), Session: t.session, Stages: t.stages, Modules: t.modules, Limits: t.doc.Workspace.Limits, Unconfirmed: t.unconfirmed,
		})
	}
	t.session = nil
}
