package verify

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/output/compare"
	"github.com/nbkeel/nbkeel/notebook"
)

var assignment = lazyregexp.Regexp(`^(while\b|\w+ *=[^=])`)

func (c *codebase) readsClock(source string) bool {
	return slices.ContainsFunc(c.uses(source), func(u use) bool { return u.hazard == clock })
}

// clockMatters reports whether a stage read a timer whose value may come to more than a printed timing, which is
// no difference. It follows the time through plain assignments and waiting loops, and past anything else assumes so.
func (t *verification) clockMatters(stage session.Stage) bool {
	if !t.code.readsClock(stage.Source) {
		return stage.Report.Determinism().Timer
	}
	timed, cells := map[string]bool{}, t.cells()
	for _, cell := range cells[slices.Index(cells, t.doc.Cell(stage.ID)):] {
		prints := 0
		for _, statement := range statements(cell.Source()) {
			facts := t.code.add(statement)
			shows := slices.DeleteFunc(t.code.uses(statement), func(u use) bool { return !u.mayShow() })
			switch {
			case (cell.ID() != stage.ID || !t.code.readsClock(statement)) && !readsAny(facts, timed):
			case strings.HasPrefix(statement, "print(") && len(shows) == 1 && len(facts.Binds) == 0:
				prints++
			case assignment().MatchString(statement) && len(shows) == 0:
				for _, u := range slices.Concat(facts.Binds, facts.Mutates) {
					timed[u.Name] = true
				}
			default:
				return true
			}
		}
		// A cell that has yet to run is judged when the checkpoint is about to be used.
		if ran, known := t.lastRun(cell); prints > 0 && (known && prints != t.timings(ran) || !known && t.resuming) {
			return true
		}
	}
	return t.resuming && slices.ContainsFunc(t.earlier, func(s session.Stage) bool { return t.readsUnwritten(s, timed) })
}

// readsUnwritten reports whether a stage was seen to read one of the names in a way that its text does not show.
func (t *verification) readsUnwritten(stage session.Stage, names map[string]bool) bool {
	return stage.Report.Facts != nil && slices.ContainsFunc(stage.Report.Facts.Reads, func(name string) bool {
		return names[name] && !readsAny(t.code.add(stage.Source), map[string]bool{name: true})
	})
}

// lastRun finds the run of a cell's present source, in this pass or the one before.
func (t *verification) lastRun(cell *notebook.Cell) (session.Stage, bool) {
	for _, stage := range slices.Concat(t.stages, t.earlier) {
		if stage.ID == cell.ID() && stage.Source == cell.Source() {
			return stage, true
		}
	}
	return session.Stage{}, false
}

func readsAny(facts *pysource.Facts, names map[string]bool) bool {
	reads := slices.Clone(facts.Reads)
	for _, later := range facts.Later {
		reads = append(reads, later.Reads...)
	}
	return slices.ContainsFunc(reads, func(u pysource.Use) bool { return names[u.Name] })
}

// timings counts the printed lines, such as "took 1.2 s", that have digits and would pass with any others.
func (t *verification) timings(stage session.Stage) (count int) {
	outputs, _, _ := stage.Outputs()
	for _, printed := range outputs {
		for line := range strings.Lines(printed.Text) {
			one, other := printed, printed
			one.Text, other.Text = line, strings.Map(otherDigit, line)
			if other.Text != line && len(compare.Outputs([]notebook.Output{one}, []notebook.Output{other}, t.options)) == 0 {
				count++
			}
		}
	}
	return count
}

func otherDigit(r rune) rune {
	if '0' <= r && r <= '9' {
		return '0' + (r-'0'+5)%10
	}
	return r
}

func (u use) mayShow() bool {
	return u.hazard != clock && u.full != "time.sleep" && (!u.Harmless || u.full == "print" || pysource.LastPart(u.full) == "display")
}
