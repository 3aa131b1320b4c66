package web

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
)

const (
	taskLife   = time.Hour // how long what came of a task is kept
	mostQueued = 200
)

// queues has each notebook's tasks, in the order in which they were begun. The daemon gets one at a time, so that
// those which wait can be shown and dropped. A verify has a kernel of its own, and so waits for none.
type queues struct {
	mu     sync.Mutex
	byFile map[op.Path][]*task
}

// A taskList is what one visitor sees of a notebook's tasks.
type taskList struct {
	Unfinished []task // of all visitors
	Task       *task  // their own that ended last
}

func (q *queues) list(file op.Path, owner string) (l taskList) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range q.byFile[file] {
		if t.At.IsZero() {
			l.Unfinished = append(l.Unfinished, *t)
		} else if t.owner == owner {
			l.Task = t
		}
	}
	return l
}

// moment changes whenever what a page shows of the list does.
func (l taskList) moment() (moment string) {
	for _, t := range l.Unfinished {
		moment += fmt.Sprint(t.id, t.started)
	}
	if l.Task != nil {
		moment += l.Task.id + ago(l.Task.At)
	}
	return moment
}

// add has a task's work done in its turn, and reports whether it has to wait for that. A restart stops all before it.
func (q *queues) add(file op.Path, t *task, work func(waited bool) outcome) (waits bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	ahead := slices.DeleteFunc(slices.Clone(q.byFile[file]), func(other *task) bool { return !other.At.IsZero() || other.Do == "verify" })
	switch {
	case t.Do == "verify":
		ahead = nil
	case t.Do == "restart":
		q.dropWaiting(file, func(*task) bool { return true })
		for _, other := range ahead {
			other.stop()
		}
		ahead = nil
	case len(ahead) >= mostQueued:
		t.stop()
		return false, fault.New(fault.Limit, "the queue is full, with %d runs", len(ahead)).Next("wait for them, or interrupt")
	}
	if q.remove(file, endedOf(t.owner)); q.byFile == nil {
		q.byFile = map[op.Path][]*task{}
	}
	q.byFile[file], t.started = append(q.byFile[file], t), len(ahead) == 0
	go func() {
		defer close(t.ended)
		defer t.stop()
		if len(ahead) == 0 || q.await(t, ahead) {
			q.end(file, t, work(len(ahead) > 0))
		}
	}()
	return len(ahead) > 0, nil
}

// await reports whether a task's turn has come before it was dropped.
func (q *queues) await(t *task, ahead []*task) bool {
	for _, other := range ahead {
		select {
		case <-other.ended:
		case <-t.ctx.Done():
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	t.started = t.ctx.Err() == nil
	return t.started
}

// end drops what the same person has queued behind a failure, as that was meant to follow a success.
func (q *queues) end(file op.Path, t *task, o outcome) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if o.Failure != nil && t.Do != "verify" && t.ctx.Err() == nil {
		if n := q.dropWaiting(file, func(other *task) bool { return other.owner == t.owner }); n > 0 {
			o.Warnings = append(o.Warnings, droppedNote(n))
		}
	}
	q.remove(file, endedOf(t.owner))
	o.At = time.Now()
	t.outcome = o
	time.AfterFunc(taskLife, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.remove(file, func(other *task) bool { return other == t })
	})
}

// stop drops the tasks that wait, and interrupts those under way. It leaves out any that was interrupted before.
func (q *queues) stop(file op.Path) (stopped []*task, dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	dropped = q.dropWaiting(file, func(*task) bool { return true })
	for _, t := range q.byFile[file] {
		if t.At.IsZero() && t.ctx.Err() == nil {
			t.stop()
			stopped = append(stopped, t)
		}
	}
	return stopped, dropped
}

func (q *queues) dismiss(file op.Path, owner string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.remove(file, endedOf(owner))
}

func endedOf(owner string) func(*task) bool {
	return func(t *task) bool { return t.owner == owner && !t.At.IsZero() }
}

func (q *queues) dropWaiting(file op.Path, which func(*task) bool) (dropped int) {
	q.remove(file, func(t *task) bool {
		if t.started || !which(t) {
			return false
		}
		t.stop()
		dropped++
		return true
	})
	return dropped
}

func (q *queues) remove(file op.Path, which func(*task) bool) {
	if left := slices.DeleteFunc(q.byFile[file], which); len(left) > 0 {
		q.byFile[file] = left
	} else {
		delete(q.byFile, file)
	}
}
