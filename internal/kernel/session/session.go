// Package session joins a kernel to a notebook's cells: it runs them, knows where the kernel's values
// came from, and stores outputs with their stamps. Both run and verify work through it.
//
// Undo, trials, rollbacks, restarts and a warm verify are one mechanism. A timeline has a point for each execution that
// changed the kernel, and Session.Open gives a kernel at any point: the same one with its values put back, or a second one. An
// undo keeps that kernel, and a trial throws it away. Cells always run in the real kernel, so the hazards of a fork arise only
// after going back.
package session

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/envfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Session is a kernel and the last run of each cell in it.
type Session struct {
	*kernel.Kernel
	Timeline *Timeline
	// EveryStep gives each execution a point of its own, even one that only looks.
	EveryStep bool
	// fromCopy is the way to the kernel's folder from that of the copy into which its outputs go, if that is another.
	fromCopy    string
	interpreter evidence.Interpreter
	remote      evidence.Remote // nil if the kernel has this machine's files
	origin      *origin
	lender      *Session // the one whose kernel this has borrowed for a trial, if it has
	declined    string   // why that trial can't go on there

	// These belong to whoever runs code in the session.
	count        int           // the highest execution count so far
	unsaved      time.Duration // of work since the last checkpoint
	unrepeatable bool          // some of that work should not be done twice
	unsure       []string      // the values that a replay has made, perhaps differently
	forks        bool          // the last checkpoint that was wanted is there
	large        bool          // the kernel has had large values, which make a fork slow
	midway       bool          // as in the Options of the cell that is being recorded
	rebuilt      bool          // the ledger has doubts or gaps that its point's has not

	mu       sync.Mutex
	point    *Point
	ledger   freshness.Ledger
	recorder recorder
	unseen   bool                            // scratch code has run with no tracking
	records  map[string]*record              // by cell ID
	outdated map[string][]freshness.Revision // yet to be saved, by the ID of the reader
	running  bool                            // nbkeel's own code is on its way, and not yet recorded
	ranIn    *document.Document              // what the cells that are not saved yet were run from
	rescue   *rescue                         // nil unless the last save failed

	// In a shared kernel:
	pending map[string]pendingStamp // by cell ID
	runs    []Run
	live    bool // the notebook was in a room or an editor when it was last read
}

type record struct {
	*kernel.Execution
	stamp   freshness.Stamp
	history evidence.CellRun

	ended bool
	saved progress
	hash  string // of the outputs as last saved
}

// A progress is how far a record had come.
type progress struct {
	version int
	ended   bool
}

// Search returns what the choice of a kernel depends on.
func Search(call *op.Call, ref document.Ref, flags interpreter.Flags) interpreter.Search {
	return interpreter.Search{Flags: flags, Ref: ref, Dir: call.Dir, Getenv: call.Getenv}
}

// Start starts a kernel. Without track, it goes by the cautious rule even if it is Python's.
func Start(ctx context.Context, call *op.Call, search interpreter.Search, choice interpreter.Choice, track bool) (*Session, error) {
	envFile, err := envfile.Read(search.Ref.Workspace, call.Getenv)
	if err != nil {
		return nil, err
	}
	o := &origin{caller: call.Caller, search: search, choice: choice, envFile: envFile, track: track && search.Ref.Workspace.Track, noStamps: !track}
	k, err := kernel.Start(ctx, call, search, choice, envFile, o.track)
	if err != nil {
		return nil, err
	}
	timeline := newTimeline()
	s := newSession(k, o, timeline, timeline.root)
	noteStart(call, search.Ref)
	if choice.Server != nil {
		s.remote = search.Ref.DiskOn(choice.Server)
	}
	s.interpreter = evidence.Interpreter{
		Pinned: search.NameAKernel(), Server: s.disk().Server(),
		Cwd: search.Ref.CwdName(choice.Cwd), CwdSetting: search.Ref.CwdName(search.Ref.Workspace.Cwd()),
	}
	if python := k.Python(); python != "" {
		s.interpreter.Path, s.interpreter.Signature = python, s.disk().Signature(python)
	}
	return s, nil
}

func newSession(k *kernel.Kernel, o *origin, timeline *Timeline, at *Point) *Session {
	k.RedactWords(envfile.Words(o.search.Ref.Workspace, o.envFile))
	return &Session{
		Kernel: k, Timeline: timeline, origin: o, point: at,
		recorder: newRecorder(), records: map[string]*record{}, outdated: map[string][]freshness.Revision{}, pending: map[string]pendingStamp{},
	}
}

func (s *Session) interpreterChanged() bool {
	disk := s.disk()
	return s.interpreter.Path != "" && disk.Signature(s.interpreter.Path) != s.interpreter.Signature && disk.Err() == nil
}

