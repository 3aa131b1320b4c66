package verify

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/notebook"
)

// The uses of a path that verify adds to the probe's.
const (
	madeFolder = "folder"  // it was made, if it was not there
	lookedFor  = "present" // only whether it is there matters
)

// tracedUses are the probe's uses of a path for which stateOf covers all that the use can find.
var tracedUses = []string{"read", "write", "append", "list", "module", "exists", "size", "stat"}

// unknown matches no state of any path.
const unknown = ""

func filesOf(stage session.Stage) []probe.File {
	if facts := stage.Report.Facts; facts != nil {
		return slices.Concat(facts.Files, facts.Modules)
	}
	return nil
}

// stateOf is stricter than a stamp's token, which must travel: hidden files, the order of a listing
// and permissions count too.
func stateOf(path, use string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return freshness.Absent
	case use == "list":
		return listing(path)
	case use == "stat":
		return fmt.Sprint(info.Mode(), info.Size(), info.ModTime().UnixNano())
	case info.IsDir() || use == lookedFor || use == "exists" || use == "append":
		return info.Mode().String()
	case !info.Mode().IsRegular():
		return unknown
	}
	return info.Mode().String() + evidence.Token(path)
}

func listing(path string) string {
	dir, err := os.Open(path)
	if err != nil {
		return unknown
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(-1)
	return fmt.Sprint(entries)
}

// traces records the disk as a stage has just left it.
func (t *verification) traces(stage session.Stage) (traces []session.Trace) {
	if stage.Report.Facts == nil {
		return nil
	}
	for _, f := range filesOf(stage) {
		if f.Use == "exists" && t.isLibrarysCheck(stage, f.Path) {
			continue
		}
		trace := session.Trace{Path: f.Path, Use: f.Use, State: stateOf(f.Path, f.Use), Existed: f.Signature != freshness.Absent}
		if f.Use == "append" && t.madeAnew(stage, f.Path) {
			trace.Content = stateOf(f.Path, "write")
		}
		changed := evidence.Signature(f.Path) != f.Signature || f.Use == "list" && changesListing(stage, f.Path)
		if changed && !f.Changes() {
			trace.State = unknown // what it read is gone
		}
		traces = append(traces, trace)
	}
	for _, path := range stage.Report.Facts.Folders {
		traces = append(traces, session.Trace{Path: path, Use: madeFolder, State: stateOf(path, madeFolder)})
	}
	for _, path := range stage.Observed.SystemFiles.Read {
		use := "read"
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			use = "list"
		}
		traces = append(traces, session.Trace{Path: path, Use: use, State: stateOf(path, use)})
	}
	for _, path := range t.implied(stage) {
		traces = append(traces, session.Trace{Path: path, Use: lookedFor, State: stateOf(path, lookedFor)})
	}
	return traces
}

// isLibrarysCheck recognises a known library's look at a file that it goes on to write, whatever it finds.
func (t *verification) isLibrarysCheck(stage session.Stage, path string) bool {
	asks := func(s session.Stage) bool {
		return slices.ContainsFunc(t.code.sourcesOf(s), func(source string) bool {
			return slices.ContainsFunc(t.code.uses(source), func(u use) bool { return u.hazard == checks })
		})
	}
	return slices.ContainsFunc(filesOf(stage), func(f probe.File) bool { return f.Path == path && f.Use == "write" }) &&
		len(doubtsOf(stage)) == 0 && !asks(stage) && !slices.ContainsFunc(t.stages, asks)
}

// madeAnew spares the hashing of a log, which may be long.
func (t *verification) madeAnew(stage session.Stage, path string) bool {
	isLog, seen := logsOf(t.stages)[path]
	return seen && !isLog || slices.ContainsFunc(filesOf(stage), func(f probe.File) bool { return f.Path == path && f.Use == "write" })
}

// implied lists the files that would have been loaded had they been there.
func (t *verification) implied(stage session.Stage) (paths []string) {
	for _, source := range t.code.sourcesOf(stage) {
		for _, name := range importedNames(source) {
			paths = append(paths, filepath.Join(t.doc.Dir(), name+".py"), filepath.Join(t.doc.Dir(), name, "__init__.py"))
		}
	}
	return append(paths, filepath.Join(t.doc.Dir(), ".env"), filepath.Join(t.doc.Dir(), "matplotlibrc"))
}

