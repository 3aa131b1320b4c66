package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/edit"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/command/verify"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// interruptWait is how long a form waits for code to answer an interrupt.
const interruptWait = 5 * time.Second

// actOnNotebook takes every form of a notebook's page. Its field "do" says what to do.
func (v *visit) actOnNotebook() error {
	var changed, message string
	var err error
	action := v.field("do")
	switch action {
	case "save", "save-run", "overwrite", "add", "add-run", "delete", "up", "down", "to-code", "to-markdown":
		changed, message, err = v.changeCell(strings.TrimSuffix(action, "-run"))
		if err == nil && strings.HasSuffix(action, "-run") && cmp.Or(v.field("type"), "code") == "code" {
			if refusal := v.run("run", changed); refusal != nil { // the text is saved all the same
				message = "The cell is saved, but not run: " + failureOf(refusal).Message
			}
		}
	default:
		message, err = v.control(action)
	}
	switch id := cmp.Or(changed, v.field("cell")); {
	case err != nil && v.r.PostForm.Has("source") && !v.scripted() && strings.Contains(v.r.Header.Get("Accept"), "html") && v.may("edit"):
		return v.notebookPage(err) // with what was typed
	case err != nil:
		return err
	case v.scripted() && changed != "":
		return v.done("#cell-"+url.PathEscape(changed), message)
	case v.scripted() || action == "stop":
		return v.done("", message)
	case id != "":
		return v.done(notebookURL(string(v.notebook()))+"?at="+url.QueryEscape(id)+"#cell-"+url.PathEscape(id), message)
	}
	return v.done(notebookURL(string(v.notebook())), message)
}

func byID(id string) op.CellRef {
	if id == "" {
		return ""
	}
	return op.CellRef("id:" + id)
}

// changeCell returns the ID of the cell, unless that is gone.
func (v *visit) changeCell(action string) (id, message string, err error) {
	name, input, err := v.cellChange(action)
	if err != nil {
		return "", "", err
	}
	edited, err := do[*edit.Edited](v, name, input)
	switch {
	case fault.Is(err, fault.Conflict) && name == "edit" && v.editedElsewhere(input.(*edit.Input).IfRev):
		return "", "", fault.New(fault.Conflict, "the cell has changed since you began, so your text is not saved yet").
			Next("choose Replace theirs or Add mine below, under the editor")
	case err != nil:
		return "", "", err
	case action == "delete":
		return "", fmt.Sprintf("Cell %d is deleted. An undo brings it back.", edited.Cell.Index), nil
	}
	return edited.Cell.ID, "", nil
}

// editedElsewhere reports whether the editor's cell is there with another text than that of a rev.
func (v *visit) editedElsewhere(rev string) bool {
	shown, err := do[*view.View](v, "view", &view.Input{Path: v.notebook(), With: v.field("edit")})
	return err == nil && slices.ContainsFunc(shown.Cells, func(c view.Cell) bool { return c.ID == v.field("edit") && !strings.HasPrefix(rev, c.Rev) })
}

// cellChange returns the operation that a form asks for. It is bound to the cell as the page showed it.
func (v *visit) cellChange(action string) (name string, input any, err error) {
	source := v.field("source")
	if action == "add" {
		in := &edit.InsertInput{Path: v.notebook(), Type: notebook.CellType(v.field("type")), Source: &source}
		if v.field("last") == "" {
			in.After, in.Before = byID(v.field("after")), byID(v.field("before"))
		}
		return "insert", in, nil
	}
	cell := edit.CellInput{Path: v.notebook(), Cell: byID(cmp.Or(v.field("edit"), v.field("cell"))), IfRev: v.field("rev")}
	if action == "overwrite" {
		cell.IfRev = v.field("now")
	}
	if cell.Cell == "" || cell.IfRev == "" {
		return "", nil, fault.New(fault.Usage, "the form does not say which text it changes").Next("load the page again")
	}
	switch action {
	case "delete":
		return "delete", &edit.DeleteInput{Path: cell.Path, Cells: []op.CellRef{cell.Cell}, IfRev: cell.IfRev}, nil
	case "up", "down":
		anchor, err := v.neighbour(action == "up")
		return "move", &edit.MoveInput{CellInput: cell, Anchor: anchor}, err
	case "to-code", "to-markdown":
		return "convert", &edit.ConvertInput{CellInput: cell, Type: notebook.CellType(strings.TrimPrefix(action, "to-"))}, nil
	}
	return "edit", &edit.Input{CellInput: cell, Source: &source}, nil
}

