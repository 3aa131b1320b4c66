package export

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// asScript writes the percent format, as jupytext does. Tags hide nothing here, as the script must run.
func asScript(_ context.Context, r *report) (string, error) {
	if !pysource.IsPython(r.doc.Language()) {
		return "", fault.New(fault.Usage, "%s is in %s, and not in Python", r.doc.Name, r.doc.Language()).Next("write .html or .md")
	}
	var cells []string
	displays := false
	for _, c := range r.doc.Cells() {
		marker, text := "# %%", strings.ReplaceAll(c.Source(), "\r\n", "\n")
		if c.Type() == notebook.Code {
			text = r.plainPython(c, text)
			displays = displays || slices.ContainsFunc(pysource.Analyse(text).AllCalls(), func(call pysource.Call) bool { return call.Name == "display" })
		} else {
			marker, text = marker+" ["+string(c.Type())+"]", pysource.Comment(likeMarker().ReplaceAllString(text, `$1\$2`))
		}
		if tags, _ := json.Marshal(c.Tags()); len(c.Tags()) > 0 {
			marker += " tags=" + string(tags)
		}
		cells = append(cells, strings.TrimRight(marker+"\n"+text, "\n")+"\n")
	}
	script := strings.Join(cells, "\n")
	if displays && !strings.Contains(script, "from __future__") && !importsDisplay().MatchString(script) {
		script = "# %%\nfrom IPython.display import display\n\n" + script
	}
	return script, nil
}

var (
	// likeMarker is a line of text that would start a cell, once it is a comment.
	likeMarker     = lazyregexp.Regexp(`(?m)^( *)(%%+(?:\s|$))`)
	importsDisplay = lazyregexp.Regexp(`(?m)^(?:from .* import .*|def )\bdisplay\b`)
)

// plainPython warns of what a script can't do.
func (r *report) plainPython(c *notebook.Cell, source string) string {
	python, lost := pysource.CommentMagics(source)
	if len(lost) > 0 {
		r.call.Warn(fmt.Sprintf("line %d of %s needs IPython, and is a comment in the script", lost[0], textview.CellName(c)))
	}
	if pysource.AwaitsAtTop(python) {
		r.call.Warn(textview.CellName(c) + " has an await outside a function: in the script, put it in one that asyncio.run calls")
	}
	return python
}
