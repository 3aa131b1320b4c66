package evidence

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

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
	Pinned    bool   `json:"pinned"`           // by a flag, so that the settings' Python does not count
	Joined    bool   `json:"joined,omitempty"` // it is a person's kernel, which no setting reaches
	Server    string `json:"server,omitempty"` // on whose machine it is
	Cwd       string `json:"cwd,omitempty"`    // from the workspace's root, if it is not the notebook's folder
	// CwdSetting is the folder that the settings named then. A flag may have gone before it.
	CwdSetting string `json:"cwd_setting,omitempty"`
}

// CwdUnder returns the folder that a kernel in this one's place would work in. A flag holds until the setting is changed.
func (in Interpreter) CwdUnder(setting string) string {
	if in.Joined || setting == in.CwdSetting {
		return in.Cwd
	}
	return setting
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
