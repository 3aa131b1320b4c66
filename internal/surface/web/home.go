package web

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/command/read"
	"github.com/nbkeel/nbkeel/internal/command/review"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

const recentRuns = 8

type homePage struct {
	Approvals []*approval.Approval
	Gates     []store.Run
	Notebooks []read.NotebookHealth
	Unchecked int
	Kernels   []run.Kernel
	Runs      []recentRun
	MayStop   bool
	Failures  []*fault.Error // of the lists that could not be had
}

// A recentRun is a flow's run, or a run or a verify of a notebook.
type recentRun struct {
	Name, URL, What, Who, State string
	Time                        time.Time
}

func (v *visit) home() error {
	// The first answer reads only what is quick, and the updates see to the rest.
	in := &read.HealthInput{Within: op.Duration(100 * time.Millisecond), BelowMiB: 4}
	if v.field("check") == "all" {
		in = &read.HealthInput{}
	} else if v.scripted() {
		in = &read.HealthInput{Within: op.Duration(time.Second)}
	}
	health, err := do[*read.Health](v, "health", in)
	if err != nil {
		return err
	}
	approvals, paused := v.waiting()
	p := &homePage{Approvals: approvals, Gates: paused.Runs, Notebooks: health.Notebooks, MayStop: v.may("kernel stop")}
	slices.SortStableFunc(p.Notebooks, func(a, b read.NotebookHealth) int {
		return strings.Compare(strings.ToLower(a.Path), strings.ToLower(b.Path))
	})
	for _, n := range p.Notebooks {
		if n.Unchecked {
			p.Unchecked++
		}
	}
	if kernels, err := do[*run.Kernels](v, "kernel list", &struct{}{}); p.got(err) {
		p.Kernels = kernels.Kernels
	}
	p.addRuns(v)
	return v.show(page{Template: "home", Title: "Home", Section: "/", Live: true, Data: p})
}

func (p *homePage) got(err error) bool {
	if err != nil {
		p.Failures = append(p.Failures, fault.From(err))
	}
	return err == nil
}

func (p *homePage) addRuns(v *visit) {
	if runs, err := do[*flows.Runs](v, "flow runs", &flows.RunsInput{Limit: recentRuns}); p.got(err) {
		for _, r := range runs.Runs {
			p.Runs = append(p.Runs, recentRun{r.Name, "/runs/" + r.ID, "flow", r.CreatedBy, r.State(), r.CreatedAt})
		}
	}
	if v.may("log") {
		if runs, err := v.notebookRuns(); p.got(err) {
			p.Runs = append(p.Runs, runs...)
		}
	}
	slices.SortStableFunc(p.Runs, func(a, b recentRun) int { return b.Time.Compare(a.Time) })
	p.Runs = p.Runs[:min(len(p.Runs), recentRuns)]
}

// loggedRuns are the latest runs of notebooks in an audit log, as its file then was.
type loggedRuns struct {
	file os.FileInfo
	runs []recentRun
}

// notebookRuns spares a page that asks again from reading an audit log that has not changed, which may be long.
func (v *visit) notebookRuns() ([]recentRun, error) {
	path := audit.Path(v.Caller.Workspace(""))
	now, missing := os.Stat(path)
	kept, _ := v.app.logged.Load(path)
	asksAgain := v.scripted() && v.Caller.Agent == "" // an agent's call is for the approval rules to refuse
	if was, ok := kept.(loggedRuns); ok && asksAgain && missing == nil && was.file.Size() == now.Size() && was.file.ModTime().Equal(now.ModTime()) {
		return was.runs, nil
	}
	log, err := do[*review.Log](v, "log", &review.LogInput{Since: "7d"})
	if err != nil {
		return nil, err
	}
	var runs []recentRun
	for i := 0; i < len(log.Records) && len(runs) < recentRuns; i++ {
		runs = append(runs, runsIn(log.Records[i])...)
	}
	if missing == nil {
		v.app.logged.Store(path, loggedRuns{now, runs})
	}
	return runs, nil
}

func runsIn(r audit.Record) (runs []recentRun) {
	if r.Op != "run" && r.Op != "verify" {
		return nil
	}
	for _, verdict := range r.Verdicts {
		runs = append(runs, recentRun{verdict.Path, notebookURL(verdict.Path), r.Op, r.Who, verdict.Verdict, r.Time})
	}
	if runs == nil && len(r.Paths) > 0 && strings.HasSuffix(r.Paths[0], ".ipynb") {
		runs = append(runs, recentRun{r.Paths[0], notebookURL(r.Paths[0]), r.Op, r.Who, r.Result, r.Time})
	}
	return runs
}
