package web

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/recall"
	"github.com/nbkeel/nbkeel/internal/command/review"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

const logPageSize = 50

func (a *App) auditRoutes() {
	a.handle("GET /trail", (*visit).trail)
	a.handle("GET /trail/recall", (*visit).recall)
}

// A logPage is some records or turns, with the addresses of the next page and the first, if those are others.
type logPage struct {
	*review.Log
	OlderURL, NewestURL string
}

// logPage goes by a record's number and not by a count, so that a page stays as it is while the audit log grows.
func (v *visit) logPage(in *review.LogInput) (p logPage, err error) {
	if in.Before, err = strconv.Atoi(cmp.Or(v.field("before"), "0")); err != nil {
		return p, fault.New(fault.Usage, "%.40q is not the number of a record", v.field("before")).Next("check the address")
	}
	in.Limit = logPageSize
	if p.Log, err = do[*review.Log](v, "log", in); err != nil {
		return p, err
	}
	query := v.r.URL.Query()
	address := func() string { return (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String() }
	if query.Del("before"); in.Before > 0 {
		p.NewestURL = address()
	}
	if query.Set("before", strconv.Itoa(p.Older)); p.Older > 0 {
		p.OlderURL = address()
	}
	return p, nil
}

// A choice is a field that narrows a search to one value.
type choice struct {
	Name, Label, Picked string
	Values              []string
}

func (v *visit) choice(name, label string, values []string) choice {
	picked := v.field(name)
	if picked != "" && !slices.Contains(values, picked) { // or the form would deny a filter that is at work
		values = append(values, picked)
	}
	return choice{name, label, picked, values}
}

type auditPage struct {
	logPage
	Search, Cell  string
	Choices       []choice
	Filtered      bool
	NeedsNotebook bool
	Chain         *audit.Check
}

func (v *visit) trail() error {
	in := &review.LogInput{
		Search: v.field("q"), Agent: v.field("who"), Op: v.field("op"), Result: v.field("result"), Path: op.Path(v.field("path")), Facets: true,
		Cell: strings.TrimSpace(v.field("cell")),
	}
	data := auditPage{Search: in.Search, Cell: in.Cell, Filtered: in.Search+in.Agent+in.Op+in.Result+string(in.Path) != ""}
	if in.Cell != "" && in.Path == "" { // the form stays, to be completed
		in.Cell, data.NeedsNotebook = "", true
	}
	var err error
	if data.logPage, err = v.logPage(in); err != nil {
		return err
	}
	checked, err := do[*review.Log](v, "log", &review.LogInput{Verify: true})
	if err != nil {
		return err
	}
	data.Chain = checked.Check
	data.Choices = []choice{
		v.choice("who", "Who", data.Facets.Who), v.choice("op", "Operation", data.Facets.Ops),
		v.choice("path", "Notebook", slices.DeleteFunc(data.Facets.Paths, func(path string) bool { return !hasPage(path) })),
		v.choice("result", "Result", data.Facets.Results),
	}
	return v.show(page{Template: "audit", Title: "Audit log", Section: "/trail", Data: data})
}

type recallPage struct {
	*recall.Recalled
	Search string
	Kind   choice
}

// IsCut reports whether a hit has more than its excerpt.
func (p recallPage) IsCut(hit *recall.Hit) bool { return p.Excerpt(hit) != strings.TrimSpace(hit.Text) }

func (v *visit) recall() (err error) {
	data := recallPage{Search: strings.TrimSpace(v.field("q")), Kind: v.choice("kind", "Kind", []string{"chat", "cell", "earlier", "failure", "denial"})}
	if data.Search != "" {
		if data.Recalled, err = do[*recall.Recalled](v, "recall", &recall.Input{Query: data.Search, Kind: data.Kind.Picked, Limit: 30}); err != nil {
			return err
		}
	}
	return v.show(page{Template: "recall", Title: "Recall", Section: "/trail", Data: data})
}
