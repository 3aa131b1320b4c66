package verify

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Cause is why a cell failed or differs.
type Cause string

// The causes.
const (
	HiddenState Cause = "hidden_state"
	Order       Cause = "order"
	Data        Cause = "data"
	Environment Cause = "environment"
	Randomness  Cause = "randomness"
	Edit        Cause = "edit"
	Prompt      Cause = "prompt"
	Model       Cause = "model"
	Unexplained Cause = "unknown"
)

// hintFor replaces the kernel's general advice where the fault is not in the cell's code.
func hintFor(cause Cause, e *kernel.Execution, hint string) string {
	hasOwnAdvice := slices.Contains([]string{"ModuleNotFoundError", "StdinNotImplementedError", kernel.ModelError}, e.Reply.ErrorName)
	if hint == "" || e.Status != kernel.Error || e.EndedEarly() || hasOwnAdvice {
		return hint
	}
	return cmp.Or(map[Cause]string{
		Data:        "check the data that it reads, and verify again",
		Environment: "check the interpreter and its packages, and verify again",
		Randomness:  "give it a seed, or a fixed value, and verify again",
		Order:       "move the cells into the order that they need, and verify again",
		HiddenState: "put what it needs into a cell above it, and verify again",
	}[cause], hint)
}

// An explainer finds causes in what the clean run was seen to do, and in the notebook as it was stored: in
// its stamps where it has them, and otherwise in its text and counts.
type explainer struct {
	doc                    *document.Document
	graph                  *freshness.Graph
	executions             map[string]*kernel.Execution // of the clean run, by cell ID
	python                 string
	version, storedVersion string       // of the language, without the patch level
	unseeded               map[int]bool // by index; nil until needed
}

func newExplainer(doc *document.Document, k *kernel.Kernel, executions map[*notebook.Cell]*kernel.Execution) *explainer {
	minor := func(info []byte) string {
		return regexp.MustCompile(`^\d+\.\d+`).FindString(rawjson.Decode(info).Get("version").Text())
	}
	x := &explainer{
		doc: doc, graph: doc.Subject().Graph(), executions: map[string]*kernel.Execution{},
		python: k.Choice.Python, version: minor(k.LanguageInfo), storedVersion: minor(doc.Metadata("language_info")),
	}
	for cell, e := range executions {
		x.executions[cell.ID()] = e
	}
	return x
}

func bindersBelow(doc *document.Document, c *notebook.Cell, variable string) []*notebook.Cell {
	return slices.DeleteFunc(slices.Clone(doc.Cells()[c.Index()+1:]), func(below *notebook.Cell) bool {
		return !freshness.Runs(below) || !pysource.Binds(below.Source(), variable)
	})
}

func (x *explainer) explain(c *notebook.Cell) (Cause, string) {
	e := x.executions[c.ID()]
	if cause, why := x.fromModel(c, e); cause != "" {
		return cause, why
	}
	if cause, why := x.fromError(c, e); cause != "" {
		return cause, why
	}
	if cause, why := x.fromVerdict(c); cause != "" {
		return cause, why
	}
	lineage := x.lineage(c)
	for _, guess := range []func(*notebook.Cell) (Cause, string){x.randomness, x.packages, x.outside, x.interpreter, x.order} {
		for _, from := range lineage {
			if cause, why := guess(from); cause != "" {
				return cause, why
			}
		}
	}
	if x.graph.Verdicts[c.Index()].State == freshness.Fresh {
		return Unexplained, "it ran before on the same inputs, so it depends on something that nbkeel does not see"
	}
	return x.byElimination(lineage)
}

// byElimination is for outputs of which nothing is recorded. Gaps in the counts are common, and an edit leaves no
// trace, so those explain a difference only where the code is too plain to have any other cause.
func (x *explainer) byElimination(lineage []*notebook.Cell) (Cause, string) {
	if slices.ContainsFunc(lineage, func(c *notebook.Cell) bool { return !x.isPlain(c) }) {
		return Unexplained, "nbkeel did not see the stored output being made; " +
			"other versions of packages, random draws, hidden state or an edit could each explain it"
	}
	for _, from := range lineage {
		if cause, why := x.counts(from); cause != "" {
			return cause, why
		}
	}
	return Edit, "it uses no package, data or chance, so its source, or one above, changed after it last ran"
}

