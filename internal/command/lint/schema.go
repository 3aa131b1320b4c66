package lint

import (
	"bytes"
	"fmt"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

const (
	newestMinor = 5 // a later one may have fields and types that are not known here
	fixJSON     = "correct that in the file's JSON; stricter tools may refuse the notebook"
)

// schema checks the file against nbformat's schema for its version.
func (c *checker) schema() {
	major, minor := c.doc.Version()
	data, marked := bytes.CutPrefix(c.doc.Bytes(), []byte("\ufeff"))
	if marked {
		c.report(nil, Finding{Rule: Schema, Message: "the file starts with a byte order mark, which nbformat refuses", Fix: "take it off: " + c.upgrade()})
	}
	root := rawjson.Decode(data)
	if major < 4 {
		for _, fault := range oldFaults(root, major) {
			c.report(nil, Finding{Rule: Schema, Message: fault, Fix: "bring it up to date: " + c.upgrade()})
		}
		return
	}
	fit := closedMisfits
	if minor > newestMinor {
		fit = misfits
	}
	for _, fault := range notebookFaults(root, fit) {
		c.report(nil, Finding{Rule: Schema, Message: fault, Fix: fixJSON})
	}
	if c.doc.MendedWidgets() != nil {
		c.report(nil, Finding{
			Rule: Schema, Message: `metadata.widgets has no "state" key, so GitHub and nbconvert refuse the notebook`, Fix: "mend it: " + c.upgrade(),
		})
	}
	c.cellSchemas(minor, fit)
}

func (c *checker) upgrade() string { return "nbkeel upgrade " + textview.Word(c.doc.Name) }

// oldFaults looks only at the outline, as upgrading writes the cells anew.
func oldFaults(root *rawjson.Value, major int) []string {
	if major < 3 {
		return []string{fmt.Sprintf("it has format version %d, for which there is no schema", major)}
	}
	faults := misfits(root, "the notebook", []field{{"worksheets", list, false}, {"metadata", object, false}, {"nbformat_minor", number, false}})
	for _, sheet := range root.Get("worksheets").Elements() {
		faults = append(faults, misfits(sheet, "a worksheet", []field{{"cells", list, false}})...)
	}
	return faults
}

func (c *checker) cellSchemas(minor int, fit fitter) {
	var all grouped
	ids := map[string]*notebook.Cell{}
	for _, cell := range c.doc.Cells() {
		if c.silencesOf(cell).cover(Finding{Rule: Schema}) {
			continue
		}
		v := rawjson.Decode(cell.JSON())
		if fault := idFault(cell, v.Get("id"), minor, ids); fault != "" {
			all.add(cell, fault, "give each cell a valid id: "+c.upgrade())
		}
		for _, fault := range cellFaults(v, minor, fit) {
			all.add(cell, fault, fixJSON)
		}
	}
	for _, g := range all.groups {
		if g.others > 0 {
			g.Message += fmt.Sprintf(" (and %s below)", textview.Count(g.others, "more cell"))
		}
		c.report(g.first, g.Finding)
	}
}

// grouped makes one finding of a fault that an editor has made in many cells.
type grouped struct {
	groups []*group
	byText map[string]*group
}

type group struct {
	Finding
	first, last *notebook.Cell
	others      int
}

func (all *grouped) add(cell *notebook.Cell, fault, fix string) {
	g := all.byText[fault]
	if g == nil {
		if all.byText == nil {
			all.byText = map[string]*group{}
		}
		g = &group{Finding: Finding{Rule: Schema, Message: fault, Fix: fix}, first: cell, last: cell}
		all.groups, all.byText[fault] = append(all.groups, g), g
	}
	if g.last != cell {
		g.last, g.others = cell, g.others+1
	}
}

type fitter func(v *rawjson.Value, owner string, fields []field) []string

func notebookFaults(root *rawjson.Value, fit fitter) []string {
	metadata := root.Get("metadata")
	faults := fit(root, "the notebook", []field{
		{"cells", list, false}, {"metadata", object, false}, {"nbformat", number, false}, {"nbformat_minor", number, false},
	})
	faults = append(faults, misfits(metadata, "the notebook's metadata", []field{
		{"kernelspec", object, true}, {"language_info", object, true}, {"title", word, true}, {"authors", list, true},
	})...)
	faults = append(faults, misfits(metadata.Get("kernelspec"), "the kernelspec", []field{
		{"name", word, false}, {"display_name", word, false},
	})...)
	return append(faults, misfits(metadata.Get("language_info"), "language_info", []field{
		{"name", word, false}, {"file_extension", word, true}, {"mimetype", word, true}, {"pygments_lexer", word, true},
	})...)
}

func idFault(cell *notebook.Cell, v *rawjson.Value, minor int, seen map[string]*notebook.Cell) string {
	id := v.Text()
	switch {
	case minor < notebook.MinorWithIDs && v != nil:
		return fmt.Sprintf("the cell has an id, which format 4.%d does not allow", minor)
	case minor < notebook.MinorWithIDs:
	case v == nil:
		return "the cell has no id, which the format requires from 4.5"
	case !v.IsString() || !notebook.ValidID(id):
		return fmt.Sprintf("the id %s is not 1 to 64 letters, digits, - and _", brief(string(v.Bytes())))
	case seen[id] != nil:
		return fmt.Sprintf("the id %q is also that of cell %d", id, seen[id].Index())
	}
	seen[id] = cell
	return ""
}

func cellFaults(v *rawjson.Value, minor int, fit fitter) []string {
	fields := []field{{"id", anything, true}, {"cell_type", word, false}, {"metadata", object, false}, {"source", text, false}}
	metadata := []field{{"name", label, true}, {"tags", tags, true}}
	t := notebook.CellType(v.Get("cell_type").Text())
	switch t {
	case notebook.Code:
		fields = append(fields, field{"outputs", list, false}, field{"execution_count", count, false})
		metadata = append(metadata, field{"collapsed", boolean, true}, field{"scrolled", scrolled, true})
	case notebook.Markdown, notebook.Raw:
		fields = append(fields, field{"attachments", bundles, true})
	default:
		return unknownType("cell", string(t), minor)
	}
	faults := append(fit(v, "the "+string(t)+" cell", fields), misfits(v.Get("metadata"), "the cell's metadata", metadata)...)
	for _, output := range v.Get("outputs").Elements() {
		faults = append(faults, outputFaults(output, minor, fit)...)
	}
	return faults
}

func outputFaults(v *rawjson.Value, minor int, fit fitter) []string {
	t := v.Get("output_type").Text()
	var fields []field
	switch notebook.OutputType(t) {
	case notebook.Stream:
		fields = []field{{"name", word, false}, {"text", text, false}}
	case notebook.DisplayData:
		fields = []field{{"data", bundle, false}, {"metadata", object, false}}
	case notebook.ExecuteResult:
		fields = []field{{"data", bundle, false}, {"metadata", object, false}, {"execution_count", count, false}}
	case notebook.Error:
		fields = []field{{"ename", word, false}, {"evalue", word, false}, {"traceback", words, false}}
	default:
		return unknownType("output", t, minor)
	}
	return fit(v, "its "+t+" output", append(fields, field{"output_type", word, false}))
}

func unknownType(of, t string, minor int) []string {
	switch {
	case t == "":
		return []string{fmt.Sprintf("the %s has no %q", of, of+"_type")}
	case minor > newestMinor:
		return nil
	}
	return []string{fmt.Sprintf("there is no %s type %q", of, brief(t))}
}
