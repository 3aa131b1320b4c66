package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// What Text lists of a chart before it summarises.
const (
	listedValues = 240
	listedPoints = 40 // of one series
	listedSeries = 20
)

// Headline names the library, the kinds and the title.
func (c *Chart) Headline() string {
	words := []string{c.Library}
	for _, s := range c.Series {
		if !slices.Contains(words, s.Kind) {
			words = append(words, s.Kind)
		}
	}
	if c.Title != "" {
		words = append(words, strconv.Quote(c.Title))
	}
	return strings.Join(words, " ")
}

// Text describes the chart. It summarises long series, and rounds, unless it is to be whole.
func (c *Chart) Text(whole bool) string {
	lines, room := []string{c.Headline()}, listedValues
	for _, axis := range c.Axes {
		lines[0] += "; " + axis.Name + ": " + axis.Title
	}
	for i, s := range c.Series {
		if i == listedSeries && !whole {
			return strings.Join(lines, "\n") + "\nand " + textview.Number(len(c.Series)-i) + " more series"
		}
		values := s.points() * len(s.Columns)
		listed := whole || s.points() <= listedPoints && values <= room
		if listed {
			room -= values
		}
		if len(s.Columns) > 0 || s.Note != "" {
			lines = append(lines, s.text(c.nameOf(i), listed, whole))
		}
	}
	return strings.Join(lines, "\n")
}

func (c *Chart) nameOf(i int) string {
	if name := c.Series[i].Name; name != "" {
		return "series " + strconv.Quote(name)
	}
	return fmt.Sprint("series ", i+1)
}

func (s Series) points() (n int) {
	for _, column := range s.Columns {
		n = max(n, len(column.Values))
	}
	return n
}

func (s Series) text(name string, listed, whole bool) string {
	text := name + " (" + textview.Join(s.Kind, textview.Count(s.points(), "point"), s.Note) + ")"
	for _, column := range s.Columns {
		if listed {
			text += "\n  " + column.Name + ": " + list(column.Values, whole)
		} else {
			text += "\n  " + column.Name + ": " + column.summary()
		}
	}
	return text
}

func list(values []string, whole bool) string {
	shown := slices.Clone(values)
	for i, value := range values {
		if !whole {
			shown[i] = brief(value)
		}
		if strings.ContainsAny(value, ",\n") {
			shown[i] = strconv.Quote(shown[i])
		}
	}
	return strings.Join(shown, ", ")
}

// brief keeps six digits of a number, or all those before its point.
func brief(value string) string {
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil || !strings.Contains(value, "."):
		return textview.Shorten(strings.TrimSuffix(value, "T00:00:00"), 60)
	case math.Abs(number) >= 1e5:
		return formatFloat(math.Round(number), 64)
	}
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 6, 64), 64)
	return formatFloat(number, 64)
}

func (c Column) summary() string {
	if len(c.Values) <= 4 {
		return list(c.Values, false)
	}
	text := list(c.Values[:3], false) + ", …, " + list(c.Values[len(c.Values)-1:], false)
	present := slices.DeleteFunc(slices.Clone(c.Values), func(value string) bool { return value == missing })
	facts := cmp.Or(spread(present), textview.Number(len(slices.Compact(slices.Sorted(slices.Values(present)))))+" distinct")
	if n := len(c.Values) - len(present); n > 0 {
		facts += ", " + textview.Number(n) + " missing"
	}
	return text + " (" + facts + ")"
}

// spread returns "" unless the values are numbers.
func spread(values []string) string {
	least, most, sum := math.Inf(1), math.Inf(-1), 0.0
	for _, value := range values {
		number, err := strconv.ParseFloat(value, 64)
		if err != nil {
			return ""
		}
		least, most, sum = min(least, number), max(most, number), sum+number
	}
	if len(values) == 0 {
		return ""
	}
	show := func(number float64) string { return brief(formatFloat(number, 64)) }
	return fmt.Sprintf("%s to %s, mean %s", show(least), show(most), show(sum/float64(len(values))))
}