// neighbour returns the place one up or one down from the form's cell.
func (v *visit) neighbour(up bool) (edit.Anchor, error) {
	shown, err := do[*view.View](v, "view", &view.Input{Path: v.notebook(), From: max(v.number("index")-1, 0), Count: 3})
	if err != nil {
		return edit.Anchor{}, err
	}
	switch i := slices.IndexFunc(shown.Cells, func(c view.Cell) bool { return c.ID == v.field("cell") }); {
	case i > 0 && up:
		return edit.Anchor{Before: byID(shown.Cells[i-1].ID)}, nil
	case i >= 0 && !up && i+1 < len(shown.Cells):
		return edit.Anchor{After: byID(shown.Cells[i+1].ID)}, nil
	}
	return edit.Anchor{}, changedSince(shown)
}

func changedSince(shown *view.View) error {
	return fault.New(fault.Conflict, "%s has changed since this page showed it", shown.Path).Next("look at it again, and then ask anew")
}

func (v *visit) consent() op.Consent { return op.Consent{Yes: v.field("yes") != ""} }

// control does what has to do with the kernel.
func (v *visit) control(action string) (message string, err error) {
	path := v.notebook()
	switch action {
	case "run", "stale", "refresh", "force":
		return "", v.run(action, v.field("cell"))
	case "verify":
		return "", v.begin(&task{Do: action}, "verify", &verify.Input{Path: path})
	case "undo":
		return "", v.begin(&task{Do: action}, "undo", &run.UndoInput{RedoInput: run.RedoInput{Path: path, Consent: v.consent()}})
	case "redo":
		return "", v.begin(&task{Do: action}, "redo", &run.RedoInput{Path: path, Consent: v.consent()})
	case "restart":
		return "", v.begin(&task{Do: action}, "kernel restart", &run.RestartInput{KernelInput: run.KernelInput{Path: path}, Consent: v.consent()})
	case "interrupt":
		return v.interrupt()
	case "stop":
		in := &run.StopInput{KernelInput: run.KernelInput{Path: path}, Yes: v.consent().Yes}
		if _, _, err := v.stopTasks("kernel stop", in); err != nil {
			return "", err
		}
		return v.tell("kernel stop", in)
	case "dismiss":
		file, err := v.Caller.Resolve(path)
		v.app.queues.dismiss(file, v.Token)
		return "", err
	}
	return "", fault.New(fault.Usage, "the form does not say what to do").Next("load the page again")
}

func (v *visit) run(how, cell string) error {
	in := &run.Input{
		Path: v.notebook(), Stale: how == "stale", Refresh: how == "refresh", Force: how == "force",
		Consent: v.consent(), Detaching: op.Detaching{Detach: true},
	}
	if cell != "" {
		in.Cells, in.IfReady = []op.CellRef{byID(cell)}, how == "run"
	}
	return v.begin(&task{Do: how, Cell: cell}, "run", in)
}

// interrupt clears the queue, and stops what runs, whoever began it.
func (v *visit) interrupt() (message string, err error) {
	in := &run.KernelInput{Path: v.notebook()}
	stopped, dropped, err := v.stopTasks("kernel interrupt", in)
	if err != nil {
		return "", err
	}
	if dropped > 0 {
		message = droppedNote(dropped) + "\n"
	}
	reached, timeout := false, time.After(interruptWait)
	for _, t := range stopped {
		select {
		case <-t.ended:
			reached = reached || t.ranCode
		case <-timeout:
			return message + "The code has not answered the interrupt yet. Interrupt it again, or restart the kernel.", nil
		}
	}
	if reached { // a second signal would break into the code's own clean-up, or into another's run
		return message, nil
	}
	said, err := v.tell("kernel interrupt", in)
	return message + said, err
}

func droppedNote(n int) string { return "Dropped from the queue: " + textview.Count(n, "run") + "." }

// stopTasks is queues.stop, for a visitor who may do that operation.
func (v *visit) stopTasks(name string, input any) (stopped []*task, dropped int, err error) {
	if err := v.allow(name, input); err != nil {
		return nil, 0, err
	}
	file, err := v.Caller.Resolve(v.notebook())
	if err != nil {
		return nil, 0, err
	}
	stopped, dropped = v.app.queues.stop(file)
	return stopped, dropped, nil
}

func (v *visit) tell(name string, input any) (string, error) {
	said, err := do[*op.Message](v, name, input)
	if err != nil {
		return "", err
	}
	return said.Message, nil
}
