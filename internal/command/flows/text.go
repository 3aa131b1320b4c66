package flows

import (
	"cmp"
	"context"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

// The operations behind the web app's editor. Other surfaces have the file itself, or flow get and flow save.

// TextInput is the input of flow text.
type TextInput struct {
	Ref

	file flowFile
}

func (in *TextInput) load(call *op.Call, remote bool) (err error) {
	if in.file, err = in.loadFile(call, remote); in.file.path != "" && !isANB(in.file.path) {
		return fault.New(fault.NotFound, "there is no flow %.200q", in.Flow).Next("give an .anb file, or the ID of a stored flow")
	}
	return err
}

// A Text is a flow as a person edits it: its file, comments and mistakes included, or else the stored flow as YAML.
type Text struct {
	Text string `json:"text"`
	Hash string `json:"hash"`           // of the text
	File string `json:"file,omitempty"` // as the caller would name it
	Name string `json:"name,omitempty"` // of a flow that has no file

	file   flowFile
	stored found // if there is no file
}

// Render implements op.Result.
func (t *Text) Render(p *textview.Page) { p.Text(textview.Visible(t.Text)) }

func (s *Service) textOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow text", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true, Unlisted: true, Summary: "Give a flow's text",
	}, (*backendCall).text)
}

func (at *backendCall) text(ctx context.Context, in *TextInput) (t *Text, err error) {
	if t = (&Text{file: in.file}); t.file.path == "" {
		if t.stored, err = at.find(ctx, Ref{Flow: in.Flow}); err != nil {
			return nil, err
		}
		t.file = at.fileOf(t.stored)
	}
	if t.file.path != "" {
		t.Text, t.File = t.file.text, at.call.Name(string(t.file.path))
	} else {
		t.Text, t.Name = string(t.stored.graph.YAML()), t.stored.graph.Name
	}
	t.Hash = hashOfText(t.Text)
	return t, refuseSecrets("the flow", string(flow.Encode(t.Text))) // or what stands in for the credential would be saved
}

// RewriteInput is the input of flow rewrite.
type RewriteInput struct {
	TextInput
	Text string `json:"text" help:"the new text"`
	Hash string `json:"hash" help:"that of the text that it replaces, from flow text"`
}

func (s *Service) rewriteOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow rewrite", Group: flowGroup, Effect: op.Write, Right: op.RightWrite, PersonOnly: true, Unlisted: true,
		Summary: "Replace a flow's text, in its file if it has one",
	}, (*backendCall).rewrite)
}

func (at *backendCall) rewrite(ctx context.Context, in *RewriteInput) (*Notebook, error) {
	old, err := at.text(ctx, &in.TextInput)
	if err != nil {
		return nil, err
	}
	if old.Hash != in.Hash {
		return nil, fault.New(fault.Conflict, "%s has changed since you began to edit it", cmp.Or(old.File, old.stored.Name)).
			Next("copy your text, and open the flow again")
	}
	f, err := at.find(ctx, Ref{Flow: old.File, Source: cmp.Or(in.Text, "\n")})
	if err = cmp.Or(err, refuseSecrets("the flow", string(flow.Encode(in.Text)))); err != nil {
		return nil, err
	}
	if old.File == "" {
		f, err = at.replace(ctx, &SaveInput{ID: old.stored.ID, IfRev: old.stored.Rev}, f)
	} else if err = old.file.replace(at.call, in.Text); err == nil {
		f, err = at.put(ctx, f)
	}
	if err != nil {
		return nil, err
	}
	return f.notebook(), nil
}
