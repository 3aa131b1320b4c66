package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/edit"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/command/verify"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
	"github.com/nbkeel/nbkeel/notebook"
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
// but the task is in the page's address.
type notebookPage struct {
	*view.View
	URL, Live      string
	Whole          bool // it is not an update, so it has the parts that keep themselves current
	MayEdit        bool
	MayRun         bool
	Shown          []shownCell
	Earlier, Later string // the addresses of the stretches before and after
	Editor         *editor
	Task           *task
	Outdated       bool // the notebook has been saved since the task's verify began
	Names, Ghosts  []run.Variable
	Modules        []string
}

func (v *visit) notebookPage(refusal error) error {
	t := v.task()
	// The tag has the view's version, so that an unchanged notebook is neither read nor rendered.
	rest := fmt.Sprintf(`.%.8x"`, sha256.Sum256(fmt.Append(nil, statics().build, v.Identity, v.r.URL.RawQuery, t.moment())))
	in := &view.Input{
		Path: v.notebook(), From: v.number("from"), Count: min(v.number("count"), mostCells), With: cmp.Or(v.field("at"), v.field("edit"), v.field("after")),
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
	p := v.layOut(shown, t)
	if v.scripted() {
		return v.part("notebook", "main", p)
	}
	status := http.StatusOK
	if refusal != nil && p.Editor != nil {
		status, p.Editor.Text, p.Editor.Failure = httpserver.StatusOf(refusal), v.field("source"), fault.From(refusal)
	}
	return v.show(page{Template: "notebook", Title: path.Base(shown.Path), Section: "/", Wide: true, Data: p, status: status})
}

// moment changes whenever what the page shows of the task does.
func (t *task) moment() string {
	if t == nil {
		return ""
	}
	return t.ID + ago(t.At)
}

func (v *visit) layOut(shown *view.View, t *task) *notebookPage {
	p := &notebookPage{
		View: shown, URL: notebookURL(shown.Path), Whole: !v.scripted(), Task: t,
		MayEdit: v.may("edit") && !shown.ReadOnly, MayRun: v.may("run") && !shown.ReadOnly,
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
	p.Outdated = t != nil && t.Verified != nil && t.Saved != shown.Saved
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
	return p.Kernel != nil && p.Kernel.State == "busy" || p.Task != nil && p.Task.At.IsZero()
}

// An editor is the one open form: for a cell's text, or for a new cell.
type editor struct {
	Key       string // it stays the same while the form is open
	Cell, Rev string // that is being edited, as it was when that began
	After     string // the cell that a new one follows; "" for the last
	Text      string
	Code      bool
	Placed    bool   // its cell is there
	Now       string // the cell's rev, if that is no longer Rev
	Partial   bool   // the page has not got all of the cell's text, so saving would lose some
	Failure   *fault.Error
}

// editor returns the form that the request asks for, or nil, and adds it to the page's address.
func (v *visit) editor(shown *view.View, address url.Values) *editor {
	e := &editor{Cell: v.field("edit"), Rev: v.field("rev"), After: v.field("after"), Code: true}
	if e.Cell == "" && !v.r.Form.Has("after") {
		return nil
	}
	i := slices.IndexFunc(shown.Cells, func(c view.Cell) bool { return c.ID == cmp.Or(e.Cell, e.After) })
	if e.Placed = i >= 0; e.Cell == "" {
		address.Set("after", e.After)
	} else {
		if e.Placed {
			e.open(shown.Cells[i])
		}
		address.Set("edit", e.Cell)
		address.Set("rev", e.Rev)
	}
	e.Key = fmt.Sprintf("editor-%.6x", sha256.Sum256([]byte(e.Cell+"\x00"+e.After)))
	return e
}

func (e *editor) open(c view.Cell) {
	e.Text, e.Rev, e.Code = c.Source, cmp.Or(e.Rev, c.Rev), c.Type == notebook.Code
	if e.Rev != c.Rev {
		e.Now = c.Rev
	} else if notebook.RevOf(c.Type, c.Source) != c.Rev {
		e.Partial = true // it was clipped, or a credential was redacted
	}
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

func (v *visit) actOnNotebook() error {
	message, err := v.act(v.notebook())
	switch {
	case err != nil && v.r.PostForm.Has("source") && !v.scripted() && strings.Contains(v.r.Header.Get("Accept"), "html") && v.may("edit"):
		return v.notebookPage(err) // with what was typed
	case err != nil:
		return err
	case v.scripted() || v.field("do") == "stop":
		return v.done("", message)
	}
	target := notebookURL(v.r.PathValue("path"))
	if id := v.field("cell"); id != "" {
		target += "?at=" + url.QueryEscape(id) + "#cell-" + url.PathEscape(id)
	}
	return v.done(target, message)
}

func (v *visit) act(path op.Path) (message string, err error) {
	consent := op.Consent{Yes: v.field("yes") != ""}
	switch action := v.field("do"); action {
	case "run", "stale", "refresh", "force":
		return "", v.run(action, consent)
	case "verify":
		return "", v.begin("verify", &verify.Input{Path: path})
	case "undo":
		return "", v.begin("undo", &run.UndoInput{RedoInput: run.RedoInput{Path: path, Consent: consent}})
	case "redo":
		return "", v.begin("redo", &run.RedoInput{Path: path, Consent: consent})
	case "interrupt", "stop":
		if t := v.task(); action == "interrupt" && t != nil && t.At.IsZero() && t.Do == "verify" {
			t.stop()
			return "", nil
		}
		var in any = &run.KernelInput{Path: path}
		if action == "stop" {
			in = &run.StopInput{KernelInput: run.KernelInput{Path: path}, Yes: consent.Yes}
		}
		said, err := do[*op.Message](v, "kernel "+action, in)
		if err != nil {
			return "", err
		}
		return said.Message, nil
	case "dismiss":
		v.app.tasks.Delete(v.taskKey())
		return "", nil
	case "save", "save-run", "overwrite", "add", "add-run":
		if err := v.save(path, action); err != nil || !strings.HasSuffix(action, "-run") || v.field("type") == "markdown" {
			return "", err
		}
		v.r.Form.Set("do", "run")
		return "", v.run("run", consent)
	}
	return "", fault.New(fault.Usage, "the form does not say what to do").Next("load the page again")
}

func (v *visit) run(how string, consent op.Consent) error {
	in := &run.Input{
		Path: v.notebook(), Stale: how == "stale", Refresh: how == "refresh", Force: how == "force", Consent: consent, Detaching: op.Detaching{Detach: true},
	}
	if id := v.field("cell"); id != "" {
		in.Cells = []op.CellRef{byID(id)}
	}
	return v.begin("run", in)
}

func byID(id string) op.CellRef { return op.CellRef("id:" + id) }

// save stores the editor's text, and makes its cell the form's.
func (v *visit) save(path op.Path, action string) (err error) {
	var edited *edit.Edited
	if source := v.field("source"); strings.HasPrefix(action, "add") {
		in := &edit.InsertInput{Path: path, Type: notebook.CellType(v.field("type")), Source: &source}
		if id := v.field("after"); id != "" && v.field("last") == "" {
			in.After = byID(id)
		}
		edited, err = do[*edit.Edited](v, "insert", in)
	} else {
		rev := v.field(map[bool]string{false: "rev", true: "now"}[action == "overwrite"])
		if rev == "" {
			return fault.New(fault.Usage, "the form does not say which text it replaces").Next("load the page again")
		}
		edited, err = do[*edit.Edited](v, "edit", &edit.Input{CellInput: edit.CellInput{Path: path, Cell: byID(v.field("edit")), IfRev: rev}, Source: &source})
	}
	if err == nil {
		v.r.Form.Set("cell", edited.Cell.ID)
	}
	return err
}
