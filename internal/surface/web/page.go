package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"path/filepath"
	"sync"

	"github.com/nbkeel/nbkeel/internal/command/approvals"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/op/approval"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
)

//go:embed templates/*.html
var embedded embed.FS

// A page is templates/TEMPLATE.html, which defines "main", inside the layout. Templates whose names start with _ are shared by all.
type page struct {
	Template, Title string
	Section         string // the path of the link that it is under
	Live            bool   // it asks for itself again every second
	Wide            bool
	Data            any
	status          int
}

type link struct{ Path, Name string }

// A frame is a page with what the layout shows round it.
type frame struct {
	page
	Who              auth.Identity
	Workspace, Build string
	Links            []link
	Waiting          int
}

func (v *visit) frame(p page) frame {
	f := frame{page: p, Who: v.Identity, Build: build()}
	if v.Role == "" {
		return f
	}
	f.Workspace = filepath.Base(v.Folder)
	f.Links = []link{{"/", "Home"}, {"/approvals", "Approvals"}, {"/review", "Review"}, {"/flows", "Flows"}, {"/trail", "Audit log"}}
	approvals, runs := v.waiting()
	f.Waiting = len(approvals)
	for _, run := range runs.Runs {
		f.Waiting += run.Gates
	}
	return f
}

// waiting returns the requests of agents, and the runs at a gate, that wait for a person. What can't be read is left for its own page to explain.
func (v *visit) waiting() (requests []*approval.Approval, runs flows.Runs) {
	if listing, err := do[*approvals.Listing](v, "approvals list", &struct{}{}); err == nil {
		requests = listing.Approvals
	}
	if paused, err := do[*flows.Runs](v, "flow runs", &flows.RunsInput{AtGate: true, Limit: 1000}); err == nil {
		runs = *paused
	}
	return requests, runs
}

func (v *visit) nav() error { return v.part("error", "nav", v.frame(page{Section: v.field("at")})) }

func (v *visit) show(p page) error {
	return v.render(cmp.Or(p.status, http.StatusOK), p.Template, "page", v.frame(p))
}

// part answers with one block of a template, for an element that has data-live.
func (v *visit) part(file, block string, data any) error {
	return v.render(http.StatusOK, file, block, data)
}

func (v *visit) render(status int, file, block string, data any) error {
	var text bytes.Buffer
	if err := templateOf(file).ExecuteTemplate(&text, block, data); err != nil {
		return err
	}
	tag := cmp.Or(v.w.Header().Get("ETag"), fmt.Sprintf(`"%.12x"`, sha256.Sum256(text.Bytes()))) // a page may have a cheaper one
	v.w.Header().Set("ETag", tag)
	if status == http.StatusOK && v.r.Header.Get("If-None-Match") == tag {
		v.w.WriteHeader(http.StatusNotModified)
		return nil
	}
	v.w.Header().Set("Content-Type", htmlType)
	v.w.WriteHeader(status)
	_, _ = text.WriteTo(v.w)
	return nil
}

var templates sync.Map

func templateOf(file string) *template.Template {
	t, ok := templates.Load(file)
	if !ok {
		t = template.Must(template.New(file).Funcs(functions()).ParseFS(embedded, "templates/_*.html", "templates/"+file+".html"))
		templates.Store(file, t)
	}
	return t.(*template.Template)
}
