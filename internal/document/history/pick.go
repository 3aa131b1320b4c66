package history

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

func isWork(e *Entry) bool {
	return e.Op != "undo" && e.Op != "redo" && e.Op != "mark" && e.Op != "eval" && e.Op != OutsideSave
}

func mayTakeBack(agent string, e *Entry) bool {
	return !e.Undone && (agent == "" || e.Who == agent)
}

// ToUndo returns the entries that an undo takes back, the newest first: the actions with these ids, those
// since a mark or, given neither, the last. An agent gets only its own; for a person, agent is "".
func ToUndo(agent string, all []*Entry, mark string, actions []string) ([]*Entry, error) {
	switch {
	case len(actions) == 0:
		return lastWork(agent, all, mark)
	case mark != "":
		return nil, fault.New(fault.Usage, "both a mark and actions were given").Next("give one or the other")
	}
	picked := Standing(all, actions)
	for _, id := range actions {
		if !slices.ContainsFunc(picked, func(e *Entry) bool { return e.ID == id && (agent == "" || e.Who == agent) }) {
			return nil, fault.New(fault.NotFound, "there is no action %s that can be undone here", id).
				Next("the notebook's history lists them; an agent takes back only its own work")
		}
	}
	return picked, nil
}

// lastWork picks the last work, or that since a mark. Back to a mark, that is the work of
// whoever set it or, if they have done none, all that the caller may take back.
func lastWork(agent string, all []*Entry, mark string) (picked []*Entry, err error) {
	for _, e := range slices.Backward(all) {
		switch {
		case !mayTakeBack(agent, e):
		case mark != "" && e.Op == "mark" && e.Text == mark:
			if byOther := func(later *Entry) bool {
				return later.Who != e.Who
			}; slices.ContainsFunc(picked, func(later *Entry) bool { return !byOther(later) }) {
				picked = slices.DeleteFunc(picked, byOther)
			}
			if len(picked) == 0 {
				return nil, fault.New(fault.NotFound, "%s has done nothing since the mark %q that can be undone here", e.Who, mark).
					Next("an agent takes back only its own work; the notebook's history lists the rest")
			}
			return picked, nil
		case isWork(e) && mark == "":
			return []*Entry{e}, nil
		case isWork(e) || e.Op == "eval":
			picked = append(picked, e)
		}
	}
	if mark != "" {
		return nil, fault.New(fault.NotFound, "there is no mark %q to go back to", mark).
			Next("the notebook's history lists its marks; an agent can use only its own")
	}
	return nil, fault.New(fault.NotFound, "there is nothing to undo").Next("only edits and runs made through nbkeel on this machine are in the history")
}

// ToRedo returns the undo that a redo takes back.
func ToRedo(agent string, all []*Entry) ([]*Entry, error) {
	for _, e := range slices.Backward(all) {
		if !mayTakeBack(agent, e) {
			continue
		}
		if e.Op == "undo" {
			return []*Entry{e}, nil
		}
		if isWork(e) {
			break
		}
	}
	return nil, fault.New(fault.NotFound, "there is nothing to redo").Next("redo follows an undo, with no edit or run in between")
}
