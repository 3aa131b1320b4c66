package notebook

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// A Fault is a way in which a notebook breaks nbformat's schema.
type Fault struct {
	Cell    *Cell // nil for the notebook as a whole
	Message string
	Fixable bool // by Upgrade and Repair, with nothing lost
}

// newestMinor is the last that is known here. A later one may have other fields and types.
const newestMinor = 5

// Faults checks the notebook against the schema for its version.
func (nb *Notebook) Faults() []Fault { return nb.inspect(false) }

// Repair fixes the faults of an upgraded notebook that have only one sensible fix. A value that has no place in the format is moved under MovedKey.
func (nb *Notebook) Repair() { nb.inspect(nb.legacy == nil) }

func (nb *Notebook) inspect(repair bool) []Fault {
	in := &inspection{nb: nb, repair: repair, ids: map[string]*Cell{}}
	if nb.legacy != nil {
		in.legacyOutline()
		return in.faults
	}
	in.notebook()
	for _, c := range nb.cells {
		touch := c.watch()
		in.cell = c
		in.id()
		in.cellFields()
		touch()
	}
	return in.faults
}

// legacyOutline looks no deeper, as upgrading writes the cells anew.
func (in *inspection) legacyOutline() {
	if in.nb.major < 3 {
		in.report(true, "it has format version %d, for which there is no schema", in.nb.major)
		return
	}
	root := rawjson.Decode(bytes.TrimPrefix(in.nb.legacy, []byte("\ufeff")))
	in.check(part{value: root, name: "the notebook"},
		required("worksheets", list, nil), required("metadata", object, nil), required("nbformat_minor", number, nil))
	for _, sheet := range root.Get("worksheets").Elements() {
		in.check(part{value: sheet, name: "a worksheet"}, required("cells", list, nil))
	}
}

func (in *inspection) notebook() {
	root := part{value: in.nb.doc.Root, name: "the notebook"}
	in.checkClosed(root, required("cells", list, []any{}), required("metadata", object, map[string]any{}),
		required("nbformat", four, 4), required("nbformat_minor", number, in.nb.minor))
	metadata := root.member("metadata", "the notebook's metadata")
	spec, info := metadata.member("kernelspec", "the kernelspec"), metadata.member("language_info", "language_info")
	fields := []field{optional("kernelspec", object), optional("language_info", object)}
	if in.nb.minor >= 2 {
		fields = append(fields, optional("title", word), optional("authors", list))
	}
	in.check(metadata, fields...)
	in.checkEntry(metadata, "kernelspec", spec, required("name", word, nil), required("display_name", word, orNil(spec.value.Get("name").Text())))
	language := cmp.Or(spec.value.Get("language").Text(), info.value.Get("codemirror_mode", "name").Text())
	in.checkEntry(metadata, "language_info", info, required("name", word, orNil(language)), optional("codemirror_mode", mode),
		optional("file_extension", word), optional("mimetype", word), optional("pygments_lexer", word))
	in.storeMoved(root)
}

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// id finds what Upgrade fixes.
func (in *inspection) id() {
	v, minor := in.cell.value.Get("id"), in.nb.minor
	switch id := v.Text(); {
	case !in.cell.value.IsObject(), minor < MinorWithIDs && v == nil:
	case minor < MinorWithIDs:
		in.report(true, "the cell has an id, which format 4.%d does not allow", minor)
	case v == nil:
		in.report(true, "the cell has no id, which the format requires from 4.5")
	case !v.IsString() || !ValidID(id):
		in.report(true, "the id %.80s is not 1 to 64 letters, digits, - and _", rawjson.Style{}.Encode(v, 0).Bytes())
	case in.ids[id] != nil:
		in.report(true, "the id %q is also that of cell %d", id, in.ids[id].index)
	default:
		in.ids[id] = in.cell
	}
}

func (in *inspection) cellFields() {
	c, t := in.cell, in.cell.Type()
	cell := part{value: c.value, name: "the " + string(t) + " cell", depth: cellDepth}
	source := required("source", text, "").vital()
	if c.value.Get("input") != nil { // as in version 3, and what it has may be meant
		source.fill = nil
	}
	fields := []field{optional("id", anything), required("cell_type", word, nil), required("metadata", object, map[string]any{}), source}
	metadata := []field{optional("name", label), optional("tags", tagList).vital()}
	if in.nb.minor >= 3 {
		metadata = append(metadata, optional("jupyter", object))
	}
	switch t {
	case Code:
		fields = append(fields, required("outputs", list, []any{}), required("execution_count", count, null))
		if metadata = append(metadata, optional("collapsed", boolean), optional("scrolled", scrolled)); in.nb.minor >= 4 {
			metadata = append(metadata, optional("execution", times))
		}
	case Raw:
		metadata = append(metadata, optional("format", word))
		fallthrough
	case Markdown:
		fields = append(fields, optional("attachments", bundles).vital())
	default:
		in.unknownType("cell", string(t))
		return
	}
	in.checkClosed(cell, fields...)
	in.check(cell.member("metadata", "the cell's metadata"), metadata...)
	for i, output := range c.value.Get("outputs").Elements() {
		if t == Code {
			in.output(part{value: output, depth: fieldDepth + 1, path: "outputs." + strconv.Itoa(i) + "."})
		}
	}
	if in.storeMoved(cell); in.repair {
		c.source, c.tags = nil, nil
	}
}

func (in *inspection) output(output part) {
	t := output.value.Get("output_type").Text()
	fields := []field{required("output_type", word, nil)}
	rich := []field{required("data", bundle, map[string]any{}).vital(), required("metadata", object, map[string]any{})}
	if output.value.Get("text") != nil { // as in version 3
		rich[0].fill = nil
	}
	switch OutputType(t) {
	case Stream:
		fields = append(fields, required("name", word, cmp.Or(output.value.Get("stream").Text(), "stdout")), required("text", text, "").vital())
	case DisplayData:
		fields = append(fields, rich...)
	case ExecuteResult:
		fields = append(append(fields, rich...), required("execution_count", count, cmp.Or(countOrNull(in.cell.ExecutionCount()), any(null))))
	case Error:
		fields = append(fields, required("ename", word, ""), required("evalue", word, ""), required("traceback", words, []any{}))
	default:
		in.unknownType("output", t)
		return
	}
	output.name = fmt.Sprintf("its %s output", t)
	in.checkClosed(output, fields...)
}

func (in *inspection) unknownType(of, t string) {
	if t == "" {
		in.report(false, "the %s has no %q", of, of+"_type")
	} else if in.nb.minor <= newestMinor {
		in.report(false, "there is no %s type %.80q", of, t)
	}
}