// recordingTimeout is how long the record of a run waits for a server that is out of reach. Without its files, the run is unknown.
const recordingTimeout = 10 * time.Minute

func (s *Session) disk() evidence.Disk { return evidence.DiskOf(s.remote, 0) }

// lendDisk has a notebook's files judged where the kernel has them, unless only the lack of a server put it on this machine.
func (s *Session) lendDisk(doc *document.Document) {
	if s != nil && !s.Ended() && (s.remote != nil || s.interpreter.Pinned) {
		doc.World().UseDisk(s.disk())
	}
}

// Inspect calls look with the kernel's ledger, which is empty if there is no kernel.
func (s *Session) Inspect(look func(*freshness.Ledger)) {
	if s == nil || s.Ended() {
		look(&freshness.Ledger{})
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	look(&s.ledger)
}

// Outdated says what the kernel has loaded that has since changed on disk and takes a restart, or returns "".
func (s *Session) Outdated(doc *document.Document) string {
	switch world := doc.World(); {
	case s.interpreterChanged():
		return "the interpreter has changed since the kernel started"
	case world.Disk().Server() != s.interpreter.Server:
		return "the notebook is now to run on " + cmp.Or(world.Disk().Server(), "this machine")
	case s.interpreter.CwdUnder(world.Cwd) != s.interpreter.Cwd:
		return "kernel.cwd has changed since the kernel started"
	}
	return cmp.Or(s.envFileChange(doc.Ref), s.OutdatedCode(doc))
}

// OutdatedCode is Outdated for modules and packages alone.
func (s *Session) OutdatedCode(doc *document.Document) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recorder.outdated(doc)
}

// RanUnseenScratch reports whether the kernel may hold ghosts that its ledger does not know of.
func (s *Session) RanUnseenScratch() bool {
	if s == nil || s.Ended() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unseen
}

// Options bound an execution and follow it.
type Options struct {
	Timeout time.Duration
	Watch   func(notebook.Output)
	Notice  bool // measure frames for the data checks, if the settings allow
	Keep    bool // keep what is needed to take it back in place
	Midway  bool // over KeptLedgers cells are to follow, and then a call to KeepLedger
	Asking  Asking
	Input   kernel.Input
}

// A Result is an execution, and what follows from it.
type Result struct {
	*kernel.Execution
	freshness.Record
	Files   []freshness.FileUse
	Outside []string // what it did beyond the kernel

	history evidence.CellRun
	inputs  map[string]string
}

func (s *Session) prepare(doc *document.Document, cell *notebook.Cell, code jupyter.Execute, options Options) *kernel.Execution {
	if s.lender != nil { // its outputs are not final, as it may have to run again elsewhere
		code.History, options.Watch = false, nil
	}
	e := s.Prepare(kernel.Code{
		Execute: code, Timeout: options.Timeout, Watch: options.Watch, Limits: doc.Workspace.Limits,
		Credentials: supplier(doc.Getenv), Responder: s.responder(options.Asking, cell), Input: options.Input,
	})
	if s.lender != nil {
		e.AsTrial()
	}
	return e
}

