package datacheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

const (
	leastRise    = 0.05 // in a column's share of missing values
	leastMissing = 3    // that are new
	// Where the rows are others, or a sample was read, a share wavers, and it must also grow by this factor.
	leastGrowth = 2
)

// reshaping is the words of code that leaves holes by design.
const reshaping = "pivot pivot_table unstack crosstab melt unpivot stack T transpose reindex asfreq resample upsample outer full compare"

// A holes is how much of a column is missing.
type holes struct {
	share float64
	rows  int
	exact bool
}

func holesIn(frame probe.Frame, c probe.Column) holes {
	return holes{float64(c.Missing) / float64(max(c.Read, 1)), frame.Rows, c.Read == frame.Rows}
}

func (h holes) count() float64 { return h.share * float64(h.rows) }

// jumps is false for a filter, which may raise the share but never the count.
func (h holes) jumps(before holes) bool {
	const rounding = 1e-9
	switch {
	case h.share-before.share < leastRise-rounding || h.count()-before.count() < leastMissing-rounding:
		return false
	case h.exact && before.exact && h.rows == before.rows:
		return true
	}
	return h.share >= leastGrowth*before.share && h.count() >= leastGrowth*before.count()
}

// missingFindings has one finding for the columns that jumped alike, as those from one side of a join do.
func missingFindings(frames *probe.Frames) (findings []Finding) {
	type jump struct {
		column string
		now    holes
	}
	told := map[jump]bool{}
	for _, frame := range frames.Written {
		l := lineageOf(frames, frame.Name)
		if l.says(reshaping) || l.summarises(frame) {
			continue
		}
		var texts []string
		columns := map[string][]string{}
		for _, c := range frame.Columns {
			now := holesIn(frame, c)
			before, known := l.holesBefore(frame, c)
			if !known || !now.jumps(before) || l.slides(frame, c) || told[jump{c.Name, now}] {
				continue
			}
			told[jump{c.Name, now}] = true
			text := fmt.Sprintf("rose from %s to %s (%s of %s)", percent(before.share), percent(now.share),
				counted(c.Missing, c, frame.Rows), textview.Count(frame.Rows, "row"))
			if columns[text] = append(columns[text], c.Name); len(columns[text]) == 1 {
				texts = append(texts, text)
			}
		}
		for _, text := range texts {
			findings = append(findings,
				found(MissingValues, frame.Name, strings.Join(columns[text], "\n"), "missing values in "+quoteAll(columns[text])+" "+text))
		}
	}
	return findings
}

// holesBefore finds what a column had missing: under its own name, or else in the columns that it may be made from.
func (l lineage) holesBefore(frame probe.Frame, c probe.Column) (before holes, known bool) {
	var named, worst holes
	for _, source := range l.sources {
		for _, old := range source.Columns {
			h := holesIn(source, old)
			if old.Name == c.Name && source.Name == frame.Name {
				return h, true
			}
			if old.Name == c.Name && (!known || h.share > before.share) {
				before, known = h, true
			}
			if l.namesBoth(old.Name, c.Name) {
				h.share = min(h.share+named.share, 1)
				named = h
			}
			if h.share >= worst.share {
				worst = h
			}
		}
	}
	switch {
	case known:
		return before, true
	case l.hadUnmeasured(c.Name):
		return holes{}, false
	case named.rows > 0:
		return named, true
	}
	return worst, worst.rows > 0 && c.Missing < c.Read // an empty new column is waiting to be filled
}

func (l lineage) namesBoth(a, b string) bool {
	return slices.ContainsFunc(l.steps, func(step probe.Step) bool { return slices.Contains(step.Words, a) && slices.Contains(step.Words, b) })
}

// hadUnmeasured reports whether a column that no source has measures for was there from the start.
func (l lineage) hadUnmeasured(column string) bool {
	seen := map[string]bool{}
	for _, step := range slices.Backward(l.steps) {
		for _, in := range step.Inputs {
			if !seen[in.Name] && slices.Contains(in.Columns, column) {
				return true
			}
			seen[in.Name] = true
		}
		for _, out := range step.Outputs {
			if len(step.Inputs) > 0 {
				seen[out.Name] = true
			} else if slices.Contains(out.Columns, column) {
				return true
			}
		}
	}
	return false
}

// slides reports whether a column may come from a window over the rows.
func (l lineage) slides(frame probe.Frame, c probe.Column) bool {
	return slices.ContainsFunc(l.steps, func(step probe.Step) bool {
		namesNone := !slices.ContainsFunc(frame.Columns, func(other probe.Column) bool { return slices.Contains(step.Words, other.Name) })
		return says(step, windows) && (slices.Contains(step.Words, c.Name) || namesNone || len(step.Stores) > 0)
	})
}
