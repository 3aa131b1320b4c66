package verify

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
)

// Once a run's outputs are stored, reusing that run compares it with itself. What is different in each
// process would then seem to reproduce, so the next verify has to run it a second time.

var (
	setMaking = lazyregexp.Regexp(`(?m)(^|[^\w.])((frozen)?set\(|hash\(|\{\s*('[^'\n]*'|"[^"\n]*"|[A-Za-z_*][\w.]*)\s*,|\{[\w.()]+ for )|` +
		`\.keys\(\) *[-&|^]`)
	setHiding  = lazyregexp.Regexp(`\b(len\(|sorted\(|in )(set\(|\{)`)
	setLooping = lazyregexp.Regexp(`\bfor [\w, ()]+? in (set\(|\{)`)
)

// mayShowHashes reports whether code may show the order of a set. All copies of a kernel hash strings alike.
func mayShowHashes(source string) bool {
	return setLooping().MatchString(source) || setMaking().MatchString(setHiding().ReplaceAllString(source, ""))
}

func makesSet(stage session.Stage) bool {
	facts := stage.Report.Facts
	return facts != nil && slices.ContainsFunc(facts.Writes, func(w probe.Write) bool { return w.Type == "set" || w.Type == "frozenset" })
}

// maySeed recognises a module whose draws the probe takes for seeded, as it does not follow its calls.
func maySeed(source string) bool { return strings.Contains(source, "seed(") }

// markEchoes bars from reuse, when the outputs have been stored, the stage from which chance may have
// come into them. An output that was the same already has been given by two runs.
func (t *verification) markEchoes() {
	unconfirmed := func(stage session.Stage) bool {
		outputs, _, _ := stage.Outputs()
		return len(outputs) > 0 && !slices.ContainsFunc(t.result.Cells, func(c Cell) bool { return c.ID == stage.ID && c.Verdict == Same })
	}
	seed := t.call.Getenv("PYTHONHASHSEED")
	for i, stage := range t.stages {
		sources, cell := t.code.sourcesOf(stage), textview.CellName(t.doc.Cell(stage.ID))
		switch {
		case !slices.ContainsFunc(t.stages[i:], unconfirmed):
			return
		case (seed == "" || seed == "random") && (makesSet(stage) || slices.ContainsFunc(sources, mayShowHashes)):
			t.stages[0].Echo = cell + " uses a set or a hash, whose order is new in each kernel"
			return
		case slices.ContainsFunc(sources[1:], maySeed):
			t.stages[i].Echo = cell + " loads a module that may or may not have seeded its random numbers"
		}
		t.unconfirmed = t.unconfirmed || len(doubtsOf(stage)) > 0
	}
}

// echoesItself reports whether the run would pass only by comparing a copy of a kernel with that kernel. Code
// that is not known may show what was settled when the process began, such as a seed that it took on import.
func (t *verification) echoesItself() bool {
	return t.unconfirmed && t.reused > 0 && !t.in.Trust && t.result.Verdict == Reproduced
}
