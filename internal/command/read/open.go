package read

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/room"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// OpenInput is the input of open.
type OpenInput struct {
	Path op.Path `json:"path,omitempty" arg:"NB" help:"only this notebook"`
	Wait bool    `json:"wait,omitempty" help:"wait until a person has been heard from, which can take 16 s"`
}

// Opened is the result of open.
type Opened struct {
	Notebooks []OpenNotebook `json:"notebooks"`
}

// An OpenNotebook is a notebook that a Jupyter server has a session for, or that is open in an editor.
type OpenNotebook struct {
	Path    string   `json:"path"`
	Server  string   `json:"server"`
	Editor  string   `json:"editor,omitempty"`  // in place of a server and its kernel
	Kernel  string   `json:"kernel"`            // its state
	Live    bool     `json:"live"`              // it is in a room or an editor
	Unsaved bool     `json:"unsaved,omitempty"` // the editor has changes that the file lacks
	People  []Person `json:"people"`
	Note    string   `json:"note,omitempty"`
}

// A Person is someone who is in a notebook.
type Person struct {
	Name  string      `json:"name"`
	Agent bool        `json:"agent"`
	Cell  *PersonCell `json:"cell"` // null if that is not told
	// Selection is the text that they have selected in it.
	Selection string `json:"selection,omitempty"`
}

// A PersonCell is the cell that someone is in.
type PersonCell struct {
	Index int    `json:"index"`
	ID    string `json:"id"`
}

func openOp() *op.Op {
	return op.Define(op.Spec{
		Name: "open", Topic: op.Reading, Effect: op.Read, Place: op.NearRooms,
		Summary:  "List the notebooks that are open in Jupyter or VS Code, and which cell each person is in",
		Examples: "nbkeel open\nnbkeel open sales.ipynb --wait",
	}, func(ctx context.Context, call *op.Call, in *OpenInput) (*Opened, error) {
		sessions, err := sessionsFor(ctx, call, string(in.Path))
		if err != nil {
			return nil, err
		}
		result := &Opened{Notebooks: make([]OpenNotebook, len(sessions))}
		var all sync.WaitGroup
		for i, open := range sessions {
			all.Go(func() { result.Notebooks[i] = visit(ctx, call, open, cmp.Or(string(in.Path), open.File()), in.Wait) })
		}
		all.Wait()
		for _, shown := range inEditors(call, string(in.Path)) {
			for i, served := range result.Notebooks {
				if served.Path == shown.Path && !served.Live { // the editor tells who is in it
					result.Notebooks[i].Note = ""
				}
			}
			result.Notebooks = append(result.Notebooks, shown)
		}
		slices.SortFunc(result.Notebooks, func(a, b OpenNotebook) int { return cmp.Compare(a.Path, b.Path) })
		return result, nil
	})
}

func sessionsFor(ctx context.Context, call *op.Call, file string) (sessions []*jupyterlab.Open, err error) {
	if file != "" {
		open, err := jupyterlab.Find(ctx, call.Getenv, file)
		if open == nil {
			return nil, err
		}
		return []*jupyterlab.Open{open}, nil
	}
	servers, err := jupyterlab.Servers(call.Getenv)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for _, server := range servers {
		more, err := server.Sessions(ctx)
		if err != nil && server.Named {
			return nil, err
		} else if err != nil {
			call.Warn(err.Error())
		}
		sessions = append(sessions, more...)
	}
	return slices.DeleteFunc(sessions, func(open *jupyterlab.Open) bool {
		return open.File() != "" && !call.Reaches(open.File())
	}), err
}

func visit(ctx context.Context, call *op.Call, open *jupyterlab.Open, file string, wait bool) OpenNotebook {
	result := OpenNotebook{Path: open.Path, Server: open.Server.URL, Kernel: open.KernelState, People: []Person{}}
	if file == "" {
		result.Note = "this is its path on the server; name its file here to see who is in it"
		return result
	}
	result.Path = call.Name(file)
	v, err := room.Place{File: workspace.Resolve(file), Getenv: call.Getenv}.Visit(ctx, wait)
	var nb *notebook.Notebook
	if err == nil && v != nil {
		nb, err = notebook.Parse(v.Text)
	}
	switch {
	case err != nil:
		result.Note = fault.From(err).Message
		return result
	case v == nil:
		result.Note = "this server does not share its documents, so it does not tell who is in them"
		return result
	}
	result.Live = true
	for _, visitor := range v.Visitors {
		person := Person{Name: visitor.Name, Agent: visitor.Agent}
		if visitor.Cell >= 0 {
			person.Cell = &PersonCell{visitor.Cell, nb.Cells()[visitor.Cell].ID()}
		}
		result.People = append(result.People, person)
	}
	slices.SortFunc(result.People, func(a, b Person) int { return cmp.Compare(a.Name, b.Name) })
	if v.Unheard > 0 && !slices.ContainsFunc(result.People, func(p Person) bool { return !p.Agent }) {
		result.Note = fmt.Sprintf("no person has been heard from yet; this server may take %.0f s more to tell", v.Unheard.Seconds())
	}
	return result
}

// Render implements op.Result.
func (o *Opened) Render(p *textview.Page) {
	if len(o.Notebooks) == 0 {
		p.Line("no notebook is open in Jupyter or VS Code")
	}
	for _, nb := range o.Notebooks {
		switch {
		case nb.Unsaved:
			p.Line("%s is open in %s, with unsaved changes", nb.Path, nb.Editor)
		case nb.Editor != "":
			p.Line("%s is open in %s", nb.Path, nb.Editor)
		default:
			p.Line("%s is open at %s (kernel %s)", nb.Path, nb.Server, cmp.Or(nb.Kernel, "unknown"))
		}
		for _, person := range nb.People {
			name, place := person.Name, "the notebook"
			if person.Agent {
				name += " (nbkeel)"
			}
			if person.Cell != nil {
				place = textview.Cell(person.Cell.Index, person.Cell.ID)
			}
			if person.Selection != "" {
				place += fmt.Sprintf(", and has selected %q", textview.Clip(person.Selection, 2000, ""))
			}
			p.Line("  %s is in %s", name, place)
		}
		if nb.Note != "" {
			p.Line("  %s", nb.Note)
		}
	}
}
