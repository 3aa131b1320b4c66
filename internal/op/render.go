package op

import (
	"cmp"
	"fmt"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// Limits returns the limits that hold for a caller's results. A fault in the settings is left for
// the operation to report.
func (c *Caller) Limits() workspace.Limits {
	ws, _ := workspace.Find(cmp.Or(c.Root, c.Dir))
	return ws.Limits
}

// Render lays an answer out for the caller. Text that can be paged is; other text is whole for a
// shell, and clipped for a tool.
func (r Request) Render(answer Answer, streamed bool) (*textview.Page, error) {
	p := &textview.Page{Audience: r.Caller.Audience, Streamed: streamed}
	for _, warning := range answer.Warnings {
		p.Aside("warning: " + warning)
	}
	answer.Result = redactedText{answer.Result}
	budget := r.Caller.Limits().ResultTokens
	in, pages := r.Input.(interface{ paging() *Paging })
	switch {
	case pages && in.paging().All:
		answer.Result.Render(p)
	case pages && (answer.Job == "" || in.paging().Page != 0):
		if answer.Job == "" {
			p.Budget = budget
		}
		answer.Result.Render(p)
		p.Budget = budget
		return p, p.Turn(cmp.Or(in.paging().Page, 1))
	case r.Caller.Audience == textview.Tools:
		if p.Budget = budget; answer.Job != "" {
			p.More = fmt.Sprintf("; kernel_wait(job=%q, page=1) pages through it all", answer.Job)
		}
		answer.Result.Render(p)
		p.Fit()
	default:
		answer.Result.Render(p)
	}
	return p, nil
}
