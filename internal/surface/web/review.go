package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/review"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// A turn's number is that of its last record, so an answer never holds for what the agent did after the page was made.
func (a *App) reviewRoutes() {
	a.handle("GET /review", (*visit).turns)
	a.handle("GET /review/{turn}", (*visit).turn)
	a.handle("POST /review/{turn}", (*visit).settleTurn)
}

func (v *visit) turns() error {
	log, err := v.logPage(&review.LogInput{Turns: true})
	if err != nil {
		return err
	}
	return v.show(page{Template: "turns", Title: "Review", Section: "/review", Data: log})
}

type turnPage struct {
	*review.Review
	MaySettle bool
	Blocked   bool   // a later change stands in the way of an undo
	Outcome   string // of the undo that was just done
}

// NextRecord is the number after the turn's last.
func (p turnPage) NextRecord() int { return p.Turn + 1 }

func (v *visit) reviewTurn(in *review.Input) (_ *review.Review, err error) {
	if in.Turn, err = strconv.Atoi(v.r.PathValue("turn")); err != nil || in.Turn < 1 {
		return nil, fault.New(fault.NotFound, "there is no turn %.40q", v.r.PathValue("turn")).Next("pick one under Review")
	}
	return do[*review.Review](v, "review", in)
}

func (v *visit) turn() error {
	turn, err := v.reviewTurn(&review.Input{})
	if err != nil {
		return err
	}
	if turn.Continues > 0 && v.r.URL.Query().Has("whole") { // the audit log links to a turn by any of its records
		http.Redirect(v.w, v.r, fmt.Sprint("/review/", turn.Continues), http.StatusSeeOther)
		return nil
	}
	return v.showTurn(turn, "")
}

// settleTurn answers an undo or a verify with the page itself, as what they found, or have to ask, is kept nowhere.
func (v *visit) settleTurn() error {
	action := v.field("do")
	in := &review.Input{Keep: action == "keep", Verify: action == "verify", Undo: slices.Contains([]string{"undo", "undo-anyway", "undo-files"}, action)}
	if in.Yes, in.FileOnly = action == "undo-anyway", action == "undo-files"; !in.Keep && !in.Verify && !in.Undo {
		return fault.New(fault.Usage, "a turn can be kept, undone or verified, and the form says %.40q", action).Next("load the page again")
	}
	turn, err := v.reviewTurn(in)
	switch {
	case err != nil:
		return err
	case in.Keep:
		return v.done("/review", fmt.Sprintf("You kept the turn of %s.", turn.Agent))
	case turn.Status == audit.Undone && in.Undo:
		now, err := v.reviewTurn(&review.Input{})
		if err != nil {
			return err
		}
		return v.showTurn(now, textOf(turn))
	}
	return v.showTurn(turn, "")
}

func (v *visit) showTurn(turn *review.Review, outcome string) error {
	slices.Sort(turn.Outside)
	turn.Outside = slices.Compact(turn.Outside)
	data := turnPage{
		Review: turn, MaySettle: v.may("review"), Outcome: outcome,
		Blocked: slices.ContainsFunc(turn.Notebooks, func(n *review.Notebook) bool { return n.Conflict != "" }),
	}
	return v.show(page{Template: "turn", Title: fmt.Sprint("Turn ", turn.Turn), Section: "/review", Wide: true, Data: data})
}
