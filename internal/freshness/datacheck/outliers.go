package datacheck

import (
	"fmt"
	"math"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

const (
	leastValues  = 8
	outlierShare = 0.05 // more than this are a second group, and not strays
	// A gap is measured in spans of the values inside it. Few values, or a long tail, need a wider one.
	leastGap   = 3
	longestGap = 100
	fewValues  = 200
)

// A stray is the outliers on one side of a column, or its infinite values.
type stray struct {
	frame  string
	column probe.Column
	rows   int
	side   string // above, below, or "" for infinite
	count  int
	tail   probe.Tail
	edge   float64 // the last ordinary value
}

func straysIn(frame probe.Frame) (strays []stray) {
	for _, c := range frame.Columns {
		if c.Spread == nil {
			continue
		}
		if c.Spread.Infinite > 0 && c.Spread.Count >= leastValues {
			strays = append(strays, stray{frame: frame.Name, column: c, rows: frame.Rows, count: c.Spread.Infinite})
		}
		for i, tail := range []probe.Tail{c.Spread.High, c.Spread.Low} {
			if at := slices.IndexFunc(tail.Gaps, func(gap probe.Gap) bool { return setsApart(c.Spread, tail, gap) }); at >= 0 {
				strays = append(strays, stray{frame.Name, c, frame.Rows, []string{"above", "below"}[i], tail.Gaps[at].Beyond, tail, tail.Gaps[at].From})
			}
		}
	}
	return strays
}

func setsApart(s *probe.Spread, tail probe.Tail, gap probe.Gap) bool {
	n := float64(s.Count)
	isTotal := gap.Beyond == 1 && math.Abs(s.Sum-2*tail.Extreme) <= 1e-9*math.Abs(s.Sum)
	if s.Count < leastValues || float64(gap.Beyond) > max(1, outlierShare*n) || isTotal {
		return false
	}
	length := float64(longestGap)
	if middle := s.Quartiles[2] - s.Quartiles[0]; middle > 0 {
		length = min(math.Abs(gap.From-s.Quartiles[1])/middle, longestGap)
	}
	return math.Abs(gap.To-gap.From) >= max(leastGap, length, fewValues/n)*math.Abs(gap.From-tail.Anchor)
}

// follows reports whether these are outliers that are already known: kept, rescaled, renamed or computed from.
func (s stray) follows(known stray, l lineage) bool {
	sampled := s.column.Read < s.rows || known.column.Read < known.rows
	switch {
	case !l.names[known.frame]:
		return s.side != "" && s.column.Name == known.column.Name && s.tail.Extreme == known.tail.Extreme
	case s.column.Name == known.column.Name && s.side == known.side && (s.count <= known.count || sampled):
		return true
	case s.side == "" || known.side == "":
		return s.side == known.side && s.count == known.count
	case s.rows != known.rows:
		return s.tail.Extreme == known.tail.Extreme
	}
	return s.count <= known.count && (s.tail.Extreme == known.tail.Extreme || s.tail.Row == known.tail.Row)
}

// wasOrdinary reports whether the farthest value was in a source, where it did not stand out.
func (s stray) wasOrdinary(source probe.Frame) bool {
	return s.side != "" && source.Rows > s.rows && slices.ContainsFunc(source.Columns, func(c probe.Column) bool {
		return c.Name == s.column.Name && c.Spread != nil && c.Spread.Low.Extreme <= s.tail.Extreme && s.tail.Extreme <= c.Spread.High.Extreme
	})
}

func outlierFindings(frames *probe.Frames) (findings []Finding) {
	var known []stray
	for _, source := range frames.Sources {
		known = append(known, straysIn(source)...)
	}
	for _, frame := range frames.Written {
		l := lineageOf(frames, frame.Name)
		if l.summarises(frame) {
			continue
		}
		var fresh []stray
		for _, s := range straysIn(frame) {
			told := slices.ContainsFunc(known, func(old stray) bool { return s.follows(old, l) })
			if !told && !slices.ContainsFunc(l.sources, s.wasOrdinary) {
				fresh = append(fresh, s)
				findings = append(findings, found(Outliers, frame.Name, s.side+" "+s.column.Name, s.text()))
			}
		}
		known = append(known, fresh...)
	}
	return findings
}

func (s stray) text() string {
	name, sample := quote(s.column.Name), ""
	if s.column.Read < s.rows {
		sample = " in a sample of " + textview.Count(s.column.Read, "row")
	}
	if s.side == "" {
		return fmt.Sprintf("%s has %s%s", name, textview.Count(s.count, "infinite value"), sample)
	}
	farthest := number(s.tail.Extreme)
	if s.count > 1 {
		farthest = "as far as " + farthest
	}
	return fmt.Sprintf("%s has %s%s, %s at position %d; no other value is %s %s, and the median is %s",
		name, textview.Count(s.count, "outlier"), sample, farthest, s.tail.Row,
		s.side, number(s.edge), number(s.column.Spread.Quartiles[1]))
}
