package chart

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// listedChanges is how many values of one column are named.
const listedChanges = 4

// Changes says, a line each, how the titles, series and values differ. Two charts may differ in other ways too.
func Changes(a, b *Chart, same func(x, y string) bool) (lines []string) {
	paired := make([]bool, len(b.Series))
	for i, s := range a.Series {
		j := b.partnerOf(s, paired)
		if j < 0 {
			lines = append(lines, a.nameOf(i)+" is gone")
			continue
		}
		paired[j] = true
		changes := s.changesTo(b.Series[j], same)
		for _, change := range changes {
			lines = append(lines, b.nameOf(j)+", "+change)
		}
		if note := b.Series[j].Note; note != "" && len(changes) > 0 {
			lines[len(lines)-1] += " (" + note + ")"
		}
	}
	for j, s := range b.Series {
		if !paired[j] {
			lines = append(lines, b.nameOf(j)+" is new, with "+textview.Count(s.points(), "point"))
		}
	}
	if a.Title != b.Title {
		lines = append(lines, fmt.Sprintf("the title: %q → %q", a.Title, b.Title))
	}
	if !slices.Equal(a.Axes, b.Axes) {
		lines = append(lines, fmt.Sprintf("the axes: %s → %s", axesText(a.Axes), axesText(b.Axes)))
	}
	return lines
}

func axesText(axes []Axis) string {
	var titles []string
	for _, axis := range axes {
		titles = append(titles, axis.Title)
	}
	return fmt.Sprintf("%q", titles)
}

func (c *Chart) partnerOf(s Series, taken []bool) int {
	for j, other := range c.Series {
		if !taken[j] && other.Name == s.Name {
			return j
		}
	}
	return -1
}

func (s Series) column(name string) []string {
	if i := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return s.Columns[i].Values
	}
	return nil
}

func (s Series) changesTo(to Series, same func(x, y string) bool) (lines []string) {
	if s.Kind != to.Kind {
		lines = append(lines, s.Kind+" → "+to.Kind)
	}
	var labels []string // the first column that has not changed names the points
	for _, c := range to.Columns {
		if labels == nil && slices.Equal(s.column(c.Name), c.Values) {
			labels = c.Values
		}
	}
	for _, c := range to.Columns {
		old := Column{c.Name, s.column(c.Name)}
		if len(old.Values) != len(c.Values) {
			lines = append(lines, fmt.Sprintf("%s: %s → %s: %s → %s",
				c.Name, textview.Count(len(old.Values), "value"), textview.Number(len(c.Values)), old.summary(), c.summary()))
		} else if changed := changedValues(old.Values, c.Values, labels, same); changed != "" {
			lines = append(lines, c.Name+": "+changed)
		}
	}
	for _, c := range s.Columns {
		if to.column(c.Name) == nil && len(c.Values) > 0 {
			lines = append(lines, c.Name+" is gone")
		}
	}
	return lines
}

func changedValues(old, now, labels []string, same func(x, y string) bool) string {
	var named []string
	count := 0
	for i := range old {
		if old[i] == now[i] || same(old[i], now[i]) {
			continue
		}
		if count++; count > listedChanges {
			continue
		}
		from, to, at := brief(old[i]), brief(now[i]), fmt.Sprint("point ", i+1)
		if from == to {
			from, to = old[i], now[i]
		}
		if len(labels) == len(old) {
			at = brief(labels[i])
		}
		named = append(named, from+" → "+to+" at "+at)
	}
	if count > listedChanges {
		named = append(named, fmt.Sprintf("and %s more of %s", textview.Number(count-listedChanges), textview.Number(len(old))))
	}
	return strings.Join(named, ", ")
}
