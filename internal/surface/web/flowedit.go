package web

import (
	"cmp"
	"net/url"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
)

type flowEditor struct {
	*flows.Text
	Flow, Run, Back string // Run is the one from whose page the person came
	Failure         *fault.Error
}

func (v *visit) textInput() flows.TextInput {
	return flows.TextInput{Ref: flows.Ref{Flow: v.field("flow")}}
}

// flowEditor shows a failure to save, for a browser with no script, with what was typed.
func (v *visit) flowEditor(failure error) error {
	if err := v.Allow(v.app.server.Dispatcher.Registry.Get("flow rewrite"), nil); err != nil {
		return err
	}
	text, err := do[*flows.Text](v, "flow text", new(v.textInput()))
	if err != nil {
		return err
	}
	data := flowEditor{Text: text, Flow: v.field("flow"), Run: v.field("run"), Back: v.afterEditing(v.field("flow"))}
	p := page{Template: "flowedit", Title: "Edit " + cmp.Or(text.File, "a flow"), Section: "/flows", Data: &data}
	if failure != nil {
		data.Failure, p.status = failureOf(failure), httpserver.StatusOf(failure)
		text.Text, text.Hash = v.field("text"), v.field("hash")
	}
	return v.show(p)
}

func (v *visit) afterEditing(flow string) string {
	if run := v.field("run"); run != "" {
		return "/runs/" + url.PathEscape(run)
	}
	return flowURL(flow)
}

func (v *visit) saveFlow() error {
	saved, err := do[*flows.Notebook](v, "flow rewrite", &flows.RewriteInput{TextInput: v.textInput(), Text: v.field("text"), Hash: v.field("hash")})
	switch {
	case err != nil && v.leavesPage():
		return v.flowEditor(err)
	case err != nil:
		return err
	}
	return v.done(v.afterEditing(saved.ID), "Saved. Nothing has run.")
}

func (v *visit) downloadFlow() error {
	text, err := do[*flows.Text](v, "flow text", new(v.textInput()))
	if err != nil {
		return err
	}
	return v.download(filepath.Base(cmp.Or(text.File, v.field("flow")+".anb")), "application/yaml", []byte(text.Text))
}

func (v *visit) deleteFlow() error {
	deleted, err := do[*flows.Notebook](v, "flow delete", &flows.DeleteInput{ID: v.field("flow")})
	if err != nil {
		return err
	}
	return v.done("/flows", "Deleted "+deleted.Name+".")
}
