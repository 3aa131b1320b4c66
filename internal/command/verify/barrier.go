package verify

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/command/lint"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// barrier says why a cell's run can't stand for another run of it, or returns "".
func (t *verification) barrier(cell *notebook.Cell, stage session.Stage) string {
	facts := stage.Report.Facts
	if facts == nil || !stage.Stamp.Seen {
		return "could not be followed"
	}
	sources := t.code.sourcesOf(stage)
	switch {
	case canChange(stage, sources):
		return "has an output that later cells can change"
	case t.in.Trust:
		return ""
	case slices.Contains(facts.Effects, "random") || t.unseeded()[cell.Index()]:
		return "draws random numbers with no seed"
	case len(facts.Effects) > 0:
		return "takes input that nbkeel can't see: " + strings.Join(facts.Effects, ", ")
	}
	if why := cmp.Or(changingInput(stage), unfollowedFiles(stage)); why != "" {
		return why
	}
	for _, source := range sources {
		if why := t.code.barrier(source, stage); why != "" {
			return why
		}
	}
	if readsUnseen(stage) {
		return "runs native code whose use of files could not all be seen"
	}
	if t.clockMatters(stage) {
		return "reads the clock, which is new on each run"
	}
	return ""
}

// changingInput names what a stage was seen to take that no agreement between runs can vouch for.
func changingInput(stage session.Stage) string {
	seen := stage.Report.Determinism()
	switch others := stage.Report.Facts.Outside.Others; {
	case seen == nil:
		return "could not be followed"
	case seen.Entropy != "":
		return "uses " + seen.Entropy + ", which is new on each run"
	case seen.Clock != "":
		return "reads the clock, through " + seen.Clock
	case slices.Contains(others, "subprocess"), slices.Contains(others, "worker processes"):
		return "uses other processes"
	case slices.Contains(others, "network"):
		return "uses the network"
	}
	return ""
}

// unfollowedFiles says which of a stage's files can't be checked for changes.
func unfollowedFiles(stage session.Stage) string {
	if file := stage.Observed.SystemFiles.Volatile; file != "" {
		return "looks at " + file + ", which nbkeel does not follow"
	}
	if checked := stage.Report.Facts.CheckedResults; len(checked) > 0 {
		return "looks at " + filepath.Base(checked[0]) + " and then changes it, so it may do otherwise the second time"
	}
	for _, f := range stage.Report.Facts.Files {
		switch {
		case f.Use == "database":
			return "uses a database"
		case f.Updates && f.Signature != freshness.Absent && !f.Inferred:
			return "changes " + filepath.Base(f.Path) + " in a way that may do otherwise the second time"
		case !slices.Contains(tracedUses, f.Use):
			return "uses " + filepath.Base(f.Path) + " in a way that nbkeel does not follow"
		}
	}
	return ""
}

// readsUnseen reports whether a stage's stamp has whole folders in the place of the files that native code used.
func readsUnseen(stage session.Stage) bool {
	return stage.Report.Facts.Native.Level != "" && slices.ContainsFunc(stage.Files, func(f freshness.FileUse) bool {
		return strings.HasPrefix(f.Name, freshness.TreePrefix) || strings.HasPrefix(f.Name, freshness.OutlinePrefix)
	})
}

func (t *verification) unseeded() map[int]bool {
	if t.unseededCells == nil {
		t.unseededCells = lint.UnseededCells(t.doc)
	}
	return t.unseededCells
}

func canChange(stage session.Stage, sources []string) bool {
	outputs, _, version := stage.Outputs()
	return version != stage.Version ||
		slices.ContainsFunc(sources, func(s string) bool { return strings.Contains(s, "display_id") || strings.Contains(s, "DisplayHandle") }) ||
		slices.ContainsFunc(outputs, func(o notebook.Output) bool { return o.Data[jupyter.WidgetView] != nil })
}

// fleeting finds the variables that may differ between the shells of two verifies, and the system's own folders.
var fleeting = lazyregexp.Regexp(`['"]((?:PWD|OLDPWD|SHLVL|COLUMNS|LINES|NBKEEL_AGENT)\b|(?:/(?:proc|sys|etc|dev/shm|usr/share)|` +
	`(?:~/)?\.config)\b[\w/.-]*|/dev/u?random)`)

func (c *codebase) barrier(source string, stage session.Stage) string {
	if c.add(source).Broken {
		return "can't be parsed"
	}
	if found := fleeting().FindStringSubmatch(source); found != nil {
		return "looks at " + found[1] + ", which nbkeel does not follow"
	}
	if globsUnseen(source) {
		return "calls glob, and nbkeel can't see all the places where that looks"
	}
	if c.movesPath && (strings.Contains(source, "ImportError") || strings.Contains(source, "ModuleNotFoundError")) {
		return "tries an import, and nbkeel can't see all the places where that looks"
	}
	for _, u := range c.uses(source) {
		if u.hazard == seedless && (u.Bare || strings.Contains(source, u.Name+"(None)")) {
			u.hazard = novel
		}
		if why := u.barrier(source, stage); why != "" {
			return "calls " + strings.TrimPrefix(u.Name, ".") + ", " + why
		}
	}
	return ""
}

func (u use) barrier(source string, stage session.Stage) string {
	switch h := u.hazard; {
	case h == novel:
		return "which is new on each run"
	case h == leaves && !u.staysInMemory():
		return "which may reach a database, a process or something else that nbkeel can't see"
	case h == detaches && !strings.Contains(source, ".join()") && !strings.Contains(source, ".result()"):
		return "whose work may go on after the cell"
	case h == reads && !u.names(stage, "read"), h == writes && !u.names(stage, "write"), h == measures, slices.Contains(u.Keywords, "dir_fd"):
		return "and nbkeel can't see what that finds or leaves on the disk"
	case h == arranges && !u.ensuresFolder(source), h == removes && createsFile(stage), u.createsOnce():
		return "which may do otherwise the second time"
	}
	return ""
}

// names reports whether a call names, in so many words, one file that the stage was seen to use so.
func (u use) names(stage session.Stage, how string) bool {
	return len(u.Strings) > 0 && slices.ContainsFunc(stage.Report.Facts.Files, func(f probe.File) bool {
		return f.Use == how && strings.HasSuffix(f.Path, "/"+strings.TrimLeft(path.Clean(u.Strings[0]), "./"))
	})
}

func (u use) staysInMemory() bool {
	return u.full == "sqlite3.connect" && slices.Equal(u.Strings, []string{":memory:"})
}

var (
	globbing = lazyregexp.Regexp(`\bi?glob\(.*`)
	// This is the end of a pattern with a wildcard in each part after the first that has one.
	listedPattern = lazyregexp.Regexp(`^[^*?]*([*?][\w.-]*(/[\w.-]*)?)*[*?][\w.-]*['"]\)*(, *recursive|\))`)
)

// globsUnseen recognises a pattern that may be like */data.csv, whose last part is looked up and not listed.
func globsUnseen(source string) bool {
	return slices.ContainsFunc(globbing().FindAllString(source, -1), func(call string) bool { return !listedPattern().MatchString(call) })
}

func (u use) ensuresFolder(source string) bool {
	return slices.Contains(u.Keywords, "exist_ok") && !strings.Contains(source, "exist_ok=False")
}

func (u use) createsOnce() bool {
	return pysource.LastPart(u.full) == "touch" && !u.Bare ||
		pysource.LastPart(u.full) == "open" && slices.ContainsFunc(u.Strings, func(s string) bool { return strings.Trim(s, "bt+") == "x" })
}
