// Package compare decides whether a cell's new outputs are the same as its stored ones, leaving
// aside what changes on every run. It does no I/O.
//
// Calling a changed output the same is worse than the reverse, so each rule for noise needs
// evidence that the text is noise, and what no rule knows is compared.
package compare

import (
	"regexp"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// Options say how close is close enough. A tolerance of 0 allows nothing; the defaults are in the
// workspace's settings.
type Options struct {
	// Two floats are the same if they are within either tolerance.
	RelativeTolerance, AbsoluteTolerance float64

	PixelTolerance float64          // the share of a picture's pixels that may differ
	Ignore         []*regexp.Regexp // more noise, removed from each line
}

// A Difference is one way in which new outputs depart from stored ones.
type Difference struct {
	Kind    string `json:"kind"`           // text, table, picture, error, data or outputs
	Message string `json:"message"`        // one line
	Diff    string `json:"diff,omitempty"` // short and unified, from stored to new

	Stored, New notebook.Output `json:"-"` // set for pictures, so that the caller can save both
}

// The kinds of difference.
const (
	kindText    = "text"
	kindTable   = "table"
	kindPicture = "picture"
	kindError   = "error"
	kindData    = "data"
	kindOutputs = "outputs"
)

// Outputs returns the differences between a cell's stored and fresh outputs: at most one for each
// stream and for each other output, and none if they are the same.
func Outputs(stored, fresh []notebook.Output, options Options) []Difference {
	a, b := gather(stored), gather(fresh)
	found := slices.Concat(
		[]*Difference{options.stream("stdout", a.stdout, b.stdout), options.stream("stderr", a.stderr, b.stderr)},
		options.values(a.values, b.values),
	)
	var differences []Difference
	for _, d := range found {
		if d != nil {
			d.Message = textview.Shorten(readable(d.Message), 240)
			differences = append(differences, *d)
		}
	}
	if len(differences) == 0 && !options.sameOrder(a, b) {
		return []Difference{{Kind: kindOutputs, Message: "printed text and other outputs come in a different order"}}
	}
	return differences
}

// values compares the outputs that aren't streams. Those that match at the end are set aside first,
// so that one missing output doesn't put all that follow out of step.
func (o Options) values(a, b []notebook.Output) (found []*Difference) {
	for len(a) != len(b) && min(len(a), len(b)) > 0 && o.value(a[len(a)-1], b[len(b)-1]) == nil {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	shared := min(len(a), len(b))
	for i := range shared {
		found = append(found, o.value(a[i], b[i]))
	}
	return append(found, unmatched("missing", a[shared:]), unmatched("extra", b[shared:]))
}

func (o Options) value(a, b notebook.Output) *Difference {
	if a.Type != notebook.Error && b.Type != notebook.Error {
		d := o.bundle(a.Data, b.Data)
		if d != nil && d.Kind == kindPicture {
			d.Stored, d.New = a, b
		}
		return d
	}
	d := &Difference{Kind: kindError, Message: change(describe(a), describe(b))}
	if a.Type != b.Type || a.ErrorName != b.ErrorName {
		return d
	}
	inValue := o.text(a.ErrorValue, b.ErrorValue)
	if inValue == nil {
		return nil
	}
	d.Message, d.Diff = a.ErrorName+", "+inValue.Message, inValue.Diff
	return d
}

func unmatched(how string, outputs []notebook.Output) *Difference {
	if len(outputs) == 0 {
		return nil
	}
	d := &Difference{Kind: kindOutputs, Message: textview.Count(len(outputs), how+" output") + ": " + describe(outputs[0])}
	if len(outputs) > 1 {
		d.Message += ", …"
	}
	return d
}

func describe(output notebook.Output) string {
	if output.Type == notebook.Error {
		return excerpt(output.ErrorName + ": " + output.ErrorValue)
	}
	return describeBundle(output.Data)
}
