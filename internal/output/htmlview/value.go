package htmlview

import (
	"encoding/json"
	"html/template"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// The limits on what is shown of a value.
const (
	maxItems   = 100 // of one list or object
	maxColumns = 30
	maxDepth   = 12
)

// Value shows JSON: a string as text, a list of records as a table, and other lists and objects as a tree that is folded below its top.
func Value(text json.RawMessage) template.HTML {
	v := rawjson.Decode(text)
	if v == nil {
		return Terminal(string(text))
	}
	var t tree
	t.value(v, 0)
	return trusted(`<section class="json">`, t.String(), "</section>")
}

type tree struct{ strings.Builder }

func (t *tree) value(v *rawjson.Value, depth int) {
	switch {
	case v == nil:
	case v.IsString():
		text, cut := head(v.Text(), maxSource/16)
		t.WriteString(span("string", textview.Visible(text)) + cut)
	case !v.IsArray() && !v.IsObject() || v.Len() == 0:
		t.WriteString("<code>" + span("t-number", textview.Shorten(string(v.Bytes()), 100)) + "</code>")
	case depth > maxDepth:
		t.WriteString(remark(size(v) + ", not shown"))
	case len(v.Bytes()) <= 60 && v.IsArray() && columnsOf(v.Elements()) == nil: // a few numbers read badly beside their indexes
		var items []string
		for _, item := range v.Elements() {
			items = append(items, string(item.Bytes()))
		}
		t.WriteString("<code>[" + escape(textview.Visible(strings.Join(items, ", "))) + "]</code>")
	case depth > 0 && len(v.Bytes()) <= 60:
		t.WriteString("<code>" + escape(textview.Visible(string(v.Bytes()))) + "</code>")
	case depth > 0:
		t.WriteString("<details><summary>" + size(v) + "</summary>")
		t.container(v, depth)
		t.WriteString("</details>")
	default:
		t.container(v, depth)
	}
}

func size(v *rawjson.Value) string {
	if v.IsObject() {
		return textview.Count(v.Len(), "field")
	}
	return textview.Count(v.Len(), "item")
}

func (t *tree) container(v *rawjson.Value, depth int) {
	var names []string
	items := v.Elements()
	for i := range min(len(items), maxItems) {
		names = append(names, strconv.Itoa(i))
	}
	columns := columnsOf(items[:len(names)])
	for name, member := range v.Members() {
		names, items = append(names, name), append(items, member)
	}
	t.WriteString("<table>")
	if columns != nil {
		t.WriteString("<thead><tr><td></td>")
		for _, name := range columns {
			t.WriteString("<th>" + escape(textview.Shorten(name, 100)) + "</th>")
		}
		t.WriteString("</tr></thead>")
	}
	shown := 0
	for ; shown < min(len(items), maxItems) && t.Len() < maxSource; shown++ {
		t.row(names[shown], items[shown], columns, depth+1)
	}
	t.WriteString("</table>")
	if shown < len(items) {
		t.WriteString(remark(textview.Number(len(items)-shown) + " more not shown."))
	}
}

func (t *tree) row(name string, item *rawjson.Value, columns []string, depth int) {
	t.WriteString("<tr><th>" + escape(textview.Shorten(name, 100)) + "</th>")
	cell := func(v *rawjson.Value) {
		t.WriteString("<td>")
		t.value(v, depth)
		t.WriteString("</td>")
	}
	if columns == nil {
		cell(item)
	}
	for _, column := range columns {
		cell(item.Get(column))
	}
	t.WriteString("</tr>")
}

// columnsOf returns the fields of records, or nil if they make no table.
func columnsOf(items []*rawjson.Value) (columns []string) {
	for _, item := range items {
		if !item.IsObject() {
			return nil
		}
		for name := range item.Members() {
			if !slices.Contains(columns, name) {
				columns = append(columns, name)
			}
			if len(columns) > maxColumns {
				return nil
			}
		}
	}
	return columns
}
