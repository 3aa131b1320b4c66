package session

import (
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/cache"
)

const (
	// Costly is how much work is worth a fork, or a mention, where it would have to be done again.
	Costly = 250 * time.Millisecond
	// KeptLedgers is how many of the latest points can be gone back to, beside those that are pinned.
	KeptLedgers = 64
)

// A Point is one state of a kernel: the state before it, and the step that changed that.
type Point struct {
	Parent *Point // nil for an empty kernel
	Step

	// Guarded by the timeline's mutex.
	ledger     *freshness.Ledger // nil once the point is too old to go back to
	pins       int
	checkpoint *kernel.Checkpoint
	saves      time.Duration           // the work since the checkpoint before it
	unsure     []string                // the values in the checkpoint that a replay made, perhaps differently
	used       time.Time               // when the checkpoint was last made, wanted or gone back to
	modules    map[string]loadedModule // those in the checkpoint
	refusal    string                  // why there is no checkpoint, if one was tried
}

// A Step is an execution that changed the kernel.
type Step struct {
	Cell    string // "" for scratch code
	Source  string
	Action  string // the undo history's id for the run that it was part of
	Who     string
	Took    time.Duration
	Reads   []string
	Writes  []string
	Binds   []string // those of the writes that don't build on the old value
	Effects []string // what running it again would repeat outside the kernel
	Unknown []string // the libraries through which it may have done more there
	Chance  bool     // running it again may give other values
	Failed  bool
	Unseen  bool              // it stands for all that ran in a shared kernel while nbkeel was not watching
	Cut     bool              // it was interrupted
	Inputs  map[string]string // the signature of each file that it read, by path
	// Exchanges has the answers of models, which a replay is given again.
	Exchanges []aicell.Exchange

	stored      *cache.Entry      // nil unless its values went to the disk, or came from there
	loaded      bool              // they came from there, so that it can't be done again without them
	dated       bool              // it may have asked for the date
	varying     map[string]made   // the data that it wrote, if that is not known to come out the same again
	inputs      map[string]string // the identity of each value that it read
	identities  map[string]string // of the values that it wrote which have no fingerprint
	restsOn     map[string]string // as in the cache.Entry that it loaded
	kept        probe.Kept
	credentials map[string]string // the values that it was given
	files       []string          // the paths that it wrote
	objects     []string          // the variables that it read which were more than plain data
	mirrors     []string          // those of them that it changed along with something outside
	unclosed    []string          // what it wrote along with something outside, and has a finaliser
}

// Since lists the points after an ancestor, the oldest first. It reports false if that isn't one.
func (p *Point) Since(ancestor *Point) ([]*Point, bool) {
	var points []*Point
	for ; p != nil && p != ancestor; p = p.Parent {
		points = append(points, p)
	}
	slices.Reverse(points)
	return points, p == ancestor
}

// A Timeline is the states that a notebook's kernel has been in, across rollbacks, and its checkpoints.
type Timeline struct {
	mu          sync.Mutex
	root        *Point
	recent      []*Point       // that have ledgers because they are new
	checkpoints []*Point       // the oldest first
	keeper      *kernel.Kernel // that may be keeping values of some size
	closed      bool
	shared      bool // its kernel is a person's
	bounds      workspace.Checkpoints
}

func newTimeline() *Timeline { return &Timeline{root: &Point{ledger: &freshness.Ledger{}, pins: 1}} }

// Root returns the point of the empty kernel.
func (t *Timeline) Root() *Point { return t.root }

func (t *Timeline) add(parent *Point, step Step, ledger *freshness.Ledger) *Point {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &Point{Parent: parent, Step: step, ledger: ledger, pins: 1}
	if t.recent = append(t.recent, p); len(t.recent) > KeptLedgers {
		t.unpin(t.recent[0])
		t.recent = slices.Delete(t.recent, 0, 1)
	}
	return p
}

func (t *Timeline) unpin(p *Point) {
	if p.pins--; p.pins == 0 {
		p.ledger = nil
	}
}

// Pin keeps a point within reach until the function that it returns is called.
func (t *Timeline) Pin(p *Point) (unpin func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.pins++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.unpin(p)
	}
}

// Ledger returns what the kernel held at a point, or nil if that is no longer known. It must not be changed.
func (t *Timeline) Ledger(p *Point) *freshness.Ledger {
	t.mu.Lock()
	defer t.mu.Unlock()
	return p.ledger
}

// nearest returns the last point at or before p that has a checkpoint, or nil.
func (t *Timeline) nearest(p *Point) (at *Point, checkpoint *kernel.Checkpoint, unsure []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; p != nil; p = p.Parent {
		if p.checkpoint != nil {
			return p, p.checkpoint, p.unsure
		}
	}
	return nil, nil, nil
}