func changesListing(stage session.Stage, dir string) bool {
	facts := stage.Report.Facts
	return slices.ContainsFunc(facts.Folders, func(path string) bool { return filepath.Dir(path) == dir }) ||
		slices.ContainsFunc(facts.Files, func(f probe.File) bool {
			return filepath.Dir(f.Path) == dir && (f.Signature == freshness.Absent) != (evidence.Signature(f.Path) == freshness.Absent)
		})
}

func createsFile(stage session.Stage) bool {
	return slices.ContainsFunc(stage.Traces, func(t session.Trace) bool { return t.Use == "write" && !t.Existed && t.State != freshness.Absent })
}

func cwdOf(stage session.Stage) (info os.FileInfo) {
	if facts := stage.Report.Facts; facts != nil {
		info, _ = os.Stat(facts.Cwd)
	}
	return info
}

// cwdReplaced matters as a checkpoint stays in its folder when another takes that folder's name.
func cwdReplaced(stage session.Stage) bool { return !os.SameFile(stage.Cwd, cwdOf(stage)) }

// A disk gives the present state of paths, and looks at each once.
type disk map[[2]string]string

func (d disk) holds(t session.Trace) bool {
	key := [2]string{t.Path, t.Use}
	if _, known := d[key]; !known {
		d[key] = stateOf(t.Path, t.Use)
	}
	return t.State != unknown && d[key] == t.State
}

// isAsAfter reports whether running the stages now would find and leave each path as they did. A log,
// which is only added to, is let off as long as it is there and nothing reads it.
func (d disk) isAsAfter(stages []session.Stage) bool {
	left, logs := map[string]session.Trace{}, logsOf(stages)
	for _, stage := range stages {
		for _, t := range stage.Traces {
			_, own := left[t.Path]
			switch {
			case t.Use == "write" && !own && t.Existed && t.State == freshness.Absent:
				return false // it can't be removed twice
			case t.Use == "append" && own && !logs[t.Path]:
				t.Use, t.State = "write", t.Content
				left[t.Path] = t
			case t.Use == "write" || t.Use == "append" || t.Use == madeFolder:
				left[t.Path] = t
			case logs[t.Path] || (!own || t.Use == "list") && !d.holds(t):
				return false
			}
		}
	}
	for _, t := range left {
		if !d.holds(t) {
			return false
		}
	}
	return true
}

// logsOf finds the files that the stages add to without having made them anew.
func logsOf(stages []session.Stage) map[string]bool {
	logs := map[string]bool{}
	for _, stage := range stages {
		for _, t := range stage.Traces {
			if _, seen := logs[t.Path]; !seen && (t.Use == "write" || t.Use == "append") {
				logs[t.Path] = t.Use == "append"
			}
		}
	}
	return logs
}

// readsReusedLog reports whether a cell has read a file that a reused cell would have added to.
func (t *verification) readsReusedLog() bool {
	logs := logsOf(t.stages[:t.reused])
	return slices.ContainsFunc(t.stages[t.reused:], func(s session.Stage) bool {
		return slices.ContainsFunc(filesOf(s), func(f probe.File) bool { return logs[f.Path] && !f.Changes() })
	})
}

// mayReadLogUnseen reports whether a cell below might read a log of the stages where the probe can't see.
func (t *verification) mayReadLogUnseen(stages []session.Stage) bool {
	return !t.in.Trust && slices.Contains(slices.Collect(maps.Values(logsOf(stages))), true) &&
		slices.ContainsFunc(t.cells()[len(stages):], func(c *notebook.Cell) bool {
			return slices.ContainsFunc(t.code.uses(c.Source()), use.readsUnseen)
		})
}

func (u use) readsUnseen() bool {
	return u.hazard == reads || u.hazard == measures || u.Name == "!" || u.full == "os.system" || strings.HasPrefix(u.full, "subprocess.")
}
