package compare

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/notebook"
)

// gathered is a cell's outputs with each stream in one piece, since how a kernel cuts and
// interleaves streams depends on timing.
type gathered struct {
	stdout, stderr string
	values         []notebook.Output // all that isn't a stream
	positions      []int             // by value: the bytes of stdout before it
}

func gather(outputs []notebook.Output) (g gathered) {
	var stdout, stderr strings.Builder
	for _, output := range outputs {
		switch {
		case output.Type == notebook.Stream && output.Name == "stderr":
			stderr.WriteString(output.Text)
		case output.Type == notebook.Stream:
			stdout.WriteString(output.Text)
		case output.Type == notebook.Error || len(output.Data) > 0 && !isProgressWidget(output.Data):
			g.values, g.positions = append(g.values, output), append(g.positions, stdout.Len())
		}
	}
	g.stdout, g.stderr = stdout.String(), stderr.String()
	return g
}

func (o Options) stream(name, a, b string) *Difference {
	if a == b {
		return nil
	}
	var d *Difference
	if name == "stderr" {
		d = o.compareLines(o.clean(withoutWarnings(split(a))), o.clean(withoutWarnings(split(b))))
	} else {
		d = o.text(a, b)
	}
	if d != nil {
		d.Message = name + ", " + d.Message
	}
	return d
}

// sameOrder reports whether the values lie at the same places in stdout. Kernels flush before they
// display, so unlike the order of two streams, this order is the cell's own doing.
func (o Options) sameOrder(a, b gathered) bool {
	if a.stdout == b.stdout && slices.Equal(a.positions, b.positions) {
		return true
	}
	return slices.Equal(o.linesBetweenValues(a), o.linesBetweenValues(b))
}

func (o Options) linesBetweenValues(g gathered) (counts []int) {
	start := 0
	for i, end := range g.positions {
		// An error can overtake text that was still buffered.
		if g.values[i].Type != notebook.Error {
			counts = append(counts, len(slices.DeleteFunc(o.clean(split(g.stdout[start:end])), isBlank)))
			start = end
		}
	}
	return counts
}
