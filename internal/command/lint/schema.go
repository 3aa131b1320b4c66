package lint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// schema finds what makes nbformat, nbconvert or a browser refuse the file. GitHub shows notebooks through the first two.
func (c *checker) schema() {
	if c.doc.IsScript() {
		return
	}
	all := grouped{checker: c, byText: map[string]*group{}}
	upgrade := "fix it: nbkeel upgrade " + textview.Word(c.doc.Name)
	if bytes.HasPrefix(c.doc.Bytes(), []byte("\ufeff")) {
		all.add(nil, "the file starts with a byte order mark, which nbformat refuses", upgrade)
	}
	if c.doc.MendedWidgets() != nil {
		all.add(nil, `metadata.widgets has no "state" key, so GitHub and nbconvert refuse the notebook`, upgrade)
	}
	for _, fault := range c.doc.Faults() {
		if fault.Fixable {
			all.add(fault.Cell, fault.Message, upgrade)
		} else {
			all.add(fault.Cell, fault.Message, "correct that in the file's JSON; GitHub and nbconvert may refuse the notebook")
		}
	}
	all.addEncoding(nil, "the notebook's metadata", c.doc.AllMetadata())
	for _, cell := range c.doc.Cells() {
		all.addEncoding(cell, "the cell", cell.JSON())
		all.addUnrenderable(cell)
	}
	for _, g := range all.groups {
		if g.others > 0 {
			g.Message += fmt.Sprintf(" (and %s below)", textview.Count(g.others, "more cell"))
		}
		c.report(g.first, g.Finding)
	}
}

// escapes are those in JSON that matter for telling whether a surrogate stands alone, which is the group.
var escapes = lazyregexp.Regexp(`(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)`)

// addEncoding finds what nbkeel puts up with, and others don't. None of it can be fixed without a guess.
func (all *grouped) addEncoding(cell *notebook.Cell, owner string, text []byte) {
	if !utf8.Valid(text) {
		all.add(cell, owner+" has bytes that are not UTF-8, which nbformat refuses",
			"convert the file from its encoding, as with iconv -f WINDOWS-1252 -t UTF-8")
	}
	if (bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity"))) && !json.Valid(text) {
		all.add(cell, owner+" has a bare NaN or Infinity, which is not JSON, so a browser can't parse the file", "write null there, or clear the output")
	}
	if !bytes.Contains(text, []byte(`\ud`)) && !bytes.Contains(text, []byte(`\uD`)) {
		return
	}
	for _, found := range escapes().FindAllSubmatch(text, -1) {
		if found[1] != nil {
			all.add(cell, owner+" has half of a character, which nbconvert can't write", fmt.Sprintf("take out the %s, or clear the output", found[1]))
			return
		}
	}
}

// addUnrenderable finds what the schema allows and nbconvert stops at.
func (all *grouped) addUnrenderable(cell *notebook.Cell) {
	if cell.Type() == notebook.Markdown && strings.Contains(cell.Source(), "attachment:") {
		attached := cell.Attachments()
		for _, address := range htmlview.PictureAddresses(cell.Source()) {
			if name, isAttachment := strings.CutPrefix(address, "attachment:"); isAttachment && len(attached[name]) == 0 {
				all.add(cell, fmt.Sprintf("the cell shows the attachment %q and has none of that name, so nbconvert refuses the notebook", brief(name)),
					"paste the picture in again, or take the link out")
			}
		}
	}
	if !bytes.Contains(cell.Field("outputs"), []byte(jupyter.WidgetView)) {
		return
	}
	for _, output := range cell.Outputs() {
		if view := output.Data[jupyter.WidgetView]; view != nil && !rawjson.Decode(view).Get("model_id").IsString() {
			all.add(cell, `its widget has no "model_id", so nbconvert refuses the notebook`, "run the cell again, or clear its output")
		}
	}
}

// grouped makes one finding of a fault that an editor has made in many cells.
type grouped struct {
	*checker
	groups []*group
	byText map[string]*group
}

type group struct {
	Finding
	first, last *notebook.Cell
	others      int
}

func (all *grouped) add(cell *notebook.Cell, fault, fix string) {
	if cell != nil && all.silencesOf(cell).cover(Finding{Rule: Schema}) {
		return
	}
	g := all.byText[fault+fix]
	if g == nil {
		g = &group{Finding: Finding{Rule: Schema, Message: fault, Fix: fix}, first: cell, last: cell}
		all.groups, all.byText[fault+fix] = append(all.groups, g), g
	}
	if g.last != cell {
		g.last, g.others = cell, g.others+1
	}
}
