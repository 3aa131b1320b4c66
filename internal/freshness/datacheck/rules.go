package datacheck

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

const mostFindings = 20 // of one execution

// Find applies the rules to what one execution did in the notebook at path. It accepts nil.
func Find(path, cell string, frames *probe.Frames) []Finding {
	if frames == nil {
		return nil
	}
	var findings []Finding
	for _, f := range slices.Concat(rowFindings(frames), missingFindings(frames), outlierFindings(frames)) {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{path, f.Name, f.Kind, f.Key}))
		f.Key, f.Path, f.Cell = fmt.Sprintf("%x", sum[:6]), path, cell
		findings = Merge(findings, f)
	}
	return findings[:min(len(findings), mostFindings)]
}

// Merge adds findings to a list, each in place of an earlier one of the same thing.
func Merge(list []Finding, more ...Finding) []Finding {
	for _, f := range more {
		list = append(slices.DeleteFunc(list, func(old Finding) bool { return old.Key == f.Key }), f)
	}
	return list
}

// found makes a finding whose key is, so far, what tells it from others of its kind in the frame.
func found(kind Kind, name, subject, text string) Finding {
	return Finding{Key: subject, Name: name, Kind: kind, Text: quote(name) + ": " + text}
}

// says reports whether a step has any of some words, which have spaces between them.
func says(step probe.Step, words string) bool {
	return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return slices.Contains(step.Words, word) })
}

// A lineage is how an execution came by a frame.
type lineage struct {
	steps   []probe.Step
	sources []probe.Frame
	names   map[string]bool // its own, and those of the frames that went into it
}

func lineageOf(frames *probe.Frames, name string) (l lineage) {
	needed, used := map[string]bool{name: true}, map[string]bool{}
	for _, step := range slices.Backward(frames.Steps) {
		if !slices.ContainsFunc(step.Outputs, func(out probe.Size) bool { return needed[out.Name] }) {
			continue
		}
		l.steps = append(l.steps, step)
		for _, in := range step.Inputs {
			needed[in.Name], used[in.Name] = true, true
		}
	}
	l.names = needed
	for _, source := range frames.Sources {
		if used[source.Name] {
			l.sources = append(l.sources, source)
		}
	}
	return l
}

func (l lineage) says(words string) bool {
	return slices.ContainsFunc(l.steps, func(step probe.Step) bool { return says(step, words) })
}

const summarising = "groupby group_by group_by_dynamic agg aggregate describe value_counts pivot_table crosstab resample corr cov"

// summarises reports whether a frame's rows stand for groups or statistics, and not for its sources' rows.
func (l lineage) summarises(frame probe.Frame) bool {
	return l.says(summarising) && !slices.ContainsFunc(l.sources, func(s probe.Frame) bool { return s.Rows == frame.Rows })
}

func quote(name string) string {
	return "`" + textview.Shorten(strings.Join(strings.Fields(name), " "), 60) + "`"
}

func quoteAll(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, quote(name))
	}
	return textview.List(quoted)
}

func percent(share float64) string {
	if share > 0 && share < 0.01 || share > 0.99 && share < 1 {
		return fmt.Sprintf("%.1f%%", min(max(share*100, 0.1), 99.9))
	}
	return fmt.Sprintf("%.0f%%", share*100)
}

func number(x float64) string {
	switch {
	case x < 0:
		return "-" + number(-x)
	case x >= 1000 && x < 1e15:
		return textview.Number(int(math.Round(x)))
	}
	return strconv.FormatFloat(x+0, 'g', 4, 64) // adding 0 takes the sign off -0
}

// counted writes a count that was made on some of a frame's rows, as one for all of them.
func counted(n int, c probe.Column, rows int) string {
	if c.Read == rows {
		return textview.Number(n)
	}
	return "about " + textview.Number(int(math.Round(float64(n)/float64(c.Read)*float64(rows))))
}
