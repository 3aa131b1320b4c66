package chart

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// firstChannels come before a trace's other lists, as they name its points.
var firstChannels = []string{"x", "labels", "locations", "theta", "lat", "lon", "y", "values", "r", "z"}

func plotly(figure *rawjson.Value) *Chart {
	layout := figure.Get("layout")
	c := &Chart{Library: Plotly, Title: titleOf(layout.Get("title")), Spec: figure.Bytes()}
	for _, owner := range []*rawjson.Value{layout, layout.Get("scene")} {
		for name, axis := range owner.Members() {
			if letter, number, isAxis := strings.Cut(name, "axis"); isAxis {
				c.addAxis(letter+number, titleOf(axis.Get("title")))
			}
		}
	}
	slices.SortStableFunc(c.Axes, func(a, b Axis) int { return strings.Compare(a.Name, b.Name) })
	for _, trace := range figure.Get("data").Elements() {
		kind := strings.TrimSuffix(cmp.Or(trace.Get("type").Text(), "scatter"), "gl")
		s := Series{Name: trace.Get("name").Text(), Kind: kind, Columns: plotlyColumns("", trace)}
		if s.Kind == "scatter" && strings.Contains(trace.Get("mode").Text(), "lines") {
			s.Kind = "line"
		}
		if strings.HasPrefix(s.Kind, "histogram") || s.Kind == "box" || s.Kind == "violin" {
			s.Note = "it draws their distribution"
		}
		slices.SortStableFunc(s.Columns, func(a, b Column) int {
			return cmp.Or(channelRank(a.Name)-channelRank(b.Name), strings.Compare(a.Name, b.Name))
		})
		c.Series = append(c.Series, s)
	}
	return c
}

func channelRank(name string) int {
	if i := slices.Index(firstChannels, name); i >= 0 {
		return i
	}
	return len(firstChannels)
}

// plotlyColumns finds the lists in a trace, at any depth, so that it needs no knowledge of the kind.
func plotlyColumns(prefix string, owner *rawjson.Value) (columns []Column) {
	for name, v := range owner.Members() {
		switch elements := v.Elements(); {
		case name == "domain" || name == "colorscale" || name == "geojson" || name == "customdata":
		case v.Get("bdata") != nil:
			data, _ := base64.StdEncoding.DecodeString(v.Get("bdata").Text())
			if dtype := v.Get("dtype").Text(); len(dtype) >= 2 {
				columns = append(columns, Column{prefix + name, unpack(data, dtype[0], int(dtype[1]-'0'))})
			}
		case v.IsObject():
			columns = append(columns, plotlyColumns(prefix+name+".", v)...)
		case len(elements) > 0 && elements[0].IsObject():
			for i, element := range elements {
				columns = append(columns, plotlyColumns(fmt.Sprint(prefix, cmp.Or(element.Get("label").Text(), fmt.Sprint(name, i)), "."), element)...)
			}
		case len(elements) > 0:
			columns = append(columns, Column{prefix + name, valuesOf(v)})
		case name == "value" && prefix == "": // of an indicator
			columns = append(columns, Column{name, []string{scalar(v)}})
		}
	}
	return columns
}

// plotlyInPage reads the last call of Plotly.newPlot(id, data, layout).
func plotlyInPage(page string) *Chart {
	const call = "Plotly.newPlot("
	given := arguments(page[max(strings.LastIndex(page, call), 0)+min(len(call), len(page)):])
	if len(given) < 3 {
		return nil
	}
	return plotly(rawjson.Decode(fmt.Appendf(nil, `{"data": %s, "layout": %s}`, given[1].Bytes(), given[2].Bytes())))
}
