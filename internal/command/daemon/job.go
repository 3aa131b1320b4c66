package daemon

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// Finished jobs are kept so that their results can be fetched, and paged through.
const (
	keptJobs      = 200
	keptBytes     = 64 << 20
	keptUnclaimed = 24 * time.Hour // a job whose result nobody has seen
	recentBytes   = 2000           // of a running job's output
)

// A job is one operation in the daemon. It goes on whether or not anybody follows it.
type job struct {
	id      string
	dir     string // the caller's
	started time.Time
	glance  bool // a person's read, which a page repeats every second and nobody comes back to
	cancel  context.CancelFunc
	done    chan struct{}
	last    frame // set before done is closed

	mu        sync.Mutex
	followers []*follower
	progress  string
	ran       []string
	recent    ansi.Screen
	claimed   bool
}

type jobs struct {
	mu      sync.Mutex
	all     []*job // oldest first
	running sync.WaitGroup
}

func (js *jobs) start(ctx context.Context, d *op.Dispatcher, r op.Request, owner *follower) *job {
	ctx, cancel := context.WithCancel(ctx)
	j := &job{
		id: "j" + strings.ToLower(rand.Text()[:7]), dir: r.Caller.Dir, started: time.Now(), glance: r.Op.Effect == op.Read && r.Caller.Agent == "",
		cancel: cancel, done: make(chan struct{}), followers: []*follower{owner},
	}
	owner.owns, r.Events, r.Job = true, j.emit, j.id
	js.mu.Lock()
	defer js.mu.Unlock()
	js.all = append(js.all, j)
	js.running.Go(func() {
		defer close(j.done)
		defer cancel()
		secret.LearnOverrides(r.Caller.Env)
		answer, err := d.Handle(ctx, r)
		if j.last = (frame{Job: j.id, Op: r.Op.Name, Warnings: answer.Warnings}); err == nil {
			j.last.Result, err = json.Marshal(answer.Result)
		}
		if err != nil {
			j.last.Error = fault.From(err)
		}
	})
	return j
}

func (js *jobs) rejoin(in *WaitInput, caller *op.Caller, f *follower) (*job, error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	i := slices.IndexFunc(js.all, func(j *job) bool { return j.id == in.Job })
	if i < 0 || !caller.Reaches(js.all[i].dir) {
		return nil, noJob(in.Job)
	}
	j := js.all[i]
	if in.Cancel {
		j.cancel()
	}
	if limit := time.Duration(in.Timeout); limit > 0 && (f.maxWait == nil || limit < *f.maxWait) {
		f.maxWait = &limit
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.followers = append(j.followers, f)
	return j, nil
}

func noJob(id string) error {
	return fault.New(fault.NotFound, "there is no job %s", id).Next("a job is forgotten when the daemon leaves; the outputs of its run are in the notebook")
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// isAwaited reports whether somebody may still come for the result.
func (j *job) isAwaited() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.finished() || !j.claimed && time.Since(j.started) < keptUnclaimed
}

func (js *jobs) awaited() (n int) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.all {
		if j.isAwaited() {
			n++
		}
	}
	return n
}

func (js *jobs) prune() {
	js.mu.Lock()
	defer js.mu.Unlock()
	count, size := 0, 0
	for i, j := range slices.Backward(js.all) {
		if j.isAwaited() {
			continue
		}
		if j.glance {
			js.all = slices.Delete(js.all, i, i+1)
			continue
		}
		if count++; count > keptJobs || size > keptBytes {
			js.all = slices.Delete(js.all, i, i+1)
		}
		size += len(j.last.Result)
	}
}

func (j *job) emit(e op.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case e.Progress != "":
		j.progress = e.Progress
	case e.Ran != "":
		j.ran = append(j.ran, e.Ran)
	case e.Output.Type == notebook.Stream:
		j.recent.Write(e.Output.Text[max(len(e.Output.Text)-2*recentBytes, 0):])
	default:
		j.recent.Write("[" + digest.Of(*e.Output).Summary + "]\n")
	}
	if j.recent.Len() > 2*recentBytes {
		j.recent.Take(j.recent.Len() - recentBytes)
	}
	for _, f := range j.followers {
		f.enqueue(e)
	}
}

// pending is the answer for a follower that leaves before the end.
func (j *job) pending() frame {
	j.mu.Lock()
	defer j.mu.Unlock()
	result, _ := json.Marshal(&Pending{
		Status: "running", Job: j.id, Ran: append([]string{}, j.ran...), Progress: j.progress,
		Output: ansi.Plain(j.recent.String()), Seconds: int(time.Since(j.started).Seconds()),
	})
	return frame{Op: waitName, Result: result}
}
