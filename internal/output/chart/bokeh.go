package chart

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// maxUnzipped is how many bytes of packed arrays are read of one chart.
const maxUnzipped = 16 << 20

// A bokehReader has a document of Bokeh 3, in which an object stands whole at its first use and by its id after that.
type bokehReader struct {
	byID    map[string]*rawjson.Value
	inOrder []*rawjson.Value
	room    int64
}

func bokeh(script string) *Chart {
	c, r := &Chart{Library: Bokeh}, &bokehReader{byID: map[string]*rawjson.Value{}, room: maxUnzipped}
	_, rest, _ := strings.Cut(script, "docs_json = ")
	for _, documents := range arguments(rest) {
		r.index(documents)
	}
	labels := map[string]string{}
	for _, object := range r.inOrder {
		attributes := object.Get("attributes")
		for _, renderer := range attributes.Get("renderers").Elements() {
			if label := attributes.Get("label", "value").Text(); label != "" {
				labels[renderer.Get("id").Text()] = label
			}
		}
		for _, side := range [][2]string{{"x", "below"}, {"y", "left"}} {
			for _, axis := range attributes.Get(side[1]).Elements() {
				c.addAxis(side[0], r.attributes(axis).Get("axis_label").Text())
			}
		}
		if object.Get("name").Text() == "Title" {
			c.Title = cmp.Or(c.Title, attributes.Get("text").Text())
		}
	}
	for _, object := range r.inOrder {
		if object.Get("name").Text() == "GlyphRenderer" && len(c.Series) < maxViews {
			c.Series = append(c.Series, r.series(labels[object.Get("id").Text()], object.Get("attributes")))
		}
	}
	return c
}

func (r *bokehReader) index(v *rawjson.Value) {
	if id := v.Get("id").Text(); id != "" && v.Get("name") != nil {
		r.byID[id], r.inOrder = v, append(r.inOrder, v)
	}
	for _, member := range v.Members() {
		r.index(member)
	}
	for _, element := range v.Elements() {
		r.index(element)
	}
}

func (r *bokehReader) attributes(reference *rawjson.Value) *rawjson.Value {
	return r.byID[reference.Get("id").Text()].Get("attributes")
}

func (r *bokehReader) series(name string, renderer *rawjson.Value) Series {
	glyph, data := r.byID[renderer.Get("glyph", "id").Text()], map[string]*rawjson.Value{}
	for _, entry := range r.attributes(renderer.Get("data_source")).Get("data", "entries").Elements() {
		if pair := entry.Elements(); len(pair) == 2 {
			data[pair[0].Text()] = pair[1]
		}
	}
	s := Series{Name: name, Kind: strings.ToLower(glyph.Get("name").Text())}
	for channel, def := range glyph.Get("attributes").Members() {
		if column := data[def.Get("field").Text()]; column != nil {
			s.Columns = append(s.Columns, Column{channel, r.values(column)})
		}
	}
	slices.SortStableFunc(s.Columns, func(a, b Column) int { return channelRank(a.Name) - channelRank(b.Name) })
	return s
}

func (r *bokehReader) values(column *rawjson.Value) []string {
	array, dtype := cmp.Or(column.Get("array"), column), column.Get("dtype").Text()
	if array.IsArray() || dtype == "" || column.Get("order").Text() == "big" {
		return valuesOf(array)
	}
	data, _ := base64.StdEncoding.DecodeString(array.Get("data").Text())
	if zipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(zipped, r.room))
		r.room -= int64(len(data))
	}
	bits, _ := strconv.Atoi(strings.TrimLeft(dtype, "afilnotu"))
	return unpack(data, dtype[0], bits/8)
}
