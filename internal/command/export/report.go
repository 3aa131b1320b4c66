package export

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// A report is a notebook as its reader is to see it.
type report struct {
	doc   *document.Document
	call  *op.Call
	file  string
	parts []part
}

// A part is what is shown of one cell.
type part struct {
	*notebook.Cell
	showsSource bool
	outputs     []notebook.Output
	warning     string // why it can't be trusted
	caveat      string
}

func hides(c *notebook.Cell, what string) bool {
	return slices.ContainsFunc(c.Tags(), func(tag string) bool {
		tag = strings.ReplaceAll(strings.ToLower(tag), "_", "-")
		return tag == "remove-"+what || tag == "hide-"+what
	})
}

func partsOf(doc *document.Document, noCode bool) (parts []part) {
	verdicts, prose := doc.Judge(), lint.Prose(doc)
	for i, c := range doc.Cells() {
		code := c.Type() == notebook.Code
		p := part{Cell: c, showsSource: !hides(c, "input") && (!code || !noCode) && strings.TrimSpace(c.Source()) != ""}
		if hides(c, "cell") || c.Type() == notebook.Raw || !code && !p.showsSource {
			continue
		}
		if code && !hides(c, "output") {
			p.outputs = slices.DeleteFunc(digest.Merge(c.Outputs()), onlyLoadsScript)
			p.judge(verdicts[i])
		}
		if !p.showsSource {
			p.outputs = withoutCode(p.outputs)
		}
		for _, quote := range prose {
			if quote.ID == c.ID() {
				p.warning = cmp.Or(p.warning, "This text is stale") + ": " + quote.Message
			}
		}
		if p.showsSource || len(p.outputs) > 0 || p.warning != "" {
			parts = append(parts, p)
		}
	}
	return parts
}

func (p *part) judge(verdict freshness.Verdict) {
	switch {
	case verdict.State == freshness.Fresh:
		if caveat := verdict.Caveat(); caveat != "" && len(p.outputs) > 0 {
			p.caveat = "This " + caveat + "."
		}
	case !freshness.Runs(p.Cell) && len(p.outputs) == 0:
	case verdict.State == freshness.Unrun:
		p.warning = "A cell here is unrun, so its output is missing."
	case len(p.outputs) == 0 && !slices.ContainsFunc(verdict.Reasons, func(r freshness.Reason) bool { return r.Kind == freshness.Edited }):
	case len(p.outputs) == 0:
		p.warning = "A cell here is stale: its code has changed since it ran."
	case verdict.State == freshness.Stale:
		p.warning = "The output here is stale: a new run may give another."
	default:
		p.warning = "The state of the output here is unknown: it may not be what a new run gives."
	}
}

// onlyLoadsScript recognises what a charting library puts out before its first chart.
func onlyLoadsScript(o notebook.Output) bool {
	scripted := o.Data["application/javascript"] != nil || strings.Contains(o.Data.Text("text/html"), "<script")
	return o.Type == notebook.DisplayData && o.Data["text/plain"] == nil && (scripted || len(o.Data) == 1 && o.Data["text/html"] != nil) &&
		digest.Of(o).Kind == "other"
}

var (
	// quotedLine is the line of code that follows a warning.
	quotedLine = lazyregexp.Regexp(`(?m)^(.*:\d+: \w+: (?:.*\n)+?)  \S.*\n`)
	// inspectedSource is what IPython shows for f??.
	inspectedSource = lazyregexp.Regexp(`(?ms)^(?:Signature|Init signature|Type):.*^Source:`)
	// quotedFrame is a frame of a traceback that was printed or logged, with its code.
	quotedFrame = lazyregexp.Regexp(`(?m)^([ |]*File ".*", line \d+.*\n)(?:(?: *\|)?    .*\n)+`)
)

// withoutCode takes out the code that tracebacks, warnings and ?? quote.
func withoutCode(outputs []notebook.Output) []notebook.Output {
	outputs = slices.DeleteFunc(outputs, func(o notebook.Output) bool {
		return inspectedSource().MatchString(ansi.Plain(o.Data.Text("text/plain")))
	})
	for i, o := range outputs {
		outputs[i].Traceback = nil
		if outputs[i].Text = quotedFrame().ReplaceAllString(o.Text, "$1"); o.Name == "stderr" {
			outputs[i].Text = quotedLine().ReplaceAllString(outputs[i].Text, "$1")
		}
	}
	return outputs
}

// checkFresh returns the IDs of the cells that are marked, and refuses any unless agreed.
func (r *report) checkFresh(agreed bool) (ids []string, err error) {
	ids = []string{}
	var lines []string
	for _, p := range r.parts {
		if p.warning != "" {
			if ids = append(ids, p.ID()); len(lines) < 5 {
				lines = append(lines, "\n  "+textview.CellName(p.Cell)+": "+p.warning)
			}
		}
	}
	if agreed || len(ids) == 0 {
		return ids, nil
	}
	say := r.call.Audience.Say
	return nil, fault.New(fault.Refused, "the report would have %s that can't be trusted:%s", textview.Count(len(ids), "cell"), strings.Join(lines, "")).
		Next("correct the text, and run what is needed: %s\n  or have them marked in the report: %s",
			say("nbkeel run "+textview.Word(r.doc.Name)+" --stale", "cells_run(stale=true)"), say("--yes", "yes=true"))
}
