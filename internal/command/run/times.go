package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// renderTimes lists the cells that took any time, the slowest first, and says which few take most of it.
func (s *Status) renderTimes(p *textview.Page) {
	const listed, least = 10, 0.1
	timed := slices.DeleteFunc(slices.Clone(s.Cells), func(c StatusCell) bool { return c.Seconds == nil })
	slices.SortStableFunc(timed, func(a, b StatusCell) int { return cmp.Compare(*b.Seconds, *a.Seconds) })
	total := 0.0
	for _, c := range timed {
		total += *c.Seconds
	}
	if total < 0.5 {
		return
	}
	var each []string
	rest := total
	for _, c := range timed[:min(len(timed), listed)] {
		if *c.Seconds < least {
			break
		}
		text := fmt.Sprintf("%s %.1f s", textview.Cell(c.Index, c.ID), *c.Seconds)
		if rest > total/5 && len(each) < 3 {
			text += fmt.Sprintf(" (%.0f%%)", 100**c.Seconds/total)
		}
		each, rest = append(each, text), rest-*c.Seconds
	}
	if others := len(timed) - len(each); others > 0 {
		each = append(each, fmt.Sprintf("%s %.1f s", textview.Count(others, "other"), max(rest, 0)))
	}
	p.Line("the last runs here took %.1f s: %s", total, strings.Join(each, ", "))
}