// RunCell runs a cell of doc, and brings the stamps of doc up to date. Save puts its outputs into the
// notebook's file, also while it is running.
func (s *Session) RunCell(ctx context.Context, doc *document.Document, cell *notebook.Cell, options Options) Result {
	r := &record{
		Execution: s.prepare(doc, cell, jupyter.Execute{Code: cell.Source(), CellID: cell.ID(), History: true}, options),
		stamp:     freshness.Stamp{Source: freshness.HashSource(cell.Source())},
	}
	if doc.Live() {
		r.saved.version = -1 // that it has begun is worth saving, for the [*]
	}
	s.mu.Lock()
	if old := s.records[cell.ID()]; old != nil {
		old.Forget()
	}
	s.records[cell.ID()], s.running, s.ranIn = r, true, doc
	s.mu.Unlock()

	r.WantFrames(options.Notice && doc.Workspace.DataChecks)
	defer s.keepValues(r.Execution, doc.Workspace.Checkpoints, options.Keep)()
	r.Run(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.beforeRecording(doc, r.Execution)
	s.midway = options.Midway
	result := s.record(doc, cell, cell.Source(), r.Execution)
	s.midway = false
	s.noteCell(doc, cell.ID(), &result, false)
	r.stamp, r.history, r.ended = result.Stamp, result.history, true
	return result
}

// beforeRecording records what a person ran before an execution. What they ran after it is left for the next CatchUp.
func (s *Session) beforeRecording(doc *document.Document, e *kernel.Execution) {
	if s.running = false; s.OnServer() && s.lender == nil {
		s.catchUp(e)
		s.overlay(doc)
	}
}

// noteCell keeps what follows from a cell's run, apart from its outputs and its stamp.
func (s *Session) noteCell(doc *document.Document, id string, result *Result, personsResponder bool) {
	result.history = evidence.CellRun{
		Source: result.Stamp.Source, Outputs: result.Stamp.Outputs, Seconds: result.Took.Round(time.Millisecond).Seconds(), Variables: result.history.Variables,
	}
	if facts := result.Report.Facts; facts != nil {
		result.history.Packages = s.recorder.imported(doc.World().Disk(), facts.Packages)
	}
	doc.World().History().Note(id, result.history, s.interpreter)
	delete(s.outdated, id)
	delete(s.pending, id)
	for _, revision := range result.Revisions {
		s.outdated[revision.Reader] = append(s.outdated[revision.Reader], revision)
	}
	s.noteRun(id, personsResponder)
}

// Eval runs scratch code, which belongs to no cell.
func (s *Session) Eval(ctx context.Context, doc *document.Document, code string, options Options) Result {
	e := s.prepare(doc, nil, jupyter.Execute{Code: code}, options)
	defer e.Forget()
	s.mu.Lock()
	s.running = true
	s.mu.Unlock()
	e.WantFrames(options.Notice && doc.Workspace.DataChecks)
	defer s.keepValues(e, doc.Workspace.Checkpoints, options.Keep)()
	e.Run(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beforeRecording(doc, e)
	result := s.record(doc, nil, code, e)
	s.unseen = s.unseen || !s.Tracking
	return result
}

func (s *Session) record(doc *document.Document, cell *notebook.Cell, source string, e *kernel.Execution) Result {
	run := s.execution(doc, cell, source, e)
	result := Result{Execution: e, Files: run.Files, Outside: outside(s.dirOf(doc), run), inputs: s.inputsBefore(e.Report.Facts)}
	result.Record = s.ledger.Record(doc.Subject(), run)
	if s.lender != nil && e.Report.Facts != nil {
		s.declined = cmp.Or(s.declined, e.Report.Facts.Declined)
	}
	result.history.Variables = s.variablesRead(e, source)
	s.advance(doc.Action, run, result)
	return result
}

func (s *Session) dirOf(doc *document.Document) string {
	if s.remote != nil {
		return placeOf(doc).dir
	}
	return doc.Dir()
}

// execution gathers the evidence of one that has just ended.
func (s *Session) execution(doc *document.Document, cell *notebook.Cell, source string, e *kernel.Execution) freshness.Execution {
	run := freshness.Execution{Cell: cell, Source: source, Facts: e.Report.Facts}
	disk := evidence.DiskOf(s.remote, recordingTimeout)
	doc.World().UseDisk(disk)
	run.Outputs, _, _ = e.Outputs()
	run.Complete = (e.Status == kernel.OK || e.Status == kernel.Error && !isPassing(e.Reply.ErrorName)) && !e.Reply.OutputLost && !e.Asked()
	if run.Facts != nil || !s.Tracking && !s.origin.noStamps {
		run.Files = s.recorder.files(doc, source, e)
		hideNames(&run)
		if err := disk.Err(); err != nil {
			run.Complete, e.Warnings = false, append(e.Warnings, "its state is unknown: "+fault.From(err).Message)
		}
	} else if s.Tracking {
		run.Lost = strings.TrimSpace(source) != "" && !s.Ended()
		run.Facts, run.Complete = &probe.Facts{}, run.Complete && !run.Lost
	}
	if blind := cmp.Or(e.Report.Failure, run.Facts.BlindSpot()); blind != "" {
		e.Warnings = append(e.Warnings, "its state is unknown: "+blind)
	}
	doc.World().Refresh()
	return run
}

// isPassing recognises errors that the next run may well not have, with nothing in the notebook changed.
func isPassing(errorName string) bool {
	return slices.Contains([]string{"ModuleNotFoundError", "ImportError", "MemoryError", kernel.ModelError}, errorName)
}

// GoesOn reports whether a run goes on after a cell's execution.
func GoesOn(cell *notebook.Cell, e *kernel.Execution) bool {
	return e.Status == kernel.OK || e.Status == kernel.Error && freshness.ExpectsError(cell)
}

// CellsToRun lists the cells that a run of the whole notebook takes up. A blank one is taken up only
// to lose its old outputs.
func CellsToRun(doc *document.Document) (cells []*notebook.Cell) {
	for _, c := range doc.Cells() {
		if freshness.Runs(c) || c.HasOutputs() && c.Type() == notebook.Code && !c.HasTag(freshness.SkipTag) {
			cells = append(cells, c)
		}
	}
	return cells
}
