// Package doctor owns the operation that looks for what would keep nbkeel from working here. The
// packages know their own faults and fixes; it asks each, in a way that changes nothing.
package doctor

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/command/daemon"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Input is the input of doctor.
type Input struct {
	Notebook op.Path `json:"path,omitempty" arg:"NB" help:"try this notebook's kernel, and look at its workspace"`
	interpreter.Flags
}

// A Level says how much a finding matters.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Note    Level = "note"    // nothing is broken
	Problem Level = "problem" // something that the user has, or has set up, can't work
)

// A Finding is what one check saw.
type Finding struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// A Report is the result of doctor.
type Report struct {
	Problems int       `json:"problems"`
	Findings []Finding `json:"findings"`
}

// Outcome implements op.OutcomeOf.
func (r *Report) Outcome() op.Outcome {
	if r.Problems > 0 {
		return op.Failed
	}
	return op.Done
}

// Render implements op.Result.
func (r *Report) Render(p *textview.Page) {
	const margin = "\n                    "
	for _, f := range r.Findings {
		text := f.Message
		if f.Fix != "" {
			text += "\nfix: " + f.Fix
		}
		p.Line("%-8s %-10s %s", f.Level, f.Check, strings.ReplaceAll(textview.Visible(text), "\n", margin))
	}
	if r.Problems == 0 {
		p.Text("no problems")
	} else {
		p.Text(textview.Count(r.Problems, "problem"))
	}
}

// Op is PersonOnly, as it starts any interpreter that it is given and tells of the user's own settings.
func Op(version string) *op.Op {
	return op.Define(op.Spec{
		Name: "doctor", Topic: op.Starting, Effect: op.Read, PersonOnly: true,
		Summary: "Look for what would keep nbkeel from working here, and say how to fix it",
		Help: "It starts a kernel and ends it again, unless it is one that the workspace names or brings. " +
			"It installs and fixes nothing, and connects only to the Postgres and Temporal " +
			"that the settings name. The exit status is 1 if there is a problem, and 0 for mere notes.",
		Examples: "nbkeel doctor\nnbkeel doctor sales.ipynb\nnbkeel doctor --json",
	}, func(ctx context.Context, call *op.Call, in *Input) (*Report, error) {
		return examine(ctx, call, in, daemon.Client{Version: version})
	})
}

// A visit is what the checks share, and the findings of one of them.
type visit struct {
	call   *op.Call
	in     *Input
	daemon daemon.Client

	ws          *workspace.Workspace // with the defaults, if its file has an error
	agents      *workspace.Agents    // empty, if the user's file has one
	badSettings []error

	check    string
	findings []Finding
}

func examine(ctx context.Context, call *op.Call, in *Input, client daemon.Client) (*Report, error) {
	if in.Notebook != "" {
		if _, err := workspace.Notebooks([]string{string(in.Notebook)}, ""); err != nil {
			return nil, err
		}
	}
	shared := visit{call: call, in: in, daemon: client}
	shared.readSettings()
	checks := []struct {
		name string
		look func(*visit, context.Context)
	}{
		{"settings", (*visit).settings}, {"workspace", (*visit).workspace}, {"home", (*visit).home}, {"kernel", (*visit).kernel},
		{"daemon", (*visit).daemonState}, {"setup", (*visit).links}, {"agents", (*visit).personas},
		{"sandbox", (*visit).sandbox}, {"store", (*visit).backend},
	}
	visits := slices.Repeat([]visit{shared}, len(checks))
	var all sync.WaitGroup
	for i, c := range checks {
		visits[i].check = c.name
		all.Go(func() { c.look(&visits[i], ctx) })
	}
	all.Wait()
	report := &Report{}
	for _, v := range visits {
		for _, f := range v.findings {
			// One fault, such as a home that can't be used, may stop several checks.
			if slices.ContainsFunc(report.Findings, func(earlier Finding) bool { return earlier.Message == f.Message }) {
				continue
			}
			if report.Findings = append(report.Findings, f); f.Level == Problem {
				report.Problems++
			}
		}
	}
	return report, context.Cause(ctx)
}

// dir is the folder that is looked at.
func (v *visit) dir() string {
	if v.in.Notebook != "" {
		return filepath.Dir(string(v.in.Notebook))
	}
	return v.call.Dir
}

func (v *visit) ok(format string, args ...any) {
	v.findings = append(v.findings, Finding{Check: v.check, Level: OK, Message: fmt.Sprintf(format, args...)})
}

func (v *visit) tell(level Level, err error) {
	failure := fault.From(err)
	v.findings = append(v.findings, Finding{Check: v.check, Level: level, Message: failure.Message, Fix: failure.Hint})
}

// fails tells of an error as a problem, and reports whether there was one.
func (v *visit) fails(err error) bool {
	if err != nil {
		v.tell(Problem, err)
	}
	return err != nil
}
