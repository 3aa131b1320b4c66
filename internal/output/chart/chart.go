// Package chart reads the charts that a notebook stores as data for a script to draw: Plotly's, Vega's and Bokeh's.
// It does no I/O, and all that it is given is untrusted.
package chart

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// The libraries.
const (
	Plotly = "Plotly"
	Vega   = "Vega"
	Bokeh  = "Bokeh"
)

// A Chart is what a figure shows.
type Chart struct {
	Library string
	Title   string
	Axes    []Axis // those that have a title
	Series  []Series
	Spec    json.RawMessage // what its library draws
}

// An Axis is the title of x, y or the like.
type Axis struct{ Name, Title string }

// A Series is one trace, layer or colour.
type Series struct {
	Name, Kind string
	Columns    []Column
	Note       string // what is done to the values before they are drawn
}

// A Column has a series' values for one channel, such as x. A number is in its shortest form.
type Column struct {
	Name   string
	Values []string
}

// Of returns nil for an output that is no chart.
func Of(data notebook.Bundle) *Chart {
	for _, mediaType := range slices.Sorted(maps.Keys(data)) {
		switch spec := rawjson.Decode; {
		case strings.Contains(mediaType, ".plotly."):
			return plotly(spec(data[mediaType]))
		case strings.Contains(mediaType, ".vega"):
			return vega(spec(data[mediaType]))
		case strings.Contains(mediaType, ".bokehjs_exec."):
			return bokeh(data.Text("application/javascript"))
		}
	}
	switch page := data["text/html"]; {
	case bytes.Contains(page, []byte("Plotly.newPlot(")):
		return plotlyInPage(data.Text("text/html"))
	case bytes.Contains(page, []byte("vegaEmbed")):
		return vegaInPage(data.Text("text/html"))
	}
	return nil
}

// arguments returns the JSON values, between commas, that a piece of script starts with.
func arguments(script string) (values []*rawjson.Value) {
	for more := true; more; {
		var value json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(script))
		if decoder.Decode(&value) != nil {
			break
		}
		values = append(values, rawjson.Decode(value))
		script, more = strings.CutPrefix(strings.TrimSpace(script[decoder.InputOffset():]), ",")
	}
	return values
}

// valuesOf flattens nested lists.
func valuesOf(v *rawjson.Value) (values []string) {
	for _, element := range v.Elements() {
		if element.IsArray() {
			values = append(values, valuesOf(element)...)
		} else {
			values = append(values, scalar(element))
		}
	}
	return values
}

const missing = "null"

func scalar(v *rawjson.Value) string {
	switch text := string(v.Bytes()); {
	case v == nil:
		return missing
	case v.IsString():
		return v.Text()
	default:
		if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
			return formatFloat(number, 64)
		}
		return text
	}
}

func formatFloat(number float64, bits int) string {
	switch size := math.Abs(number); {
	case math.IsNaN(number):
		return missing
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.FormatFloat(number, 'g', -1, bits)
	}
	return strconv.FormatFloat(number, 'f', -1, bits)
}

// titleOf reads a text, a list of lines, or an object that has either.
func titleOf(v *rawjson.Value) string {
	if v.IsObject() {
		v = v.Get("text")
	}
	if v.IsArray() {
		return strings.Join(v.Strings(), " ")
	}
	return v.Text()
}

func (c *Chart) addAxis(name, title string) {
	if axis := (Axis{name, title}); title != "" && !slices.Contains(c.Axes, axis) {
		c.Axes = append(c.Axes, axis)
	}
}
