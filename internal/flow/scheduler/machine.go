package scheduler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
)

const (
	defaultParallel = 8
	mostLosses      = 5 // so that a cell which kills its process doesn't do so for ever
	longestDelay    = 10 * time.Minute
)

// A Machine is the state of one run.
type Machine struct {
	graph *flow.Graph
	start Start
	past  *Past

	top      *frame
	cells    map[string]*cell
	count    map[Status]int
	queue    []*cell // that became ready, and that Next has yet to look at
	held     []*cell // ready tasks, which wait for a free place
	running  map[*cell]bool
	retrying map[*cell]bool
	turns    int
	usage    flow.Usage
	stop     *Entry // what the Ended entry will say, once no task is under way
	end      *Entry
	guards   map[*flow.Node]guard
	editUses flow.EditUses
	varsSum  string

	reservations map[string]reservation // by request
}

// A cell is a node at one turn of each loop round it.
type cell struct {
	node   *flow.Node
	frame  *frame
	path   string
	status Status
	waits  int // dependencies that have yet to end

	begun    *Entry   // what last started, opened or asked it
	ends     []*Entry // of its attempts
	starts   []time.Time
	taker    string // the worker that has the last attempt
	usage    flow.Usage
	bills    map[int]*bill // by attempt
	failures int
	losses   int
	retryAt  time.Time
	done     *Entry

	frames []*frame
	items  []any // of a loop over a list
	active int   // frames that have yet to end
	edits  []edit

	lineage, effects string // see reuse.go
}

// An edit is a value that a person put in place of a cell's output, for the cells after their gate.
type edit struct {
	gate   *flow.Node
	output json.RawMessage
}

// New returns the state of a run with an empty journal. A replay has a past; for other runs it is nil.
func New(graph *flow.Graph, start Start, past *Past) *Machine {
	m := &Machine{
		graph: graph, start: start, past: past, cells: map[string]*cell{}, count: map[Status]int{},
		running: map[*cell]bool{}, retrying: map[*cell]bool{}, guards: map[*flow.Node]guard{}, varsSum: sum(flow.Encode(start.Variables)),
		reservations: map[string]reservation{}, editUses: graph.EditUses(),
	}
	m.top = m.newFrame(graph.Top, nil, "", nil)
	return m
}

func (m *Machine) set(c *cell, status Status) {
	m.count[c.status]--
	m.count[status]++
	delete(m.running, c)
	delete(m.retrying, c)
	switch c.status = status; status {
	case ready:
		m.queue = append(m.queue, c)
	case Running:
		m.running[c] = true
	case Retrying:
		m.retrying[c] = true
	}
}

// Apply takes the next entry of the journal.
func (m *Machine) Apply(e Entry) error {
	switch e.Kind {
	case Cancelled:
		m.stop = &Entry{Reason: WasCancelled, Error: fault.New(fault.Interrupted, "%s cancelled the run", e.By).Next("flow resume goes on from here")}
		return nil
	case Resumed:
		m.resume(e)
		return nil
	case Funded:
		m.start.Payer = e.Payer
		return nil
	case Ended:
		m.end = &e
		return nil
	}
	c := m.cells[e.Path]
	if c == nil {
		return fmt.Errorf("its journal names %q, which is no cell of the run", e.Path)
	}
	if e.Kind == Reserved || e.Kind == Settled {
		m.book(c, &e)
		return nil
	}
	if e.Attempt > 0 && e.Kind != Started {
		if e.Usage != (flow.Usage{}) {
			b := c.bill(e.Attempt)
			b.reported = e.Usage
			m.charge(c, b)
		}
		if c.status != Running || e.Attempt != len(c.starts) {
			return nil // from an attempt that had been given up for lost; only its cost counts
		}
	}
	switch e.Kind {
	case Started:
		c.begun, c.starts, c.taker = &e, append(c.starts, e.Time), ""
		m.set(c, Running)
		m.past.take(e.From)
	case Taken:
		c.taker, c.starts[e.Attempt-1] = e.By, e.Time
	case Opened:
		m.open(c, &e)
	case Asked:
		c.begun = &e
		m.set(c, Waiting)
	case Done, Answered, Failed:
		if c.ends = append(c.ends, &e); e.Error != nil {
			m.fail(c, &e)
		} else {
			m.finish(c, &e)
		}
	default:
		return fmt.Errorf("its journal has an entry of the kind %q, which needs a newer nbkeel", e.Kind)
	}
	return nil
}

func (m *Machine) fail(c *cell, e *Entry) {
	if e.Lost && e.Error.Code == fault.Died {
		c.losses++
	}
	if e.Lost && c.losses < mostLosses {
		m.set(c, ready)
		return
	}
	if b := c.bills[e.Attempt]; b != nil && b.refusal != nil {
		m.set(c, RunFailed)
		m.stop = cmp.Or(m.stop, &Entry{Reason: OverBudget, Error: b.refusal})
		return
	}
	attempts := flow.Settings[flow.Attempts](c.node)
	hopeless := slices.Contains([]fault.Code{fault.Usage, fault.Refused, fault.BadSettings, fault.BadFlow}, e.Error.Code)
	if c.failures++; e.Attempt > 0 && !e.Lost && !hopeless && c.failures <= attempts.Retries {
		delay := float64(time.Second)
		if c.node.Config["retry_delay"] != nil {
			delay = float64(attempts.RetryDelay)
		}
		c.retryAt = e.Time.Add(time.Duration(min(delay*math.Pow(2, float64(min(c.failures-1, 30))), max(delay, float64(longestDelay)))))
		m.set(c, Retrying)
		return
	}
	if m.set(c, RunFailed); m.stop == nil {
		m.stop = &Entry{
			Path: c.path, Reason: CellFailed, Error: &fault.Error{Code: e.Error.Code, Message: "cell " + c.path + ": " + e.Error.Message, Hint: e.Error.Hint},
		}
		if e.Action == Reject {
			m.stop.Reason, m.stop.Error.Message = Rejected, fmt.Sprintf("%s rejected it at the gate %s: %s", e.By, c.path, whyRejected(e.Note))
		}
	}
}

