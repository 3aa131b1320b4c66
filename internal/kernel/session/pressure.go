package session

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/freemem"
	"github.com/nbkeel/nbkeel/internal/kernel"
)

const (
	memoryIsShort = "memory is short"
	// fastestGrowth is how many bytes a kernel is taken to be able to fill in a second.
	fastestGrowth = 4 << 30
)

// spareMemory is what is free beyond a reserve: a fifth of each limit, or 2 GiB if that is less.
func spareMemory() int64 {
	spare := int64(math.MaxInt64)
	for _, room := range freemem.Limits() {
		spare = min(spare, room.Free-min(room.Limit/5, 2<<30))
	}
	return spare
}

// pressure has every timeline with a checkpoint or kept values, as all of them draw on one machine's memory.
var pressure = memoryWatch{timelines: map[*Timeline]bool{}}

// A memoryWatch drops checkpoints and kept values when memory runs short, so that the system has no cause to end a kernel.
type memoryWatch struct {
	mu        sync.Mutex
	timelines map[*Timeline]bool
	running   bool
}

func (w *memoryWatch) add(t *Timeline) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timelines[t] = true; !w.running {
		w.running = true
		go w.run()
	}
}

// run looks more often the less there is to spare, and ends when there is nothing left to drop.
func (w *memoryWatch) run() {
	for timelines := w.watched(); len(timelines) > 0; timelines = w.watched() {
		spare := spareMemory()
		if spare < 0 {
			releaseValues(timelines)
			dropLargest(timelines)
		}
		time.Sleep(time.Duration(min(max(float64(spare)/fastestGrowth, 0.02), 1) * float64(time.Second)))
	}
}

func (w *memoryWatch) watched() []*Timeline {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.timelines, func(t *Timeline, _ bool) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return len(t.checkpoints) == 0 && (t.keeper == nil || t.keeper.Ended())
	})
	w.running = len(w.timelines) > 0
	return slices.Collect(maps.Keys(w.timelines))
}

func releaseValues(timelines []*Timeline) {
	for _, t := range timelines {
		t.mu.Lock()
		keeper := t.keeper
		t.keeper = nil
		t.mu.Unlock()
		if keeper != nil {
			keeper.ReleaseValues()
		}
	}
}

// dropLargest drops all the checkpoints of one kernel, as they share their pages and one alone may free none.
func dropLargest(timelines []*Timeline) {
	var largest *Timeline
	most := -1
	for _, t := range timelines {
		t.mu.Lock()
		size := 0
		for _, p := range t.checkpoints {
			size += kernel.Resident(p.checkpoint.PID)
		}
		t.mu.Unlock()
		if size > most {
			largest, most = t, size
		}
	}
	largest.mu.Lock()
	defer largest.mu.Unlock()
	for _, p := range slices.Clone(largest.checkpoints) {
		p.refusal = memoryIsShort
		largest.drop(p)
	}
}
