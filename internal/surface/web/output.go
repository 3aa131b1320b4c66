package web

import (
	"cmp"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/view"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/chart"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/notebook"
)

const htmlType = "text/html; charset=utf-8"

// output serves a piece of a notebook on its own. The sandbox gives it no network and no origin, and runs none of the notebook's script.
func (v *visit) output() error {
	as := v.field("as")
	in := &view.OutputInput{
		Path: v.notebook(), Cell: byID(v.field("cell")), Index: v.number("index"), Attachment: v.field("attachment"),
		Source: as == "source", Picture: op.Path(v.field("picture")),
	}
	whole, err := do[*view.Whole](v, "output", in)
	if err != nil {
		return err
	}
	switch o := whole.Output; {
	case as == "chart":
		return v.sendChart(o)
	case as == "picture":
		mediaType, content := htmlview.Picture(o.Data)
		if mediaType == "" {
			return fault.New(fault.NotFound, "that is no picture that a page may show").Next("load the notebook's page again")
		}
		v.sendApart(htmlview.FramePolicy, mediaType, content)
	case o.Data.Text("text/html") != "":
		v.sendApart(htmlview.FramePolicy, htmlType, []byte(htmlview.FramePage(o.Data.Text("text/html"))))
	default:
		text := o.Text + strings.Join(o.Traceback, "\n") + cmp.Or(o.Data.Text("text/markdown"), o.Data.Text("application/json"), o.Data.Text("text/plain"))
		v.sendApart(htmlview.FramePolicy, "text/plain; charset=utf-8", []byte(ansi.Plain(text)))
	}
	return nil
}

// sendChart gives a page in which nbkeel's own copy of the chart's library draws its data. The library is in the page, which loads nothing.
func (v *visit) sendChart(o notebook.Output) error {
	figure := chart.Of(o.Data)
	if figure == nil || !figure.Drawable() {
		return fault.New(fault.NotFound, "that is no chart that a page can draw").Next("load the notebook's page again")
	}
	var page chart.Page
	element := page.Add(figure)
	scripts, policy := page.Scripts()
	v.sendApart("sandbox allow-scripts; frame-ancestors 'self'; "+policy, htmlType, []byte(htmlview.FramePage(element+scripts)))
	return nil
}

func (v *visit) sendApart(policy, mediaType string, content []byte) {
	v.w.Header().Set("Content-Security-Policy", policy)
	v.w.Header().Set("Content-Type", mediaType)
	_, _ = v.w.Write(content)
}
