package export

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// asScript writes the percent format, as jupytext does. Tags hide nothing here, as the script must run.
func asScript(_ context.Context, r *report) (string, error) {
	if !pysource.IsPython(r.doc.Language()) {
		return "", fault.New(fault.Usage, "%s is in %s, and not in Python", r.doc.Name, r.doc.Language()).Next("write .html or .md")
	}
	var cells []string
	for _, c := range r.doc.Cells() {
		marker, text := "# %%", strings.ReplaceAll(c.Source(), "\r\n", "\n")
		if c.Type() == notebook.Code {
			text = pysource.CommentMagics(text)
		} else {
			marker, text = marker+" ["+string(c.Type())+"]", pysource.Comment(text)
		}
		if tags, _ := json.Marshal(c.Tags()); len(c.Tags()) > 0 {
			marker += " tags=" + string(tags)
		}
		cells = append(cells, strings.TrimRight(marker+"\n"+text, "\n")+"\n")
	}
	return strings.Join(cells, "\n"), nil
}
