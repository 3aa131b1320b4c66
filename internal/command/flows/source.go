package flows

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Ref is embedded in the input of an operation that takes a flow: a stored one, a file, or the text of one.
type Ref struct {
	Flow   string `json:"flow,omitempty" arg:"FILE|ID" help:"an .anb file, or the ID of a stored flow"`
	Source string `json:"source,omitempty" flag:"-" help:"the flow itself, in YAML or JSON; flow is then the name of its file, if it has one"`
}

func isID(name, prefix string) bool {
	return strings.HasPrefix(name, prefix) && !strings.ContainsAny(name, `./\`)
}

func (r *Ref) load(call *op.Call, remote bool) (err error) {
	if r.Source != "" || r.Flow == "" || isID(r.Flow, "nb_") || isID(r.Flow, "run_") {
		return nil
	}
	path, err := call.Resolve(op.Path(r.Flow))
	if err != nil {
		return err
	}
	if r.Source, err = readSource(call, path); remote { // the server knows it by its place in the workspace
		if r.Flow, _ = filepath.Rel(call.Workspace(""), string(path)); !filepath.IsLocal(r.Flow) {
			r.Flow = filepath.Base(string(path))
		}
		r.Flow = filepath.ToSlash(r.Flow)
	}
	return err
}

func readSource(call *op.Call, path op.Path) (string, error) {
	name, most := call.Name(string(path)), call.Limits().RequestMiB
	file, err := os.Open(string(path))
	if err != nil {
		return "", fault.New(fault.NotFound, "%s is neither a file that can be read nor the ID of a flow", name).
			Next("check the path; flow list shows the stored flows")
	}
	defer file.Close()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, int64(most)<<20+4), unicode.BOMOverride(transform.Nop)))
	switch {
	case err != nil:
		return "", fault.New(fault.IO, "%v", err).Next("give an .anb file")
	case len(text) > most<<20:
		return "", fault.New(fault.Limit, "%s is over the limit of %d MiB", name, most).
			Next("keep data in files of its own, or raise limits.request_mib in nbkeel.toml")
	}
	return cmp.Or(string(text), "\n"), nil
}

// A found is a flow that a call names. One from a file that has never been stored has no ID.
type found struct {
	store.Flow
	graph *flow.Graph
}

func (at *backendCall) parse(name, text string) (*flow.Graph, error) {
	return flow.Parse(name, []byte(text), at.ws.Limits.FlowCells)
}

// find returns the flow that a reference names, and stores nothing.
func (at *backendCall) find(ctx context.Context, r Ref) (f found, err error) {
	if r.Source == "" {
		if r.Flow == "" {
			return f, fault.New(fault.Usage, "no flow was given").Next("give an .anb file, or an ID from flow list")
		}
		stored, err := at.Store.Flow(ctx, at.tenant, r.Flow)
		if err == nil {
			f.Flow = *stored
			f.graph, err = flow.Parse(stored.ID, []byte(stored.Definition), 0)
		}
		if err == nil {
			err = cmp.Or(at.notDenied(f), at.asApproved(f.graph))
		}
		return f, err
	}
	if f.graph, err = at.parse(r.Flow, r.Source); err == nil {
		err = at.asApproved(f.graph)
	}
	if err != nil {
		return f, err
	}
	f.Flow = store.Flow{Status: store.Draft, Workspace: at.tenant, CreatedBy: at.call.Who()}
	if r.Flow != "" {
		path, err := at.call.Resolve(op.Path(r.Flow))
		if err != nil {
			return f, err
		}
		f.File = at.inside(workspace.Resolve(string(path)))
		if stored, err := at.Store.FlowOfFile(ctx, at.tenant, f.File); err == nil {
			f.Flow = *stored
		} else if !fault.Is(err, fault.NotFound) {
			return f, err
		}
	}
	definition := string(flow.Encode(f.graph.Flow))
	if definition != f.Definition {
		f.Outdate()
	}
	f.Name, f.Definition = f.graph.Name, definition
	return f, nil
}

// keep is find, and stores a flow that is given as text. A file stays one flow as it changes, and so keeps its baseline.
func (at *backendCall) keep(ctx context.Context, r Ref) (found, error) {
	f, err := at.find(ctx, r)
	if err != nil || r.Source == "" {
		return f, err
	}
	return at.put(ctx, f)
}

func (at *backendCall) put(ctx context.Context, f found) (_ found, err error) {
	if err := refuseSecrets("the flow", f.Definition); err != nil {
		return f, err
	}
	stored := &f.Flow
	if f.ID == "" {
		stored, err = at.Store.AddFlow(ctx, f.Flow)
	}
	if err == nil && (f.ID != "" || stored.Definition != f.Definition) {
		stored, err = at.Store.ChangeFlow(ctx, at.tenant, stored.ID, func(old *store.Flow) error {
			old.Name, old.Definition = f.Name, f.Definition
			return nil
		})
	}
	if err != nil {
		return f, err
	}
	return found{*stored, f.graph}, nil
}

// nameOf is what to call a flow in a command.
func nameOf(f store.Flow) string { return textview.Word(cmp.Or(f.File, f.ID)) }

// A Notebook is a flow with what the store knows of it. The HTTP API's clients call it that.
type Notebook struct {
	Stored
	flow.Flow        //nolint:govet // both have a name, and the one below stands for the two
	Name      string `json:"name"`
	Hash      string `json:"hash"` // names its text
}

func hashOf(f flow.Flow) string { return hashOfText(string(flow.Encode(f))) }

func hashOfText(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// Stored is embedded under another name than the definition's.
type Stored = store.Flow

func (f found) notebook() *Notebook {
	f.Definition = ""
	n := &Notebook{Stored: f.Flow, Flow: f.graph.Flow, Name: f.Name, Hash: hashOf(f.graph.Flow)}
	if n.Tags == nil {
		n.Tags = []string{}
	}
	return n
}

// Whole returns the flow by itself. One that has come as JSON has its name only at the top.
func (n *Notebook) Whole() flow.Flow {
	whole := n.Flow
	whole.Name = n.Name
	return whole
}

// YAML writes the flow as a file.
func (n *Notebook) YAML() []byte { return n.Whole().YAML() }

// Render implements op.Result. What it prints is a flow's file, so all else is in comments.
func (n *Notebook) Render(p *textview.Page) {
	comment(p, "%s (%s, %s)", n.Name, cmp.Or(n.ID, "not stored"), strings.ReplaceAll(n.Status, "_", " "))
	if n.ReviewNote != "" {
		comment(p, "%s: %s", n.ReviewedBy, n.ReviewNote)
	}
	if n.Baseline != "" {
		comment(p, "baseline: %s", n.Baseline)
	}
	switch name := nameOf(n.Stored); {
	case n.FileChanged:
		comment(p, "this is the stored copy, and its file has changed since: nbkeel flow get %s", name)
	case n.Status == store.InReview:
		comment(p, "to approve this text and no other: nbkeel flow review %s approve --hash %s", name, n.Hash)
	}
	p.Gap()
	p.Text(textview.Visible(string(n.YAML())))
}

// comment adds lines that YAML passes over, whatever line ends their text has.
func comment(p *textview.Page, format string, args ...any) {
	for line := range strings.Lines(textview.Revealed(fmt.Sprintf(format, args...))) {
		p.Text("# " + line)
	}
}