// isPlain reports whether a cell is Python that gives the same result anywhere.
func (x *explainer) isPlain(c *notebook.Cell) bool {
	facts := pysource.Analyse(c.Source())
	return pysource.IsPython(x.doc.Language()) && !facts.Broken && x.sameLanguageVersion() &&
		!mayShowHashes(c.Source()) && !reachesOut().MatchString(c.Source())
}

var reachesOut = lazyregexp.Regexp(`(?m)\b(import|__import__|(id|open|input|eval|exec|get_ipython) *\()|(^|=)\s*[%!]`)

func (x *explainer) sameLanguageVersion() bool {
	return x.storedVersion == "" || x.storedVersion == x.version
}

func (x *explainer) fromError(c *notebook.Cell, e *kernel.Execution) (Cause, string) {
	if e.Status != kernel.Error || freshness.ExpectsError(c) {
		return "", ""
	}
	switch variable := e.MissingName(); {
	case variable != "":
		if below := bindersBelow(x.doc, c, variable); len(below) > 0 {
			return Order, fmt.Sprintf("`%s` is made only further down, in %s", variable, textview.CellName(below[0]))
		}
		if v := x.graph.Verdicts[c.Index()]; v.State == freshness.Unrun || len(v.Reasons) > 0 && v.Reasons[0].Kind == freshness.Edited {
			return Edit, fmt.Sprintf("its present source has never run, and no cell makes `%s`", variable)
		}
		return HiddenState, fmt.Sprintf("no cell makes `%s`: it came from deleted, changed or scratch code", variable)
	case slices.Contains([]string{"ModuleNotFoundError", "ImportError"}, e.Reply.ErrorName):
		return Environment, "a package that it imports is missing here, or has another version"
	case slices.Contains([]string{"FileNotFoundError", "PermissionError", "URLError", "HTTPError", "ConnectionError"}, e.Reply.ErrorName):
		return Data, "data that it reads can't be had"
	}
	return "", ""
}

// fromVerdict follows the reasons for which a cell was already known to be stale, up to the first.
func (x *explainer) fromVerdict(c *notebook.Cell) (Cause, string) {
	v := x.graph.Verdicts[c.Index()]
	if v.State == freshness.Unrun {
		return Edit, textview.CellName(c) + " is new, and had not run"
	}
	for _, reason := range v.Reasons {
		why, blamed := textview.CellName(c)+": "+reason.Text, x.doc.Cell(reason.Cell)
		cause := map[freshness.Kind]Cause{
			freshness.Edited: Edit, freshness.Ghost: HiddenState, freshness.Reapplied: HiddenState,
			freshness.Order: Order, freshness.File: Data, freshness.Env: Environment,
		}[reason.Kind]
		if cause != "" {
			return cause, why
		}
		if blamed != nil && blamed.Index() < c.Index() {
			if cause, why := x.fromVerdict(blamed); cause != "" {
				return cause, why
			}
		}
		if v.State == freshness.Stale {
			return x.fromUpstream(c, blamed, reason), why
		}
	}
	return "", ""
}

// fromUpstream names the cause where a cell read something else than a sound cell above it gives.
func (x *explainer) fromUpstream(c, blamed *notebook.Cell, reason freshness.Reason) Cause {
	read := x.doc.Stamps.Of(c).Reads[reason.Name]
	if blamed == nil || read.Cell != blamed.ID() {
		return Order
	}
	for _, from := range x.lineage(blamed) {
		if cause, _ := x.randomness(from); cause != "" && read.IsOutdated() {
			return cause
		}
	}
	if read.IsOutdated() {
		return Data
	}
	return Edit
}

// lineage lists a cell and all that it depends on, the nearest first.
func (x *explainer) lineage(c *notebook.Cell) []*notebook.Cell {
	cells, seen := []*notebook.Cell{c}, map[*notebook.Cell]bool{c: true, nil: true}
	for i := 0; i < len(cells); i++ {
		for _, need := range x.graph.Nodes[cells[i].Index()].Needs {
			if !seen[need.From] {
				cells, seen[need.From] = append(cells, need.From), true
			}
		}
	}
	return cells
}

func calls(c *notebook.Cell, pattern string) bool {
	matcher := regexp.MustCompile(pattern)
	return slices.ContainsFunc(pysource.Analyse(c.Source()).Calls, func(call pysource.Call) bool { return matcher.MatchString(call.Name) })
}

