package chart

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// maxColours is how many values of a colour's field each make a series. With more, the field is a column.
const maxColours = 12

// maxViews bounds the work, as each view may read all the data again.
const maxViews = 50

var vegaChannels = strings.Fields("x x2 longitude latitude y y2 theta radius color fill size shape opacity text row column facet")

func vega(spec *rawjson.Value) *Chart {
	r := &vegaReader{Chart: &Chart{Library: Vega, Spec: spec.Bytes()}, datasets: spec.Get("datasets")}
	r.read(spec, nil, map[string]*rawjson.Value{}, false)
	for _, mark := range spec.Get("marks").Elements() { // plain Vega, whose data flow only it can follow
		r.Series = append(r.Series, Series{Kind: mark.Get("type").Text(), Name: mark.Get("from", "data").Text()})
	}
	return r.Chart
}

type vegaReader struct {
	*Chart
	datasets *rawjson.Value
	views    int
}

// read takes a view of Vega-Lite, which has the data and the encoding of those round it unless it gives its own.
func (r *vegaReader) read(view, data *rawjson.Value, encoding map[string]*rawjson.Value, transformed bool) {
	if r.views++; r.views > maxViews {
		return
	}
	r.Title = cmp.Or(r.Title, titleOf(view.Get("title")))
	data, encoding, transformed = cmp.Or(view.Get("data"), data), maps.Clone(encoding), transformed || view.Get("transform") != nil
	maps.Insert(encoding, view.Get("encoding").Members())
	if facet := view.Get("facet"); facet.Get("field") != nil {
		encoding["facet"] = facet
	} else {
		maps.Insert(encoding, facet.Members())
	}
	if mark := view.Get("mark"); mark != nil {
		r.addSeries(cmp.Or(mark.Get("type"), mark).Text(), data, encoding, transformed)
	}
	for _, part := range []string{"layer", "hconcat", "vconcat", "concat"} {
		for _, inner := range view.Get(part).Elements() {
			r.read(inner, data, encoding, transformed)
		}
	}
	if inner := view.Get("spec"); inner != nil {
		r.read(inner, data, encoding, transformed)
	}
}

func (r *vegaReader) addSeries(kind string, data *rawjson.Value, encoding map[string]*rawjson.Value, transformed bool) {
	rows := cmp.Or(data.Get("values"), r.datasets.Get(data.Get("name").Text())).Elements()
	whole := Series{Kind: kind}
	for _, channel := range vegaChannels {
		def := encoding[channel]
		field, aggregate := strings.ReplaceAll(def.Get("field").Text(), `\`, ""), def.Get("aggregate").Text()
		title := field
		if aggregate != "" {
			title = aggregate + "(" + field + ")"
		}
		r.addAxis(channel, cmp.Or(titleOf(def.Get("axis", "title")), titleOf(def.Get("title")), title))
		transformed = transformed || aggregate != "" || def.Get("bin") != nil || def.Get("timeUnit") != nil
		if field != "" && slices.ContainsFunc(rows, func(row *rawjson.Value) bool { return row.Get(field) != nil }) {
			column := Column{channel, make([]string, len(rows))}
			for i, row := range rows {
				column.Values[i] = scalar(row.Get(field))
			}
			whole.Columns = append(whole.Columns, column)
		}
	}
	if url := data.Get("url").Text(); url != "" {
		whole.Note = "its data is at " + url
	} else if transformed {
		whole.Note = "these are its rows, before it aggregates or transforms them"
	}
	if encoding["color"].Get("type").Text() == "quantitative" {
		r.Series = append(r.Series, whole)
	} else {
		r.Series = append(r.Series, whole.byColour()...)
	}
}

func (s Series) byColour() (parts []Series) {
	at := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == "color" })
	if at < 0 {
		return []Series{s}
	}
	others := slices.Delete(slices.Clone(s.Columns), at, at+1)
	for row, colour := range s.Columns[at].Values {
		i := slices.IndexFunc(parts, func(part Series) bool { return part.Name == colour })
		if i < 0 {
			if i = len(parts); i == maxColours {
				return []Series{s}
			}
			parts = append(parts, Series{Name: colour, Kind: s.Kind, Note: s.Note, Columns: make([]Column, len(others))})
		}
		for j, column := range others {
			parts[i].Columns[j] = Column{column.Name, append(parts[i].Columns[j].Values, column.Values[row])}
		}
	}
	return parts
}

// vegaInPage reads Altair's HTML, whose script is a function that is called with the specification.
func vegaInPage(page string) *Chart {
	for _, start := range []string{"  })(", "var spec = "} {
		if _, rest, found := strings.Cut(page, start+"{"); found {
			if given := arguments("{" + rest); len(given) > 0 {
				return vega(given[0])
			}
		}
	}
	return nil
}
