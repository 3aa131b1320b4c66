package daemon

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// maxBacklog bounds the output that waits for a client that reads slowly. The notebook still gets it all.
const maxBacklog = 64 << 20

// A follower relays a job to one client, at the client's pace and never holding the job up.
type follower struct {
	conn      io.Writer
	frames    *json.Encoder
	cancelled <-chan struct{}
	maxWait   *time.Duration
	events    bool
	warnings  []string // for this client, beside the job's
	owns      bool     // it started the job, so its cancelling cancels that
	wake      chan struct{}

	queue   []op.Event // guarded by the job's mutex
	backlog int
}

func (f *follower) enqueue(e op.Event) {
	if !f.events || e.Output != nil && (!f.owns || f.backlog > maxBacklog) {
		return
	}
	if e.Output != nil {
		f.backlog += 200 + len(e.Output.Text)
		for _, form := range e.Output.Data {
			f.backlog += len(form)
		}
		if f.backlog > maxBacklog {
			e = op.Event{
				Output: &notebook.Output{Type: notebook.Stream, Name: "stderr", Text: "[output comes faster than it is read; some is not shown here]\n"},
			}
		}
	}
	f.queue = append(f.queue, e)
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *follower) flush(j *job) {
	j.mu.Lock()
	queue := f.queue
	f.queue, f.backlog = nil, 0
	j.mu.Unlock()
	for _, e := range queue {
		_ = f.frames.Encode(frame{Event: &e})
	}
}

func (f *follower) follow(j *job) {
	finished := f.wait(j)
	f.flush(j)
	last := j.pending()
	if finished {
		last = j.last
	}
	j.mu.Lock()
	j.followers = slices.DeleteFunc(j.followers, func(other *follower) bool { return other == f })
	j.claimed = j.claimed || finished
	j.mu.Unlock()
	last.Warnings = slices.Concat(f.warnings, last.Warnings)
	if f.frames.Encode(last) == nil && last.Error == nil {
		_, _ = f.conn.Write(last.Result)
	}
}

// wait relays events until the job ends, which it reports, or the client has waited enough.
func (f *follower) wait(j *job) bool {
	var enough <-chan time.Time
	if f.maxWait != nil {
		// Even a caller that won't wait should hear of a mistake in its request.
		enough = time.After(max(*f.maxWait, 100*time.Millisecond))
	}
	for cancelled := f.cancelled; ; {
		select {
		case <-j.done:
			return f.maxWait == nil || *f.maxWait > 0 || j.last.Error != nil
		case <-enough:
			return false
		case <-f.wake:
			f.flush(j)
		case <-cancelled:
			if !f.owns {
				return false
			}
			j.cancel()
			cancelled, enough = nil, time.After(kernel.Grace)
		}
	}
}