func (m *Machine) resume(e Entry) {
	if m.stop, m.end = nil, nil; e.Budget != nil {
		m.start.Budget = *e.Budget
	}
	m.top.each(func(c *cell) {
		if c.status == RunFailed {
			c.failures, c.losses = 0, 0
			m.set(c, ready)
		}
	})
}

func (m *Machine) finish(c *cell, e *Entry) {
	if c.done = e; e.Hash == "" && c.begun != nil {
		e.Hash, e.Key = c.begun.Hash, c.begun.Key
	}
	if e.From != "" && e.Attempt > 0 { // the attempt found that its evidence holds
		e.Saved = c.begun.Saved
	}
	m.set(c, Completed)
	m.past.take(e.From)
	c.seal()
	if e.Action == Edit {
		c.standIn(c.node, e.Output)
	}
	f := c.frame
	for _, next := range c.node.Feeds {
		if f.cells[next.Index].waits--; f.cells[next.Index].waits == 0 {
			f.offer(next.Index)
		}
	}
	f.left, f.active = f.left-1, f.active-1
	if m.admit(f); f.left == 0 && f.owner != nil {
		f.owner.active--
		m.proceed(f.owner)
	}
}

// standIn has what a gate passed on, as a person edited it, stand in for the outputs that it was made of.
func (c *cell) standIn(gate *flow.Node, output json.RawMessage) {
	shown := c.node.Shows()
	if len(shown) == 0 {
		return
	}
	parts := partsOf(output)
	for _, key := range slices.Sorted(maps.Keys(shown)) {
		if other, part := c.frame.cells[shown[key].Index], parts[key]; part != nil {
			other.edits = append(other.edits, edit{gate, part})
			other.standIn(gate, part)
		}
	}
}

// Status returns the run's.
func (m *Machine) Status() Status {
	switch {
	case m.end != nil && m.end.Error == nil:
		return Completed
	case m.end != nil:
		return RunFailed
	case m.count[Waiting] > 0 && m.count[Running]+m.count[Retrying]+m.count[ready] == 0 && m.stopping() == nil:
		return Paused
	}
	return Running
}

// Usage returns what the run has spent.
func (m *Machine) Usage() flow.Usage { return m.usage }

// Cancelled reports whether the tasks that are under way are to be stopped.
func (m *Machine) Cancelled() bool { return m.stop != nil && m.stop.Reason == WasCancelled }

// Wake returns when the next retry is due, or the zero time.
func (m *Machine) Wake() (at time.Time) {
	if c := m.nextRetry(); c != nil && m.stopping() == nil && m.hasRoom() {
		return c.retryAt
	}
	return at
}

func (m *Machine) nextRetry() (first *cell) {
	for c := range m.retrying {
		if first == nil || cmp.Or(c.retryAt.Compare(first.retryAt), cmp.Compare(c.path, first.path)) < 0 {
			first = c
		}
	}
	return first
}

func (m *Machine) hasRoom() bool {
	return len(m.running) < cmp.Or(m.graph.Spec.MaxParallel, defaultParallel)
}

// An Attempt names one try at a task.
type Attempt struct {
	Path   string `json:"path"`
	Number int    `json:"number"`
}

// Attempts lists those that have been started and have not ended.
func (m *Machine) Attempts() (attempts []Attempt) {
	for c := range m.running {
		attempts = append(attempts, Attempt{c.path, len(c.starts)})
	}
	slices.SortFunc(attempts, func(a, b Attempt) int { return cmp.Compare(a.Path, b.Path) })
	return attempts
}

func (m *Machine) underWay(a Attempt) bool {
	c := m.cells[a.Path]
	return c != nil && c.status == Running && a.Number == len(c.starts)
}

// Taker returns the worker that has an attempt, or "" if none has or it is no longer under way.
func (m *Machine) Taker(a Attempt) string {
	if m.underWay(a) {
		return m.cells[a.Path].taker
	}
	return ""
}

// Task returns the work of an attempt, or false if that is no longer under way.
func (m *Machine) Task(a Attempt) (flow.Task, bool) {
	if !m.underWay(a) {
		return flow.Task{}, false
	}
	c := m.cells[a.Path]
	task := flow.Task{
		Path: a.Path, Attempt: a.Number, Type: c.node.Type, Config: c.begun.Input, Timeout: time.Duration(flow.Settings[flow.Attempts](c.node).Timeout),
	}
	task.Budgeted = m.start.Budget != flow.Budget{} || m.start.Payer != ""
	task.Earlier = m.past.outcome(c.begun.From)
	if c.node.Type == flow.Script {
		var config struct{ Inputs json.RawMessage }
		if _ = json.Unmarshal(c.begun.Input, &config); config.Inputs == nil {
			config.Inputs = flow.Encode(m.scope(c, c.node.Reads, nil))
		}
		task.Stdin = config.Inputs
	}
	return task, true
}
