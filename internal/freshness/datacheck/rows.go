package datacheck

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// The words of code that is meant to change the number of rows.
const (
	narrowing = summarising + " head tail sample query filter remove where loc iloc take slice limit nlargest nsmallest top_k bottom_k" +
		" drop_duplicates unique first last sum mean count len pivot unstack T transpose train_test_split truncate xs" +
		" semi anti left_anti right_anti"
	widening = "concat append vstack extend explode melt unpivot stack repeat reindex resample upsample cross validate"
	dropping = "dropna drop_nulls drop_nans"
	// A window leaves missing values at its edge, and dropping those is routine.
	windows = "shift diff pct_change rolling expanding ewm rolling_mean rolling_sum rolling_std rolling_min rolling_max rolling_median"
)

const (
	droppedShare = 0.1 // of the rows, from which dropping missing values is worth a word
	leastDropped = 5
	strayRepeats = 0.1 // up to this share of rows, repeated keys look like an accident
)

func rowFindings(frames *probe.Frames) (findings []Finding) {
	for _, step := range frames.Steps {
		for _, out := range step.Outputs {
			if f, ok := judgeRows(step, out); ok {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

func judgeRows(step probe.Step, out probe.Size) (Finding, bool) {
	unchanged := slices.ContainsFunc(step.Inputs, func(in probe.Size) bool { return in.Name == out.Name && in.Rows == out.Rows })
	if unchanged || len(step.Inputs) == 0 || !overlap(step.Inputs[0], out) {
		return Finding{}, false
	}
	joins := says(step, "merge") || says(step, "join") && len(step.Inputs) > 1
	switch {
	case joins && multiplies(step, out):
		return multiplied(step, out), true
	case step.Selects || says(step, narrowing) || says(step, "drop") && !says(step, "columns axis") && out.Library == "pandas":
		return Finding{}, false
	case says(step, dropping):
		return dropped(step, out)
	case joins:
		return unmatched(step, out)
	}
	return Finding{}, false
}

func overlap(a, b probe.Size) bool {
	return slices.ContainsFunc(a.Columns, func(column string) bool { return slices.Contains(b.Columns, column) })
}

// isInner is false where a join may keep rows that have no match. That is what pandas' join does by default.
func isInner(step probe.Step) bool {
	how := slices.DeleteFunc(slices.Clone(step.Words), func(word string) bool {
		return slices.ContainsFunc(step.Inputs, func(in probe.Size) bool { return in.Name == word }) // frames called left and right
	})
	return !says(probe.Step{Words: how}, "left right outer full") &&
		(says(step, "merge inner") || step.Inputs[0].Library == "polars") && (!says(step, "how") || says(step, "inner"))
}

// keepsRight reports whether a join may add the rows of its second frame that have no match.
func keepsRight(step probe.Step) bool {
	named := slices.ContainsFunc(step.Inputs, func(in probe.Size) bool { return in.Name == "right" })
	return says(step, "outer full") || says(step, "right") && says(step, "how") && (!named || !says(step, "left inner"))
}

func repeats(in probe.Size) bool { return in.Repeats > 0 }

func repeatsByAccident(in probe.Size) bool {
	return repeats(in) && float64(in.Repeats) <= strayRepeats*float64(in.Read)
}

// multiplies tells an accident from a join of one to many, which is meant to give more rows.
func multiplies(step probe.Step, out probe.Size) bool {
	first, others := step.Inputs[0], step.Inputs[1:]
	largest := slices.MaxFunc(step.Inputs, func(a, b probe.Size) int { return cmp.Compare(a.Rows, b.Rows) })
	manyToMany := repeats(first) && slices.ContainsFunc(others, repeats)
	switch {
	case out.Rows <= first.Rows || says(step, widening):
		return false
	case keepsRight(step):
		return manyToMany && out.Rows > largest.Rows
	case len(others) == 0: // with itself, or with a frame that has no name
		return out.Name == first.Name
	}
	return manyToMany || out.Name == first.Name && first.Name == largest.Name || isInner(step) && out.Rows > largest.Rows ||
		slices.ContainsFunc(others, repeatsByAccident) && (len(others) == 1 || out.Rows > largest.Rows)
}

func multiplied(step probe.Step, out probe.Size) Finding {
	first := step.Inputs[0]
	text := fmt.Sprintf("a join turned the %s of %s into %s", textview.Count(first.Rows, "row"), quote(first.Name), textview.Number(out.Rows))
	if i := slices.IndexFunc(step.Inputs[1:], repeats); i >= 0 {
		other, key := step.Inputs[1+i], "index"
		if len(other.Keys) > 0 {
			key = quoteAll(other.Keys)
		}
		rows := textview.Count(other.Repeats, "row")
		if other.Read < other.Rows {
			rows = "at least " + rows
		}
		text += fmt.Sprintf("; %s repeats its %s in %s", quote(other.Name), key, rows)
	}
	return found(RowsMultiplied, out.Name, inputNames(step), text)
}

func inputNames(step probe.Step) (names string) {
	for _, in := range step.Inputs {
		names += in.Name + " "
	}
	return names
}

// unmatched counts the loss on the side of the many, as that is what the result has one row for.
func unmatched(step probe.Step, out probe.Size) (Finding, bool) {
	from := step.Inputs[0]
	if len(step.Inputs) == 2 && !isInner(step) {
		return Finding{}, false
	}
	if len(step.Inputs) == 2 && !repeats(from) && repeats(step.Inputs[1]) && !repeatsByAccident(step.Inputs[1]) {
		from = step.Inputs[1]
	}
	onlyFilters := slices.Equal(slices.Sorted(slices.Values(from.Columns)), slices.Sorted(slices.Values(out.Columns)))
	if out.Rows >= from.Rows || onlyFilters || keepsRight(step) {
		return Finding{}, false
	}
	return lost("a join", step, from, out), true
}

func dropped(step probe.Step, out probe.Size) (Finding, bool) {
	from := step.Inputs[0]
	gone := from.Rows - out.Rows
	if gone < leastDropped || float64(gone) < droppedShare*float64(from.Rows) || says(step, windows) {
		return Finding{}, false
	}
	return lost("dropping missing values", step, from, out), true
}

func lost(cause string, step probe.Step, from, out probe.Size) Finding {
	gone := from.Rows - out.Rows
	return found(RowsLost, out.Name, inputNames(step), fmt.Sprintf("%s lost %s of the %s of %s (%s)",
		cause, textview.Number(gone), textview.Count(from.Rows, "row"), quote(from.Name), percent(float64(gone)/float64(from.Rows))))
}
