package notebook

import (
	"cmp"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// Upgrade brings the notebook to format version 4.5, and gives each cell a valid id of its own:
// its ID, where the format allows that. A version 2 or 3 file is laid out anew.
func (nb *Notebook) Upgrade() {
	if nb.legacy != nil {
		nb.legacy, nb.minor = nil, 0
		nb.edits++
	}
	if len(nb.bom) > 0 {
		nb.bom = nil
		nb.edits++
	}
	if widgets := nb.MendedWidgets(); widgets != nil {
		_ = nb.SetMetadata("widgets", widgets) // it is valid JSON, and the format is 4 by now
	}
	nb.major, nb.minor = 4, max(nb.minor, MinorWithIDs)
	nb.set(nb.doc.Root, rootDepth, "nbformat", nb.major)
	nb.set(nb.doc.Root, rootDepth, "nbformat_minor", nb.minor)
	for _, c := range nb.cells {
		if !ValidID(c.id) {
			delete(nb.byID, c.id)
			c.id = nb.newID()
			nb.byID[c.id] = c
		}
		if c.value.IsObject() {
			c.set("id", c.id)
		}
	}
}

// fromLegacy builds the version 4 form of a version 2 or 3 notebook.
func fromLegacy(root *rawjson.Value, major int) *Notebook {
	old := legacy{bareLines: major == 2}
	cells := []any{}
	for _, sheet := range root.Get("worksheets").Elements() {
		for _, cell := range sheet.Get("cells").Elements() {
			cells = append(cells, old.cell(cell))
		}
	}
	metadata := root.Get("metadata").Map()
	delete(metadata, "signature") // it signs the old form
	if root.Get("metadata", "name").Text() == "" {
		delete(metadata, "name")
	}
	return fromParts(cells, metadata)
}

type legacy struct{ bareLines bool }

// text joins stored lines. Version 2, and early version 3, left their line ends off.
func (l legacy) text(v *rawjson.Value) string {
	lines := v.Strings()
	if len(lines) > 1 && (l.bareLines || !strings.HasSuffix(lines[0], "\n") && !strings.HasSuffix(lines[0], "\r")) {
		return strings.Join(lines, "\n")
	}
	return v.Text()
}

func (l legacy) cell(v *rawjson.Value) map[string]any {
	kind, source, metadata := v.Get("cell_type").Text(), l.text(v.Get("source")), v.Get("metadata").Map()
	cell := map[string]any{"metadata": metadata}
	switch kind {
	case "code":
		source = l.text(v.Get("input"))
		count, _ := v.Get("prompt_number").Int()
		outputs := []any{}
		for _, o := range v.Get("outputs").Elements() {
			outputs = append(outputs, l.output(o).encode(true))
		}
		cell["execution_count"], cell["outputs"] = countOrNull(count), outputs
		if collapsed := v.Get("collapsed"); collapsed != nil {
			metadata["collapsed"] = collapsed
		}
	case "heading":
		level, _ := v.Get("level").Int()
		kind, source = "markdown", strings.Repeat("#", min(max(level, 1), 6))+" "+strings.ReplaceAll(source, "\n", " ")
	case "markdown", "html":
		kind = "markdown"
	default:
		kind = "raw"
	}
	cell["cell_type"], cell["source"] = kind, multiline(source, true)
	return cell
}

func (l legacy) output(v *rawjson.Value) Output {
	o := decodeOutput(v.Bytes())
	switch o.Type {
	case Stream:
		o.Name, o.Text = cmp.Or(v.Get("stream").Text(), "stdout"), l.text(v.Get("text"))
		return o
	case "pyerr":
		o.Type, o.ErrorName = Error, cmp.Or(o.ErrorName, v.Get("etype").Text())
		return o
	case "pyout":
		o.Type = ExecuteResult
		o.ExecutionCount, _ = v.Get("prompt_number").Int()
	default:
		o.Type = DisplayData
	}
	o.Data = Bundle{}
	for name, form := range v.Members() {
		if name != "output_type" && name != "prompt_number" && name != "metadata" {
			o.Data[legacyMediaType(name)] = rawjson.Style{}.Quote(l.text(form))
		}
	}
	if parsed := rawjson.Decode([]byte(l.text(v.Get("json")))); parsed != nil {
		o.Data["application/json"] = parsed.Bytes()
	}
	metadata := map[string]any{}
	for name, entry := range v.Get("metadata").Members() {
		metadata[legacyMediaType(name)] = entry
	}
	o.Metadata = rawjson.Style{}.Encode(metadata, 0).Bytes()
	return o
}

func legacyMediaType(name string) string {
	switch name {
	case "text":
		return "text/plain"
	case "html", "latex":
		return "text/" + name
	case "png", "jpeg":
		return "image/" + name
	case "svg":
		return "image/svg+xml"
	case "json", "javascript", "pdf":
		return "application/" + name
	}
	return name
}
