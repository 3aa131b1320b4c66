package compare

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/chart"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

const (
	plainForm = "text/plain"
	htmlForm  = "text/html"
	svgForm   = "image/svg+xml"
)

// placeholder matches plain text that only names an object.
var placeholder = lazyregexp.Regexp(`^(?:<[\w.]+(?: object)?(?: at 0x[0-9a-fA-F]+)?>|<Figure size [^>]*>|<PIL\.[^>]*>|alt\.\w+\(\.\.\.\))?$`)

// bundle compares every form that both sides have, and reports the first that differs.
func (o Options) bundle(a, b notebook.Bundle) *Difference {
	formsA, formsB := meaningfulForms(a), meaningfulForms(b)
	if len(formsA)+len(formsB) == 0 {
		return o.text(a.Text(plainForm), b.Text(plainForm))
	}
	shared := slices.DeleteFunc(slices.Clone(formsA), func(form string) bool { return !slices.Contains(formsB, form) })
	if len(shared) == 0 {
		return &Difference{Kind: kindOutputs, Message: change(describeBundle(a), describeBundle(b))}
	}
	for _, form := range shared {
		if d := o.form(form, a, b); d != nil {
			return o.inChart(d, a, b)
		}
	}
	return nil
}

// inChart puts a difference between two charts in their own terms, if it lies in their titles, series or values.
func (o Options) inChart(d *Difference, a, b notebook.Bundle) *Difference {
	x, y := chart.Of(a), chart.Of(b)
	if x == nil || y == nil {
		return d
	}
	changes := chart.Changes(x, y, o.sameJSONNumber)
	if len(changes) == 0 {
		return d
	}
	const listed = 8
	if len(changes) > listed {
		changes = append(changes[:listed], "and "+textview.Count(len(changes)-listed, "more change"))
	}
	if d.Kind != kindPicture {
		d.Kind = kindData
	}
	d.Message, d.Diff = y.Headline()+": "+changes[0], ""
	if len(changes) > 1 {
		d.Diff = "--- stored\n+++ new\n@@ also @@\n " + strings.Join(changes[1:], "\n ") + "\n"
	}
	return d
}

// meaningfulForms lists the forms that show the value, those that explain a change best first.
// A widget's form holds only the id of its model.
func meaningfulForms(bundle notebook.Bundle) []string {
	forms := slices.DeleteFunc(slices.Collect(maps.Keys(bundle)), func(form string) bool {
		return form == jupyter.WidgetView || form == plainForm && isPlaceholder(bundle)
	})
	slices.SortFunc(forms, func(x, y string) int { return cmp.Or(rank(x)-rank(y), cmp.Compare(x, y)) })
	return forms
}

func isPlaceholder(bundle notebook.Bundle) bool {
	return len(bundle[plainForm]) < 300 && placeholder().MatchString(strings.TrimSpace(bundle.Text(plainForm)))
}

func rank(form string) int {
	switch {
	case isRaster(form):
		return 0
	case form == svgForm:
		return 1
	case notebook.IsJSONType(form) && !strings.Contains(form, "dataresource"):
		return 2
	case form == htmlForm:
		return 3
	case form == plainForm:
		return 4
	}
	return 5
}

func (o Options) form(form string, a, b notebook.Bundle) *Difference {
	switch {
	case bytes.Equal(a[form], b[form]):
		return nil
	case isRaster(form):
		return o.picture(form, a, b)
	case notebook.IsJSONType(form):
		return o.json(a[form], b[form])
	case form == htmlForm:
		return o.html(a.Text(form), b.Text(form))
	case form == svgForm:
		return relabel(o.markup(a.Text(form), b.Text(form), false), kindPicture, "the SVG differs")
	case form == plainForm:
		return o.text(a.Text(form), b.Text(form))
	case form == "application/pdf" || strings.HasPrefix(form, "image/"):
		return opaque(form, a, b)
	}
	d := o.text(a.Text(form), b.Text(form))
	if d != nil {
		d.Message = form + ", " + d.Message
	}
	return d
}

func relabel(d *Difference, kind, message string) *Difference {
	if d != nil {
		d.Kind, d.Message = kind, message
	}
	return d
}

var pdfDate = lazyregexp.Regexp(`/(?:CreationDate|ModDate) ?\(D:[^)]*\)`)

// opaque compares a form that can't be looked into.
func opaque(form string, a, b notebook.Bundle) *Difference {
	x, errX := a.Binary(form)
	y, errY := b.Binary(form)
	if errX == nil && errY == nil && bytes.Equal(pdfDate().ReplaceAll(x, nil), pdfDate().ReplaceAll(y, nil)) {
		return nil
	}
	return &Difference{Kind: kindData, Message: "the bytes of the " + form + " differ"}
}

func describeBundle(bundle notebook.Bundle) string {
	if forms := meaningfulForms(bundle); len(forms) > 0 && forms[0] != plainForm {
		return forms[0]
	}
	return cmp.Or(excerpt(bundle.Text(plainForm)), "an output with no text")
}
