package evidence

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

// A World implements freshness.World for one notebook. It looks at each thing once, until Refresh.
type World struct {
	File string // the notebook's
	Dir  string // what paths in its stamps start from
	// Interpreter returns the Python that the user has named for the notebook, or "".
	Interpreter func() string
	// Basis, if set, is told of each file before it is looked at.
	Basis *Basis

	tokens  map[string]string
	trees   map[string]Tree
	history *RunLog
	named   *string
}

// Refresh forgets what files held, as code has run.
func (w *World) Refresh() { w.tokens, w.trees = nil, nil }

// Token implements freshness.World.
func (w *World) Token(name string) string {
	path := pathOf(w.Dir, name)
	w.Basis.Note(path, path+sqliteLog, path+duckdbLog)
	return w.remember(name, func(string) string {
		switch name[:strings.IndexByte(name, ':')+1] {
		case freshness.DirPrefix:
			return Token(path)
		case freshness.ExistsPrefix, freshness.SizePrefix, freshness.StatPrefix:
			return MetadataToken(name, Signature(path))
		case freshness.CodePrefix:
			return ReadModule(path).TokenFor(freshness.CodeUseOf(name))
		case freshness.FilesPrefix:
			return w.tree(name).Token()
		}
		return FileToken(path)
	})
}

// pathOf returns the file or folder that a name in a stamp stands for.
func pathOf(dir, name string) string {
	path := filepath.FromSlash(freshness.PathOf(name))
	if !filepath.IsAbs(path) {
		return filepath.Join(dir, path)
	}
	return path
}

func (w *World) remember(path string, look func(string) string) string {
	if w.tokens == nil {
		w.tokens = map[string]string{}
	}
	if w.tokens[path] == "" {
		w.tokens[path] = look(path)
	}
	return w.tokens[path]
}

// A RunLog is what this machine alone knows of a notebook's runs. It is a cache: without it, cells
// count as having run on another machine.
type RunLog struct {
	Version      int                `json:"version"`
	Interpreters []Interpreter      `json:"interpreters"` // the last is that of the latest kernel
	Cells        map[string]CellRun `json:"cells"`
	// Variables has the hash of the latest value of each environment variable and credential that a cell has read.
	Variables map[string]string `json:"variables,omitempty"`
}

const historyVersion = 1

// An Interpreter is a Python as it was when a kernel started.
type Interpreter struct {
	Path      string `json:"path"`
	Signature string `json:"signature"`
	Pinned    bool   `json:"pinned"` // by a flag, so that settings don't count
}

// A CellRun is one cell's last run.
type CellRun struct {
	Source      string            `json:"source"` // the hashes in the stamp that it left
	Outputs     string            `json:"outputs"`
	Seconds     float64           `json:"seconds"`
	Interpreter int               `json:"interpreter"`
	Packages    []Package         `json:"packages,omitempty"`
	Variables   map[string]string `json:"variables,omitempty"` // as it read them
	// Also has the pairs of hashes in the stamps that edits have made from that one, which left what the cell does as it was.
	Also []string `json:"also,omitempty"`
}

// A Package is an installed package as it was when a kernel imported it.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	File    string `json:"file"`
	Token   string `json:"token"`
	Record  string `json:"record,omitempty"` // the installer's folder, whose name has the version
}

// Changed reports whether the package on disk is no longer that one.
func (p Package) Changed() bool {
	return Token(p.File) != p.Token || p.Record != "" && Signature(p.Record) == freshness.Absent
}

func (w *World) historyPath() string {
	return filepath.Join(statedir.Root(), "history", string(identity.Notebook(w.File))+".json")
}

// History returns the notebook's history, which Note adds to.
func (w *World) History() *RunLog {
	if w.history == nil {
		w.Basis.Note(w.historyPath())
		text, _ := os.ReadFile(w.historyPath())
		w.history = historyIn(text)
	}
	return w.history
}

type decoded struct {
	text []byte
	RunLog
}

// lastDecoded is mostly what the next call of a daemon or a server reads.
var lastDecoded atomic.Pointer[decoded]

func historyIn(text []byte) *RunLog {
	last := lastDecoded.Load()
	if last == nil || !bytes.Equal(last.text, text) {
		last = &decoded{text, *decodeHistory(text)}
		lastDecoded.Store(last)
	}
	return &RunLog{last.Version, slices.Clone(last.Interpreters), maps.Clone(last.Cells), maps.Clone(last.Variables)}
}

// decodeHistory reads the cells by hand, as every status and edit waits for all of them.
func decodeHistory(text []byte) *RunLog {
	file := rawjson.Decode(text)
	h := &RunLog{Version: historyVersion, Cells: map[string]CellRun{}}
	if version, _ := file.Get("version").Int(); version != historyVersion || json.Unmarshal(file.Peek("interpreters"), &h.Interpreters) != nil {
		return h
	}
	_ = json.Unmarshal(file.Peek("variables"), &h.Variables) // without them, the cells that read any are stale
	for id, fields := range rawjson.Scan(file.Peek("cells")) {
		var run CellRun
		for name, value := range rawjson.Scan(fields) {
			switch string(name) {
			case "source":
				run.Source = rawjson.Text(value)
			case "outputs":
				run.Outputs = rawjson.Text(value)
			case "seconds":
				run.Seconds, _ = strconv.ParseFloat(string(value), 64)
			case "interpreter":
				run.Interpreter, _ = strconv.Atoi(string(value))
			case "variables":
				_ = json.Unmarshal(value, &run.Variables)
			case "also":
				run.Also = rawjson.Raw(value).Strings()
			case "packages":
				run.Packages = decodePackages(value)
			}
		}
		h.Cells[string(id)] = run
	}
	return h
}

