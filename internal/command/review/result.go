package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/command/verify"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

const (
	nothing = "none"
	open    = "open"
)

// A Review is the result of review.
type Review struct {
	Status    string         `json:"status"` // open, kept, undone, refused, or none if no turn waits
	Turn      int            `json:"turn,omitempty"`
	Continues int            `json:"continues,omitempty"` // the number of the whole turn, if this is only its beginning
	Agent     string         `json:"agent,omitempty"`
	Chat      string         `json:"chat,omitempty"`
	Began     time.Time      `json:"began,omitzero"`
	Prompt    string         `json:"prompt,omitempty"`
	Reply     string         `json:"reply,omitempty"`
	Calls     int            `json:"calls"`
	Notebooks []*Notebook    `json:"notebooks"`
	Denials   []audit.Record `json:"denials,omitempty"`
	Failures  []audit.Record `json:"failures,omitempty"`
	Besides   []audit.Record `json:"besides,omitempty"` // scratch code, outside tools and the like, which no diff shows
	Outside   []string       `json:"outside,omitempty"` // what its code did beyond the kernel
	audit.Total
	Others []string     `json:"others,omitempty"` // the agents whose work also waits
	Error  *fault.Error `json:"error,omitempty"`

	settling bool // the call was to keep or undo, and not to show
	question string
}

// A Notebook is a turn's part in one notebook.
type Notebook struct {
	Path       string         `json:"path"`
	Diff       *diff.Result   `json:"diff"` // nil if it can't be read
	Note       string         `json:"note,omitempty"`
	Conflict   string         `json:"conflict,omitempty"`   // why it can't be undone
	Verdict    string         `json:"verdict,omitempty"`    // of a verify that holds for it as it is
	Unverified string         `json:"unverified,omitempty"` // why there is none
	Verified   *verify.Report `json:"verified,omitempty"`
	Undone     *run.Undone    `json:"undone,omitempty"`

	file    op.Path
	actions []string // those that an undo takes back
}

// Outcome implements op.OutcomeOf.
func (v *Review) Outcome() op.Outcome {
	switch {
	case v.Status == audit.Refused:
		return op.Refused
	case slices.ContainsFunc(v.Notebooks, func(n *Notebook) bool { return n.Verified != nil && n.Verified.Outcome() != op.Done }):
		return op.Failed
	}
	return op.Done
}

// Asks implements op.Question.
func (v *Review) Asks() string { return v.question }

// Offers implements op.Offering.
func (v *Review) Offers() []string {
	if v.Status != open {
		return nil
	}
	return []string{"keep", "undo"}
}

// Render implements op.Result.
func (v *Review) Render(p *textview.Page) {
	switch {
	case v.Status == nothing:
		p.Text("no agent's work waits for a review here")
	case v.settling:
		v.renderSettled(p)
	default:
		v.renderTurn(p)
	}
	for _, agent := range v.Others {
		say(p, "%s has work that waits too: nbkeel review --agent %s", agent, textview.Word(agent))
	}
}

func (v *Review) renderTurn(p *textview.Page) {
	say(p, "turn %d of %s, from %s: %s", v.Turn, v.Agent, v.Began.Local().Format(time.DateTime), textview.Count(v.Calls, "call"))
	quote(p, "prompt: ", v.Prompt)
	quote(p, "reply: ", v.Reply)
	for _, n := range v.Notebooks {
		n.render(p)
	}
	if len(v.Notebooks) == 0 {
		p.Text("no notebook was changed")
	}
	list(p, "denied:", v.Denials)
	list(p, "failed or unfinished:", v.Failures)
	list(p, "also done:", v.Besides)
	p.Gap()
	v.renderOutside(p)
	p.Text("spent: " + cmp.Or(v.String(), "unknown, as the agent's host doesn't report it"))
	if v.Status == open {
		p.Line("keep it: nbkeel review --turn %[1]d --keep\nundo it: nbkeel review --turn %[1]d --undo", v.Turn)
	} else {
		p.Text("it has been " + v.Status)
	}
}

func (v *Review) renderOutside(p *textview.Page) {
	if len(v.Outside) > 0 {
		say(p, "outside effects, which no undo takes back:\n  %s", strings.Join(slices.Compact(slices.Sorted(slices.Values(v.Outside))), "\n  "))
	}
}

func (v *Review) renderSettled(p *textview.Page) {
	for _, n := range v.Notebooks {
		if n.Verified != nil {
			n.Verified.Render(p)
		}
		if n.Undone != nil {
			say(p, "== %s", n.Path)
			undone := *n.Undone
			undone.Irreversible = nil // they are listed for the whole turn
			undone.Render(p)
		}
	}
	if v.Status == audit.Undone {
		v.renderOutside(p)
		list(p, "not taken back:", slices.DeleteFunc(slices.Clone(v.Besides), func(r audit.Record) bool { return r.Op == "eval" }))
	}
	if v.Status != audit.Refused {
		say(p, "turn %d of %s is %s", v.Turn, v.Agent, v.Status)
	}
}

func (n *Notebook) render(p *textview.Page) {
	p.Gap()
	if n.Diff == nil {
		say(p, "== %s: %s", n.Path, n.Note)
		return
	}
	say(p, "== %s: %s", n.Path, n.Diff.Summary())
	if n.Note != "" {
		p.Text(n.Note)
	}
	n.Diff.Render(p)
	if n.Conflict != "" {
		say(p, "it can't be undone as it stands: %s", n.Conflict)
	}
	switch {
	case n.Verified != nil:
		n.Verified.Render(p)
	case n.Verdict != "":
		p.Line("verify: %s, and nothing has changed since", n.Verdict)
	default:
		p.Line("verify: unknown, as %s; add --verify", n.Unverified)
	}
}

// say adds text that an agent may have had a hand in.
func say(p *textview.Page, format string, args ...any) {
	p.Text(textview.Visible(fmt.Sprintf(format, args...)))
}

func quote(p *textview.Page, label, text string) {
	if text = strings.TrimSpace(text); text != "" {
		say(p, "%s%s", label, strings.ReplaceAll(textview.Clip(text, 400, "; --json has it all"), "\n", "\n    "))
	}
}

func list(p *textview.Page, heading string, records []audit.Record) {
	if len(records) > 0 {
		p.Gap()
		p.Text(heading)
	}
	for _, r := range records {
		quote(p, "  ", what(r)+" "+r.Text)
		if quote(p, "    → ", r.Error); r.Result == audit.Started {
			p.Text("    → " + unfinished)
		}
	}
}
