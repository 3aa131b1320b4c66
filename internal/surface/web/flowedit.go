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

func textInput(flow string) flows.TextInput { return flows.TextInput{Ref: flows.Ref{Flow: flow}} }

// editFlow shows the editor, and may say what is wrong with the text: the file's, or what a browser with no script has sent.
func (v *visit) editFlow(flow, back string, failure error) error {
	if err := v.Allow(v.app.server.Dispatcher.Registry.Get("flow rewrite"), nil); err != nil {
		return cmp.Or(failure, err)
	}
	text, err := do[*flows.Text](v, "flow text", new(textInput(flow)))
	if err != nil {
		return cmp.Or(failure, err)
	}
	if v.r.PostForm.Has("text") {
		text.Text, text.Hash = v.field("text"), v.field("hash")
	}
	data := flowEditor{Text: text, Flow: flow, Run: v.field("run"), Back: back}
	p := page{Template: "flowedit", Title: "Edit " + cmp.Or(text.File, "a flow"), Section: "/flows", Data: &data}
	if failure != nil {
		data.Failure, p.status = failureOf(failure), httpserver.StatusOf(failure)
	}
	return v.show(p)
}

func (v *visit) flowEditorPage(failure error) error {
	return v.editFlow(v.field("flow"), v.afterEditing(v.field("flow")), failure)
}

func (v *visit) afterEditing(flow string) string {
	if run := v.field("run"); run != "" {
		return "/runs/" + url.PathEscape(run)
	}
	return flowURL(flow)
}

func (v *visit) saveFlow() error {
	in := &flows.RewriteInput{TextInput: textInput(v.field("flow")), Text: v.field("text"), Hash: v.field("hash")}
	saved, err := do[*flows.Notebook](v, "flow rewrite", in)
	switch {
	case err != nil && v.leavesPage():
		return v.flowEditorPage(err)
	case err != nil:
		return err
	}
	return v.done(v.afterEditing(saved.ID), "Saved. Nothing has run.")
}

func (v *visit) downloadFlow() error {
	text, err := do[*flows.Text](v, "flow text", new(textInput(v.field("flow"))))
	if err != nil {
		return err
	}
	return v.download(filepath.Base(cmp.Or(text.File, text.Name+".anb")), "application/yaml", []byte(text.Text))
}

func (v *visit) deleteFlow() error {
	deleted, err := do[*flows.Notebook](v, "flow delete", &flows.DeleteInput{ID: v.field("flow")})
	if err != nil {
		return err
	}
	return v.done("/flows", "Deleted "+deleted.Name+".")
}