func decodePackages(text []byte) (packages []Package) {
	_ = json.Unmarshal(text, &packages) // a damaged cache only makes a change go unnoticed
	return packages
}

// Note adds a cell's run in an interpreter.
func (h *RunLog) Note(cellID string, run CellRun, in Interpreter) {
	if n := len(h.Interpreters); n == 0 || h.Interpreters[n-1] != in {
		h.Interpreters = append(h.Interpreters, in)
	}
	run.Interpreter = len(h.Interpreters) - 1
	h.Cells[cellID] = run
	if h.Variables == nil {
		h.Variables = map[string]string{}
	}
	maps.Copy(h.Variables, run.Variables)
}

// SaveHistory keeps the history of the cells that are still there. Failing to loses only a cache.
func (w *World) SaveHistory(present func(cellID string) bool) {
	for id := range w.History().Cells {
		if !present(id) {
			delete(w.history.Cells, id)
		}
	}
	text, _ := json.Marshal(w.history)
	if _, err := statedir.Dir("history"); err == nil {
		_ = atomicfile.Write(w.historyPath(), bytes.NewReader(text))
	}
}

// RanHere returns a cell's run on this machine, if that is the one that its stamp is from.
func (w *World) RanHere(cellID string, stamp *freshness.Stamp) (CellRun, bool) {
	run, ok := w.History().Cells[cellID]
	same := run.Source == stamp.Source && run.Outputs == stamp.Outputs || slices.Contains(run.Also, stamp.Source+stamp.Outputs)
	return run, ok && same && 0 <= run.Interpreter && run.Interpreter < len(w.history.Interpreters)
}

// Carry has a rewritten stamp rest on the packages and the interpreter of the runs that it was made from.
func (h *RunLog) Carry(cellID string, stamp *freshness.Stamp, from []CellRun) {
	if len(from) == 0 {
		return
	}
	run := from[0]
	run.Variables = maps.Collect(maps.All(run.Variables))
	for _, other := range from[1:] {
		run.Seconds, run.Packages = run.Seconds+other.Seconds, slices.Concat(run.Packages, other.Packages)
		maps.Copy(run.Variables, other.Variables)
	}
	run.Also = append(slices.Clip(run.Also), stamp.Source+stamp.Outputs)
	h.Cells[cellID] = run
}

// EnvironmentChange implements freshness.World.
func (w *World) EnvironmentChange(cellID string, stamp *freshness.Stamp) (name, how string) {
	run, ok := w.RanHere(cellID, stamp)
	if !ok {
		return "", ""
	}
	if how := w.interpreterChange(w.history.Interpreters[run.Interpreter]); how != "" {
		return "python", how
	}
	for _, p := range run.Packages {
		if w.Basis.Note(p.File, p.Record); p.Changed() {
			return p.Name, fmt.Sprintf("it imported %s, which has changed since", strings.TrimSpace(p.Name+" "+p.Version))
		}
	}
	return w.variableChange(run)
}

func (w *World) interpreterChange(then Interpreter) string {
	if then.Path == "" {
		return ""
	}
	now := w.history.Interpreters[len(w.history.Interpreters)-1]
	if w.named == nil {
		if w.named = new(string); w.Interpreter != nil && !now.Pinned {
			*w.named = w.Interpreter()
		}
	}
	if *w.named != "" {
		now.Path = *w.named
	}
	w.Basis.Note(then.Path)
	switch {
	case filepath.Dir(now.Path) != filepath.Dir(then.Path):
		return fmt.Sprintf("it ran in %s, and the interpreter is now %s", then.Path, now.Path)
	case w.remember("\x00"+then.Path, func(string) string { return Signature(then.Path) }) != then.Signature:
		return fmt.Sprintf("the interpreter %s has changed since it ran", then.Path)
	}
	return ""
}

// Installed returns the version of a package in an interpreter's environment, or "" if it can't tell.
func Installed(python, name string) string {
	for _, site := range []string{"lib/python*/site-packages", "Lib/site-packages"} {
		folders, _ := filepath.Glob(filepath.Join(filepath.Dir(filepath.Dir(python)), site))
		for _, folder := range folders {
			entries, _ := os.ReadDir(folder)
			for _, entry := range entries {
				record, isRecord := strings.CutSuffix(entry.Name(), ".dist-info")
				if dist, version, _ := strings.Cut(record, "-"); isRecord && (strings.EqualFold(dist, name) || name == "sklearn" && dist == "scikit_learn") {
					return version
				}
			}
		}
	}
	return ""
}
