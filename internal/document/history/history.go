// Package history keeps each notebook's history on this machine: who did what, and what the cells
// were before, so that it can be undone.
//
// A notebook's undo history is a folder. log.jsonl has a line for each save, and a file beside it has the
// cells as they were before and after that save. Writers hold the notebook's lock.
//
// It is plain files so that an edit opens no database.
package history

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

const version = 1

// OutsideSave is the Op of another program's save that dropped recorded work.
const OutsideSave = "save"

// Past either bound, the older half of an undo history goes.
const (
	maxLog    = 4 << 20
	maxBodies = 512 << 20
)

// An Action is one use of an operation on a notebook.
type Action struct {
	ID   string    `json:"id"`
	Op   string    `json:"op"`
	Who  string    `json:"who"`
	Time time.Time `json:"time"`
	// Text is a mark's name, or scratch code.
	Text string `json:"text,omitempty"`
	// Reverts has the actions that an undo or a redo took back.
	Reverts []string `json:"reverts,omitempty"`
}

// NewAction begins an action.
func NewAction(op, who string) Action {
	return Action{ID: strings.ToLower(rand.Text()[:8]), Op: op, Who: who, Time: time.Now().UTC().Truncate(time.Second)}
}

// Parts are hashes of the parts of a cell that can be taken back one without the other.
type Parts struct {
	Source  string `json:"source"`
	Outputs string `json:"outputs"`
	Rest    string `json:"rest"`
}

// A Change is what an action did to one cell.
type Change struct {
	Cell  string `json:"cell"`
	Index int    `json:"index"`           // where it stood before, or -1 if the action added it
	Above string `json:"above,omitempty"` // the cell that stood above it then
	Moved bool   `json:"moved,omitempty"`
	After *Parts `json:"after,omitempty"` // nil if the action deleted it
	Body  string `json:"body,omitempty"`  // the file that has it as it was
	Span  [3]int `json:"span,omitzero"`   // where in that file the cell begins, its stamp begins, and both end
	Sum   uint32 `json:"sum,omitempty"`   // the CRC-32 of that span
	Left  *Left  `json:"left,omitempty"`  // nil if the action deleted it
}

// A Left is where and how an action left a cell, with the meanings that the fields have in a Change.
type Left struct {
	Index int    `json:"index"`
	Above string `json:"above,omitempty"`
	Body  string `json:"body,omitempty"`
	Span  [3]int `json:"span,omitzero"`
	Sum   uint32 `json:"sum,omitempty"`
}

// Inverse returns the change that takes this one back. was is the cell before it, or nil if it added the cell.
func (c Change) Inverse(was *Parts) Change {
	inverse := Change{Cell: c.Cell, Index: -1, Moved: c.Moved, After: was}
	if c.Left != nil {
		inverse.Index, inverse.Above, inverse.Body, inverse.Span, inverse.Sum = c.Left.Index, c.Left.Above, c.Left.Body, c.Left.Span, c.Left.Sum
	}
	if c.Index >= 0 {
		inverse.Left = &Left{c.Index, c.Above, c.Body, c.Span, c.Sum}
	}
	return inverse
}

// A Before is a cell as it once was, to the byte.
type Before struct {
	Cell, Stamp []byte
}

// An Entry is an action with all its changes.
type Entry struct {
	Version int `json:"v"`
	Action
	Changes  []Change          `json:"changes,omitempty"`
	Metadata map[string][]byte `json:"metadata,omitempty"` // the notebook's entries that it changed, as they were
	Bytes    int               `json:"bytes,omitempty"`    // of the body

	Undone   bool `json:"-"`
	reverted []*Entry
}

// A Log is one notebook's.
type Log struct {
	file string
	id   identity.ID
}

// Of returns the undo history of the notebook in a file.
func Of(file string) *Log { return &Log{file, identity.Notebook(file)} }

func (l *Log) folder() string { return filepath.Join("journal", string(l.id)) }

func (l *Log) path(name string) string {
	return filepath.Join(statedir.Root(), l.folder(), name)
}

// makeFolder makes one in the undo history's folder, or that itself for "".
func (l *Log) makeFolder(name string) (string, error) {
	identity.KeepNotebook(l.file)
	return statedir.Dir(filepath.Join(l.folder(), name))
}

// Add appends one save's part of an action, with its cells as they were and as it left them, by ID.
func (l *Log) Add(e Entry, before, after map[string]Before) (err error) {
	if _, err := l.makeFolder(""); err != nil {
		return err
	}
	body := e.ID + "-" + rand.Text()[:6] + ".cells"
	if e.Version = version; len(before)+len(after) > 0 {
		err = l.writeBody(body, &e, before, after)
	}
	if err == nil {
		err = l.append(e)
	}
	if err != nil {
		_ = os.Remove(l.path(body))
		return fault.New(fault.IO, "the undo history can't be written: %v", err).Next("make room in %s, or set NBKEEL_HOME", statedir.Root())
	}
	if e.Bytes > maxBodies/64 || e.ID[0] == 'a' {
		l.prune() // now and then is enough
	}
	return nil
}

