package editorserver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/document/editor"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// A view is all that an editor shows of a notebook, in the words that it shows.
type view struct {
	Problem   string         `json:"problem,omitempty"` // why there is nothing else
	Count     string         `json:"count"`
	Plan      string         `json:"plan,omitempty"` // of running what is stale, if anything is
	Busy      bool           `json:"busy"`
	Marks     []mark         `json:"marks,omitempty"`
	Findings  []lint.Finding `json:"findings,omitempty"`
	Variables []variable     `json:"variables,omitempty"`
}

// A mark is the state of a code cell.
type mark struct {
	Index   int      `json:"index"`
	ID      string   `json:"id"`
	State   string   `json:"state"` // a verdict's, or failed
	Reasons []string `json:"reasons,omitempty"`
	Cause   *int     `json:"cause,omitempty"` // the index of another cell that is at fault
}

type variable struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Value string `json:"value"`
}

// isThisWindows fails if nbkeel would work on the text in another window, where the same indexes mean other cells.
func isThisWindows(m message) error {
	content, err := editor.Read(workspace.Resolve(m.File))
	if err == nil && content != nil && content.Dirty && content.Window != editor.ThisWindow() {
		return fault.New(fault.Conflict, "this notebook has unsaved changes in another window").Next("save or revert it there")
	}
	return err
}

func (s *server) view(ctx context.Context, m message) view {
	result, err := s.dispatcher.Peek(ctx, s.request("status", m.File, &run.StatusInput{Path: op.Path(m.File)}))
	if err = cmp.Or(err, isThisWindows(m)); err != nil {
		return view{Problem: fault.From(err).Text(), Count: "no verdicts"}
	}
	status := result.(*run.Status)
	v := view{Busy: status.Kernel != nil && status.Kernel.State == "busy", Findings: s.findings(ctx, m.File)}
	indexes := map[string]int{}
	for i, c := range status.Cells {
		indexes[c.ID] = i
	}
	for _, c := range status.Cells {
		if c.Type == notebook.Code {
			v.Marks = append(v.Marks, markOf(c, indexes))
		}
	}
	if v.Count = count(v.Marks); len(status.Plan.Cells) > 0 {
		v.Plan = status.Plan.Summary()
	}
	for _, each := range status.Variables {
		if each.Type != "module" {
			v.Variables = append(v.Variables, variable{each.Name, each.Kind(), ansi.Plain(each.Value)})
		}
	}
	return v
}

func count(marks []mark) string {
	states := map[string]int{}
	for _, m := range marks {
		if m.State != "" {
			states[m.State]++
		}
	}
	var words []string
	for _, state := range slices.Sorted(maps.Keys(states)) {
		words = append(words, fmt.Sprint(states[state], " ", state))
	}
	return cmp.Or(strings.Join(words, ", "), "no code cells")
}

func markOf(c run.StatusCell, indexes map[string]int) mark {
	m := mark{Index: c.Index, ID: c.ID, State: string(c.State)}
	for _, reason := range c.Reasons {
		m.Reasons = append(m.Reasons, reason.Text)
		if index, there := indexes[reason.Cell]; there && index != c.Index && m.Cause == nil {
			m.Cause = &index
		}
	}
	switch {
	case c.Error != "" && c.State == freshness.Fresh:
		m.State, m.Reasons = "failed", []string{"it ends in an error: " + c.Error}
	case c.State == freshness.Unknown && len(m.Reasons) == 0:
		m.Reasons = []string{"nbkeel saw no complete run"}
	case c.Caveat() != "":
		m.Reasons = append(m.Reasons, c.Caveat())
	}
	return m
}

// findings are those of check that have a line. The marks tell of the cells as a whole.
func (s *server) findings(ctx context.Context, file string) []lint.Finding {
	result, err := s.dispatcher.Peek(ctx, s.request("check", file, &lint.Input{Paths: []op.Path{op.Path(file)}}))
	if err != nil {
		return []lint.Finding{{Line: 1, Rule: lint.Unreadable, Message: fault.From(err).Message, Fix: fault.From(err).Hint}}
	}
	return slices.DeleteFunc(result.(*lint.Report).Findings, func(f lint.Finding) bool { return f.Line == 0 })
}
