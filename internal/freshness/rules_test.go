package freshness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/notebook"
)

// files is a World in which only files change.
type files map[string]string

func (f files) Token(name string) string                          { return f[name] }
func (f files) EnvironmentChange(string, *Stamp) (string, string) { return "", "" }

// A responder is a notebook and a kernel on paper: the test plays the probe.
type responder struct {
	*testing.T
	Subject
	ledger Ledger
}

func subjectOf(nb *notebook.Notebook) Subject {
	stamps := NewStamps(func(c *notebook.Cell) []byte { return c.Metadata(notebook.StampKey) })
	return Subject{Notebook: nb, Stamps: stamps, World: files{}, Sources: &Sources{}}
}

func newResponder(t *testing.T, sources ...string) *responder {
	d := &responder{T: t, Subject: subjectOf(notebook.New(notebook.Kernelspec{Name: "python3", Language: "python"}))}
	for i, source := range sources {
		_, err := d.Notebook.Insert(i, notebook.Code, source)
		d.must(err)
	}
	return d
}

func (d *responder) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *responder) cell(index int) *notebook.Cell { return d.Notebook.Cells()[index] }

func (d *responder) edit(index int, source string) { d.must(d.cell(index).SetSource(source)) }

// run records a run of a cell, or with -1 of scratch code. In facts, `x` is a read, `x=1` a binding,
// `x+1` a change in place, `x?` a doubt, `@s:key` an option that was set and `file:f` a file read.
func (d *responder) run(index int, facts string) {
	e := Execution{Facts: &probe.Facts{}, Complete: true}
	if index >= 0 {
		e.Cell, e.Source = d.cell(index), d.cell(index).Source()
		d.must(e.Cell.SetOutputs(nil, 1))
	}
	for fact := range strings.FieldsSeq(facts) {
		switch at := strings.IndexAny(fact, "=+?:"); {
		case IsPath(fact):
			e.Files = append(e.Files, FileUse{Name: fact, Before: d.World.Token(fact)})
		case at < 0:
			e.Facts.Reads = append(e.Facts.Reads, fact)
		default:
			how := map[byte]probe.How{'=': probe.Bound, '+': probe.Changed, '?': probe.Maybe, ':': probe.Set}[fact[at]]
			w := probe.Write{Variable: probe.Variable{Name: fact[:at]}, How: how, Fingerprint: fact[at+1:], Keys: []string{fact[at+1:]}}
			e.Facts.Writes = append(e.Facts.Writes, w)
		}
	}
	d.ledger.Record(d.Subject, e)
}

func (d *responder) runAll(facts ...string) {
	for i, f := range facts {
		d.run(i, f)
	}
}

func (d *responder) is(want string) {
	d.Helper()
	var got []string
	for _, v := range d.Judge() {
		got = append(got, string(v.State)+v.Why())
	}
	if text := strings.Join(got, ", "); text != want {
		d.Errorf("the cells are %s, want %s", text, want)
	}
}

func (d *responder) plans(want string) {
	d.Helper()
	g := d.Graph()
	plan := g.PlanUpdate(&d.ledger, g.NeedingRun(d.Notebook.Cells()), nil, "")
	var got []string
	if plan.Restart != "" {
		got = append(got, "restart")
	}
	for _, step := range plan.Steps {
		got = append(got, fmt.Sprint(step.Cell.Index()))
	}
	if text := strings.Join(got, " "); text != want {
		d.Errorf("the plan is %q, want %q", text, want)
	}
}

func (d *responder) refuses(index int, want Kind) {
	d.Helper()
	var got Kind
	if refusals, _ := d.Graph().Guard(&d.ledger, []*notebook.Cell{d.cell(index)}); len(refusals) > 0 {
		got = refusals[0].Kind
	}
	if got != want {
		d.Errorf("the guard says %q, want %q", got, want)
	}
}

func TestAnEditReachesOnlyWhatReadsIt(t *testing.T) {
	d := newResponder(t, "x = 1", "y = x", "print(y)", "z = 1")
	d.is("unrun, unrun, unrun, unrun")
	d.runAll("x=1", "x y=1", "y", "z=1")
	d.is("fresh, fresh, fresh, fresh")
	d.edit(0, "x = 2")
	d.is("stale (edited), stale (upstream), stale (upstream), fresh")
	d.plans("0 1 2")
	d.edit(0, "x = 1")
	d.edit(2, "print(y, y)")
	d.is("fresh, fresh, stale (edited), fresh")
	d.plans("2")
}

func TestTheSameValueFromOtherTextKeepsReadersFresh(t *testing.T) {
	d := newResponder(t, "x = 2", "print(x)")
	d.runAll("x=2", "x")
	d.edit(0, "x = 1 + 1")
	d.run(0, "x=2")
	d.is("fresh, fresh")
}

func TestAnotherValueFromTheSameTextMakesReadersStale(t *testing.T) {
	d := newResponder(t, "x = now()", "print(x)")
	d.runAll("x=1", "x")
	d.run(0, "x=2")
	d.is("fresh, stale (upstream)")
	d.plans("1")
}

func TestReapplied(t *testing.T) {
	d := newResponder(t, "a = []", "a.append(1)", "print(a)")
	d.runAll("a=0", "a a+1", "a")
	d.refuses(1, Reapplied)
	d.refuses(2, "")
	d.run(1, "a a+2")
	d.is("fresh, stale (reapplied), stale (upstream)")
	d.plans("0 1 2")
}

func TestOrder(t *testing.T) {
	d := newResponder(t, "x = 1", "y = x", "x = 2")
	d.runAll("x=1", "x y=1", "x=2")
	d.refuses(1, Order)
	d.run(1, "x y=2")
	d.is("fresh, stale (order), fresh")
	d.plans("0 1")
}

func TestOnlyARestartTakesAGhostAway(t *testing.T) {
	d := newResponder(t, "y = x")
	d.run(-1, "x=1")
	d.refuses(0, Ghost)
	d.run(0, "x y=1")
	d.is("stale (ghost)")
	d.plans("restart 0")
}

func TestDoubtAboutAnOpaqueValueIsUnknown(t *testing.T) {
	d := newResponder(t, "g = make()", "n = g.ask()")
	d.runAll("g=", "g g? n=1")
	d.refuses(1, "")
	d.run(1, "g g? n=2")
	d.is("fresh, unknown (upstream)")
}

func TestAChangedFile(t *testing.T) {
	d := newResponder(t, "x = open('f').read()", "print(x)")
	d.World = files{"file:f": "1"}
	d.runAll("file:f x=1", "x")
	d.World = files{"file:f": "2"}
	d.is("stale (file), stale (upstream)")
}

func TestOptionsThatNoCellSetsAnyMoreNeedARestart(t *testing.T) {
	for source, plan := range map[string]string{
		"configure(width=2)":   "0 1",
		"configure(height=1)":  "restart 0 1",
		"configure(widths=1)":  "restart 0 1",
		"# configure(width=1)": "restart 0 1",
	} {
		d := newResponder(t, "configure(width=1)", "show()")
		d.runAll("@lib:width", "@lib")
		d.edit(0, source)
		d.plans(plan)
	}
}

func TestACellThatListsTheVariablesMissesANewOne(t *testing.T) {
	d := newResponder(t, "x = 1", "print(dir())")
	d.runAll("x=1", "@variables x")
	d.edit(0, "x = 1; y = 2")
	d.run(0, "x=1 y=2")
	d.is("fresh, stale (upstream)")
}