func (x *explainer) randomness(c *notebook.Cell) (Cause, string) {
	if x.unseeded == nil {
		x.unseeded = lint.UnseededCells(x.doc)
	}
	var seen probe.Determinism
	if e := x.executions[c.ID()]; e != nil {
		seen = *cmp.Or(e.Report.Determinism(), &seen)
	}
	switch {
	case x.unseeded[c.Index()] || slices.Contains(x.effects(c), "random"):
		return Randomness, textview.CellName(c) + " draws random numbers with no seed"
	case seen.Entropy != "":
		return Randomness, textview.CellName(c) + " uses " + seen.Entropy
	case seen.Clock != "", calls(c, `(^|\.)(now|utcnow|today|time|time_ns|perf_counter|monotonic|uuid[14]|urandom|getpid|token_hex)$`):
		return Randomness, textview.CellName(c) + " reads the clock, or another value that is new on each run"
	}
	return "", ""
}

// effects lists what a cell was seen to take from outside, in its stored run or in the clean one.
func (x *explainer) effects(c *notebook.Cell) []string {
	effects := slices.Clone(x.doc.Stamps.Of(c).Effects)
	if e := x.executions[c.ID()]; e != nil && e.Report.Facts != nil {
		effects = append(effects, e.Report.Facts.Effects...)
	}
	slices.Sort(effects)
	return slices.Compact(effects)
}

func (x *explainer) packages(c *notebook.Cell) (Cause, string) {
	versions := x.doc.Stamps.Of(c).Packages
	for _, p := range slices.Sorted(maps.Keys(versions)) {
		if now := evidence.Installed(x.python, p); now != "" && now != versions[p] {
			return Environment, fmt.Sprintf("it ran with %s %s, and here that is %s", p, versions[p], now)
		}
	}
	return "", ""
}

func (x *explainer) outside(c *notebook.Cell) (Cause, string) {
	if effects := slices.DeleteFunc(x.effects(c), func(effect string) bool { return effect == "random" }); len(effects) > 0 {
		return Data, fmt.Sprintf("%s takes input that nbkeel can't see: %s", textview.CellName(c), strings.Join(effects, ", "))
	}
	if !x.doc.Stamps.Of(c).Seen && calls(c, `(^|\.)(open|read_\w+|scan_\w+|load|loadtxt|genfromtxt|urlopen|connect|listdir|glob)$|^requests\.|^!$`) {
		return Data, textview.CellName(c) + " reads data from outside, which may have changed"
	}
	return "", ""
}

func (x *explainer) interpreter(c *notebook.Cell) (Cause, string) {
	if !x.doc.Stamps.Of(c).Seen && !x.sameLanguageVersion() && len(pysource.Analyse(c.Source()).Imports) > 0 {
		return Environment, fmt.Sprintf("it ran with Python %s and that time's packages, and here Python is %s", x.storedVersion, x.version)
	}
	return "", ""
}

// order finds a value that, going by the counts of a run elsewhere, came from another cell than in a clean run.
func (x *explainer) order(c *notebook.Cell) (Cause, string) {
	if x.doc.Stamps.Of(c).Seen {
		return "", ""
	}
	count := c.ExecutionCount()
	for _, need := range x.graph.Nodes[c.Index()].Needs {
		if need.From != nil && count > 0 && need.From.ExecutionCount() > count {
			return Order, fmt.Sprintf("%s ran before %s, going by their counts", textview.CellName(c), textview.CellName(need.From))
		}
		for _, below := range bindersBelow(x.doc, c, need.Name) {
			if n := below.ExecutionCount(); n > 0 && n < count && (need.From == nil || n > need.From.ExecutionCount()) {
				return Order, fmt.Sprintf("%s read `%s` from %s, which is below it, going by their counts",
					textview.CellName(c), need.Name, textview.CellName(below))
			}
		}
	}
	return "", ""
}

// counts goes by gaps and jumps in the counts of a run elsewhere.
func (x *explainer) counts(c *notebook.Cell) (Cause, string) {
	above, count := 0, c.ExecutionCount()
	for _, other := range x.doc.Cells()[:c.Index()] {
		above = max(above, other.ExecutionCount())
	}
	switch {
	case x.doc.Stamps.Of(c).Seen:
	case count > 1 && !slices.ContainsFunc(x.doc.Cells(), func(other *notebook.Cell) bool { return other.ExecutionCount() == count-1 }):
		return HiddenState, fmt.Sprintf("%s has count %d and no cell has %d, so code ran that the notebook does not show", textview.CellName(c), count, count-1)
	case count > 0 && count < above:
		return Order, textview.CellName(c) + " ran before a cell above it, going by their counts"
	case count > above+1:
		return Order, textview.CellName(c) + " ran after a cell below it, going by their counts"
	}
	return "", ""
}
