package web

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
)

// mostCells is how many a page holds at once. Scrolling on lets go of those at the far end.
const mostCells = 150

func (a *App) notebookRoutes() {
	a.handle("GET /{$}", (*visit).home)
	a.handle("GET /nb/{path...}", func(v *visit) error { return v.notebookPage(nil) })
	a.handle("POST /nb/{path...}", (*visit).actOnNotebook)
	a.handle("GET /lineage/{path...}", (*visit).lineage)
	a.handle("GET /output/{path...}", (*visit).output)
}

func (v *visit) notebook() op.Path { return op.Path(v.r.PathValue("path")) }

func (v *visit) number(name string) int {
	n, _ := strconv.Atoi(v.field(name))
	return max(n, 0)
}

// A notebookPage is a stretch of a notebook's cells, with what the visitor is doing to them. All of that
// but the tasks is in the page's address.
type notebookPage struct {
	*view.View
	taskList
	URL, Live         string
	Whole             bool // it is not an update, so it has the parts that keep themselves current
	MayEdit           bool
	MayRun            bool
	Shown             []shownCell
	Earlier, Later    string // the addresses of the stretches before and after
	Editor            *editor
	Drafts            string // the name under which the browser keeps this person's unsaved texts of this notebook
	CodeMirror, Nonce string // the address of the editor's script, and what lets its styles in
	Outdated          bool   // the notebook has been saved since the task's verify began
	Names, Ghosts     []run.Variable
	Modules           []string
}

func (v *visit) notebookPage(refusal error) error {
	tasks, err := v.tasks()
	if err != nil {
		return err
	}
	// The tag has the view's version, so that an unchanged notebook is neither read nor rendered.
	rest := fmt.Sprintf(`.%.8x"`, sha256.Sum256(fmt.Append(nil, build(), v.Identity, v.r.URL.RawQuery, tasks.moment())))
	in := &view.Input{
		Path: v.notebook(), From: v.number("from"), Count: min(v.number("count"), mostCells),
		With: cmp.Or(v.field("at"), v.field("edit"), v.field("after"), v.field("before")),
	}
	if version, ok := strings.CutSuffix(v.r.Header.Get("If-None-Match"), rest); ok && v.scripted() {
		in.Unless = strings.TrimPrefix(version, `"`)
	}
	shown, err := do[*view.View](v, "view", in)
	if err != nil {
		return err
	}
	if v.scripted() {
		if v.w.Header().Set("ETag", `"`+shown.Version+rest); shown.Unchanged {
			v.w.WriteHeader(http.StatusNotModified)
			return nil
		}
	}
	p := v.layOut(shown, tasks)
	if v.scripted() {
		return v.part("notebook", "main", p)
	}
	v.offerCodeMirror(p)
	status := http.StatusOK
	if refusal != nil && p.Editor != nil {
		status, p.Editor.Text, p.Editor.Failure = httpserver.StatusOf(refusal), v.field("source"), fault.From(refusal)
	}
	return v.show(page{Template: "notebook", Title: path.Base(shown.Path), Section: "/", Wide: true, Data: p, status: status})
}

// offerCodeMirror lets the page load the editor, if this build has it. It writes its own style sheet, which takes a nonce.
func (v *visit) offerCodeMirror(p *notebookPage) {
	if p.MayEdit && staticFiles()[codeMirror] != nil {
		p.CodeMirror, p.Nonce = "/static/"+codeMirror+"?"+build(), rand.Text()
		v.w.Header().Set("Content-Security-Policy", strings.Replace(policy, "style-src", "style-src 'nonce-"+p.Nonce+"'", 1))
	}
}

func (v *visit) layOut(shown *view.View, tasks taskList) *notebookPage {
	p := &notebookPage{
		View: shown, URL: notebookURL(shown.Path), Whole: !v.scripted(), taskList: tasks,
		MayEdit: v.may("edit") && !shown.ReadOnly, MayRun: v.may("run") && !shown.ReadOnly,
		Drafts: fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{v.Name, v.Folder, shown.Path}))),
	}
	address := url.Values{"from": {strconv.Itoa(shown.From)}, "count": {strconv.Itoa(shown.Count)}}
	if p.MayEdit {
		p.Editor = v.editor(shown, address)
	}
	p.Live = p.URL + "?" + address.Encode()
	if shown.From > 0 {
		from := max(shown.From-20, 0)
		p.Earlier = fmt.Sprintf("%s?from=%d&count=%d", p.URL, from, shown.From-from)
	}
	if end := shown.From + len(shown.Cells); end < shown.Total {
		p.Later = fmt.Sprintf("%s?from=%d", p.URL, end)
	}
	p.Outdated = p.Task != nil && p.Task.Verified != nil && p.Task.saved != shown.Saved
	for _, c := range shown.Cells {
		p.Shown = append(p.Shown, p.showCell(c))
	}
	for _, variable := range shown.Variables {
		switch {
		case variable.Ghost != "":
			p.Ghosts = append(p.Ghosts, variable)
		case variable.Type == "module":
			p.Modules = append(p.Modules, variable.Name)
		default:
			p.Names = append(p.Names, variable)
		}
	}
	return p
}

// Busy reports whether there is something to interrupt.
func (p *notebookPage) Busy() bool {
	return p.Kernel != nil && p.Kernel.State == "busy" || len(p.Unfinished) > 0
}

// Verifying reports whether a verify is under way.
func (p *notebookPage) Verifying() bool {
	return slices.ContainsFunc(p.Unfinished, func(t task) bool { return t.Do == "verify" })
}

// Queue names the tasks that wait for their turn.
func (p *notebookPage) Queue() (names []string) {
	for _, t := range p.Unfinished {
		if t.started {
			continue
		}
		name := cmp.Or(map[string]string{"run": "all cells", "stale": "what is stale", "refresh": "fetch again"}[t.Do], t.Do)
		if i := slices.IndexFunc(p.Cells, func(c view.Cell) bool { return c.ID == t.Cell }); i >= 0 {
			name = fmt.Sprint("cell ", p.Cells[i].Index)
		} else if t.Cell != "" {
			name = "a cell"
		}
		names = append(names, name)
	}
	return names
}

func (v *visit) lineage() error {
	in := &view.Input{Path: v.notebook(), Cell: v.field("cell"), Variable: v.field("variable")}
	if in.Cell == "" && in.Variable == "" {
		return fault.New(fault.Usage, "nothing is picked").Next("name a cell or a variable")
	}
	shown, err := do[*view.View](v, "view", in)
	if err != nil {
		return err
	}
	return v.part("notebook", "lineage", map[string]any{"Variable": in.Variable, "Lineage": shown.Lineage})
}
