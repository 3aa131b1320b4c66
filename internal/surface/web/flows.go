package web

import (
	"mime"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow/export"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
)

const mostFlows = 1000

func (a *App) flowRoutes() {
	a.handle("GET /flows", func(v *visit) error { return v.flowsPage(nil) })
	a.handle("POST /flows", (*visit).planFlow)
	a.handle("POST /flows/revise", (*visit).reviseFlow)
	a.handle("POST /flows/plans/{id}", (*visit).steerPlan)
	a.handle("GET /flows/edit", func(v *visit) error { return v.flowEditorPage(nil) })
	a.handle("POST /flows/edit", (*visit).saveFlow)
	a.handle("POST /flows/delete", (*visit).deleteFlow)
	a.handle("POST /flows/estimate", (*visit).estimateFlow)
	a.handle("GET /flows/download", (*visit).downloadFlow)
	a.handle("GET /flows/export", (*visit).exportFlow)
	a.handle("GET /flows/{flow...}", (*visit).flowPage)
	a.handle("POST /flows/run", (*visit).runFlow)
	a.handle("POST /flows/review", (*visit).reviewFlow)
	a.handle("GET /runs/compare", (*visit).comparePicked)
	a.handle("GET /runs/{run}", (*visit).runPage)
	a.handle("GET /runs/{run}/diff", (*visit).runDiffPage)
	a.handle("GET /runs/{run}/outputs/{cell}", (*visit).downloadOutput)
	a.handle("POST /runs/{run}/gates/{cell}", (*visit).answerGate)
	a.handle("POST /runs/{run}/cancel", (*visit).cancelRun)
	a.handle("POST /runs/{run}/resume", (*visit).resumeRun)
	a.handle("POST /runs/{run}/baseline", (*visit).setBaseline)
	a.handle("POST /runs/{run}/replay", (*visit).replayRun)
}

// A listedRun is a row of a table of runs.
type listedRun struct {
	store.Run
	IsBaseline bool
}

// Spent words its tokens and cost.
func (r listedRun) Spent() string { return scheduler.Spent(r.TotalTokens, r.TotalCost, r.CostUnknown) }

func listedRuns(runs []store.Run, of ...store.Flow) (rows []listedRun) {
	for _, run := range runs {
		rows = append(rows, listedRun{run, slices.ContainsFunc(of, func(f store.Flow) bool { return f.Baseline == run.ID })})
	}
	return rows
}

type listedFlow struct {
	store.Flow
	Last *store.Run
}

type flowsPage struct {
	Flows   []listedFlow
	More    int
	Files   []link
	Plans   []planJob
	Runs    []listedRun
	MayPlan bool
	Typed   url.Values
	Failure *fault.Error
}

// flowsPage shows a failure to plan, for a browser with no script, with what was typed.
func (v *visit) flowsPage(failure error) error {
	list, err := do[*flows.List](v, "flow list", &flows.ListInput{Limit: mostFlows, Files: true})
	if err != nil {
		return err
	}
	recent, err := do[*flows.Runs](v, "flow runs", &flows.RunsInput{Limit: 500})
	if err != nil {
		return err
	}
	data := flowsPage{More: list.Total - len(list.Notebooks), MayPlan: v.may("flow plan"), Typed: v.r.PostForm, Plans: v.unfinishedPlans("")}
	data.Runs = listedRuns(recent.Runs[:min(len(recent.Runs), 15)], list.Notebooks...)
	for _, f := range list.Notebooks {
		row := listedFlow{Flow: f}
		if i := slices.IndexFunc(recent.Runs, func(r store.Run) bool { return r.Flow == f.ID }); i >= 0 {
			row.Last = &recent.Runs[i]
		}
		data.Flows = append(data.Flows, row)
	}
	for _, name := range list.Unstored[:min(len(list.Unstored), mostFlows)] {
		data.Files = append(data.Files, link{flowURL(name), name})
	}
	p := page{Template: "flows", Title: "Flows", Section: "/flows", Data: &data}
	if failure != nil {
		data.Failure, p.status = failureOf(failure), httpserver.StatusOf(failure)
	}
	return v.show(p)
}

// flowURL is the page of a flow, given by its ID or its file.
func flowURL(name string) string {
	return (&url.URL{Path: "/flows/" + filepath.ToSlash(name)}).EscapedPath()
}

// leavesPage reports whether the browser itself asks, and will show the answer in place of its page and all that was typed there.
func (v *visit) leavesPage() bool {
	return !v.scripted() && strings.Contains(v.r.Header.Get("Accept"), "html")
}

func (v *visit) exportFlow() error {
	name := v.field("of")
	exported, err := do[*flows.Export](v, "flow export", &flows.ExportInput{Ref: flows.Ref{Flow: name}})
	if err != nil {
		return err
	}
	return v.download(strings.TrimSuffix(filepath.Base(name), ".anb")+".ipynb", "application/x-ipynb+json", export.Layout(exported.Notebook))
}

func (v *visit) download(name, kind string, content []byte) error {
	v.w.Header().Set("Content-Type", kind)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	_, _ = v.w.Write(content)
	return nil
}