func (l *Log) append(e Entry) error {
	line, _ := json.Marshal(e)
	log, err := os.OpenFile(l.path("log.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	n, err := log.Write(slices.Concat([]byte("\n"), line)) // a line cut short by a crash must not swallow the next
	if err != nil && n > 0 {
		if end, err := log.Seek(0, io.SeekCurrent); err == nil {
			_ = log.Truncate(end - int64(n))
		}
	}
	return errors.Join(err, log.Close())
}

func (l *Log) writeBody(name string, e *Entry, before, after map[string]Before) error {
	f, err := os.OpenFile(l.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	body := bufio.NewWriter(f)
	write := func(version Before) (span [3]int, sum uint32) {
		span = [3]int{e.Bytes, e.Bytes + len(version.Cell), e.Bytes + len(version.Cell) + len(version.Stamp)}
		e.Bytes = span[2]
		_, _ = body.Write(version.Cell)
		_, _ = body.Write(version.Stamp)
		return span, crc32.Update(crc32.ChecksumIEEE(version.Cell), crc32.IEEETable, version.Stamp)
	}
	for i := range e.Changes {
		change := &e.Changes[i]
		change.Body = name
		if change.Span, change.Sum = write(before[change.Cell]); change.Left != nil {
			change.Left.Body = name
			change.Left.Span, change.Left.Sum = write(after[change.Cell])
		}
	}
	return errors.Join(body.Flush(), f.Close())
}

func (l *Log) log() []byte {
	log, _ := os.ReadFile(l.path("log.jsonl"))
	return log
}

// linesOf leaves out those that are empty.
func linesOf(log []byte) [][]byte {
	return slices.DeleteFunc(bytes.Split(log, []byte("\n")), func(line []byte) bool { return len(line) == 0 })
}

func parse(line []byte) (e Entry, ok bool) {
	if json.Unmarshal(line, &e) != nil || e.Version != version {
		return Entry{}, false
	}
	return e, true
}

// bodySize finds an entry's last field, since parsing a long log would take as long as ten edits.
func bodySize(line []byte) int {
	_, digits, _ := bytes.Cut(line[max(len(line)-32, 0):], []byte(`,"bytes":`))
	size, _ := strconv.Atoi(string(bytes.TrimSuffix(digits, []byte("}"))))
	return size
}

// prune treats a damaged line as any other, which goes only with age.
func (l *Log) prune() {
	lines := linesOf(l.log())
	log, bodies, keepFrom := 0, 0, 0
	for i, line := range slices.Backward(lines) {
		log, bodies = log+len(line), bodies+bodySize(line)
		if keepFrom == 0 && (log > maxLog/2 || bodies > maxBodies/2) && i+1 < len(lines) && !sameAction(line, lines[i+1]) {
			keepFrom = i + 1
		}
	}
	if log <= maxLog && bodies <= maxBodies || atomicfile.Write(l.path("log.jsonl"), bytes.NewReader(bytes.Join(lines[keepFrom:], []byte("\n")))) != nil {
		return
	}
	for _, line := range lines[:keepFrom] {
		if e, _ := parse(line); len(e.Changes) > 0 && e.Changes[0].Body != "" {
			_ = os.Remove(l.path(filepath.Base(e.Changes[0].Body)))
		}
	}
}

func sameAction(a, b []byte) bool {
	first, _ := parse(a)
	second, _ := parse(b)
	return first.ID == second.ID
}

// Saves returns the entries as they were added, the oldest first. A run has one for each time that it saved.
func (l *Log) Saves() []Entry {
	saves, _ := savesIn(l.log())
	return saves
}

func savesIn(log []byte) (saves []Entry, damaged int) {
	for _, line := range linesOf(log) {
		if e, ok := parse(line); ok {
			saves = append(saves, e)
		} else {
			damaged++
		}
	}
	return saves, damaged
}

// RecentAuthor returns who gave a cell that rev in an edit of the last hour, or "".
func (l *Log) RecentAuthor(cell, rev string) (who string) {
	f, err := os.Open(l.path("log.jsonl"))
	if err != nil {
		return ""
	}
	defer f.Close()
	_, _ = f.Seek(-64<<10, io.SeekEnd) // a shorter log is read whole
	tail, _ := io.ReadAll(f)
	for line := range bytes.SplitSeq(tail, []byte("\n")) {
		var e Entry
		if bytes.Contains(line, []byte(rev)) && json.Unmarshal(line, &e) == nil && time.Since(e.Time) < time.Hour &&
			slices.Contains([]string{"edit", "insert", "apply"}, e.Op) &&
			slices.ContainsFunc(e.Changes, func(c Change) bool { return c.Cell == cell && c.After != nil && c.After.Source == rev }) {
			who = e.Who
		}
	}
	return who
}

// Before returns a cell as it was before a change.
func (l *Log) Before(c Change) (Before, error) {
	lost := fmt.Errorf("the undo history has lost the earlier text of cell %s", c.Cell)
	f, err := os.Open(l.path(filepath.Base(c.Body)))
	if err != nil {
		return Before{}, lost
	}
	defer f.Close()
	begin, stamp, end := c.Span[0], c.Span[1], c.Span[2]
	if info, err := f.Stat(); err != nil || begin < 0 || stamp <= begin || end < stamp || int64(end) > info.Size() {
		return Before{}, lost
	}
	text := make([]byte, end-begin)
	if _, err := f.ReadAt(text, int64(begin)); err != nil || c.Sum != crc32.ChecksumIEEE(text) {
		return Before{}, lost
	}
	return Before{Cell: text[: stamp-begin : stamp-begin], Stamp: text[stamp-begin:]}, nil
}
