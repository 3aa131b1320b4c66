package verify

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
)

// A codebase is the user's own code in a run: the cells, and the modules and scripts that they load.
type codebase struct {
	facts   map[string]*pysource.Facts // by source
	imports map[string][]string        // all that a name stands for anywhere, as a function may use a later import
	own     map[string]bool            // the names of functions and modules
	files   map[string]string          // sources, by path

	movesPath bool     // sys.path
	starred   []string // the modules of import *
}

// A use is a call, or a mention of an imported function that is called under another name.
type use struct {
	pysource.Call
	full   string // as numpy.random.seed is to np.random.seed
	hazard hazard
}

var (
	definition = lazyregexp.Regexp(`\b(?:def|class) +(\w+)`)
	handedOn   = lazyregexp.Regexp(`(?m)(?:[=(,:\[]|\breturn)\s*([A-Za-z_][\w.]*) *(?:$|[,;)\]}#])`)
	importing  = lazyregexp.Regexp(`(?m)^\s*(?:from +([\w.]+) +import *(\([^)]*\)|.*)|import +(.*))`)
)

func newCodebase() *codebase {
	return &codebase{facts: map[string]*pysource.Facts{}, imports: map[string][]string{}, own: map[string]bool{}, files: map[string]string{}}
}

func (c *codebase) add(source string) *pysource.Facts {
	facts, known := c.facts[source]
	if known {
		return facts
	}
	facts = pysource.Analyse(source)
	c.facts[source] = facts
	c.movesPath = c.movesPath || strings.Contains(source, "sys.path")
	for _, found := range importing().FindAllStringSubmatch(source, -1) {
		if strings.HasPrefix(found[2], "*") {
			c.starred = append(c.starred, found[1])
		}
	}
	for name, full := range facts.Imports {
		c.imports[name] = append(c.imports[name], full)
	}
	for _, found := range definition().FindAllStringSubmatch(source, -1) {
		c.own[found[1]] = true
	}
	return facts
}

// sourcesOf returns a stage's source, and those of the modules and scripts that it loaded.
func (c *codebase) sourcesOf(stage session.Stage) []string {
	sources := []string{stage.Source}
	for _, f := range filesOf(stage) {
		if filepath.Ext(f.Path) != ".py" {
			continue
		}
		if _, known := c.files[f.Path]; !known {
			text, _ := os.ReadFile(f.Path)
			c.files[f.Path] = string(text)
			c.own[strings.TrimSuffix(filepath.Base(f.Path), ".py")], c.own[filepath.Base(filepath.Dir(f.Path))] = true, true
			c.add(string(text))
		}
		sources = append(sources, c.files[f.Path])
	}
	return sources
}

// uses looks in functions' bodies too, as any later cell may call them.
func (c *codebase) uses(source string) (uses []use) {
	calls := c.add(source).AllCalls()
	for _, found := range handedOn().FindAllStringSubmatch(importing().ReplaceAllString(source, ""), -1) {
		if c.imports[firstPart(found[1])] != nil {
			calls = append(calls, pysource.Call{Name: found[1], Spreads: true})
		}
	}
	for _, call := range calls {
		if !call.Assigns {
			uses = append(uses, c.resolve(call)...)
		}
	}
	return uses
}

func (c *codebase) resolve(call pysource.Call) (uses []use) {
	root := firstPart(call.Name)
	stands := c.imports[root]
	if stands == nil {
		stands = []string{root}
		for _, module := range c.starred {
			stands = append(stands, module+"."+root)
		}
	}
	for _, meant := range stands {
		u, library := use{Call: call, full: meant + call.Name[len(root):]}, ""
		if c.imports[root] != nil && !c.own[firstPart(meant)] {
			library = firstPart(meant)
		}
		u.hazard = hazardOf(u.full, library)
		// A load_data of the user's own is judged by its body.
		if (u.hazard == reads || u.hazard == writes) && library == "" && c.own[pysource.LastPart(u.full)] {
			u.hazard = harmless
		}
		uses = append(uses, u)
	}
	return uses
}

// importedNames lists the top-level modules that code tries to import.
func importedNames(source string) (names []string) {
	for _, found := range importing().FindAllStringSubmatch(source, -1) {
		for item := range strings.SplitSeq(found[1]+found[3], ",") {
			if words := strings.Fields(item); len(words) > 0 && firstPart(words[0]) != "" {
				names = append(names, firstPart(words[0]))
			}
		}
	}
	return names
}

// statements splits code at the top level.
func statements(source string) []string {
	var all []string
	statement := ""
	for line := range strings.Lines(source) {
		word, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), ":", " "), " ")
		if !slices.Contains([]string{"", "else", "elif", "except", "finally"}, word) && line[0] != '\t' && !pysource.Analyse(statement).Broken {
			all, statement = append(all, statement), ""
		}
		statement += line
	}
	return append(all, statement)
}
