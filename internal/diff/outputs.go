package diff

import (
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/compare"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// shownTokens bounds the text of an output that only one version has.
const shownTokens = 150

// outputChanges allows no tolerance: a number that has changed in the file is shown, by however little.
func outputChanges(before, after []notebook.Output) (changes []Output) {
	differences := compare.Outputs(before, after, compare.Options{})
	switch {
	case len(differences) == 0:
		return nil
	case len(before) == 0:
		return firstOutputs(after)
	case len(after) == 0:
		for _, d := range digest.Summaries(before) {
			changes = append(changes, Output{Difference: compare.Difference{Kind: string(Outputs), Message: "gone: " + d.Summary}})
		}
		return changes
	}
	for _, d := range differences {
		_, d.Diff, _ = strings.Cut(d.Diff, " @@\n") // its heading speaks of a run, not of versions
		if saysAll(d) {
			d.Diff = ""
		}
		changes = append(changes, Output{Difference: d})
	}
	return changes
}

// AddPictures adds the old and new pictures, each as save returns it.
func (r *Result) AddPictures(save func(caption string, output notebook.Output) digest.Output) {
	for _, cell := range r.Cells {
		for i, o := range cell.Outputs {
			if o.Stored.Data != nil {
				cell.Outputs[i].Pictures = append(cell.Outputs[i].Pictures, save("old ", o.Stored))
			}
			if o.New.Data != nil {
				cell.Outputs[i].Pictures = append(cell.Outputs[i].Pictures, save("new ", o.New))
			}
		}
	}
}

// saysAll reports whether the message already holds each line of the diff.
func saysAll(d compare.Difference) bool {
	for line := range strings.Lines(d.Diff) {
		if !strings.Contains(d.Message, strconv.Quote(strings.TrimSuffix(line[1:], "\n"))) {
			return false
		}
	}
	return true
}

// firstOutputs describes the outputs of a cell that had none.
func firstOutputs(outputs []notebook.Output) (changes []Output) {
	for _, output := range digest.Merge(outputs) {
		gist := digest.Of(output)
		d := compare.Difference{Kind: string(Outputs), Message: "new: " + gist.Summary}
		if gist.Kind == "picture" {
			d.Kind, d.New = gist.Kind, output
		} else if text := strings.TrimRight(gist.Text, "\n"); !strings.HasSuffix(gist.Summary, text) {
			d.Message = "new: " + gist.Kind
			d.Diff = "+" + strings.ReplaceAll(textview.Clip(text, shownTokens, ""), "\n", "\n+") + "\n"
		}
		changes = append(changes, Output{Difference: d})
	}
	return changes
}
