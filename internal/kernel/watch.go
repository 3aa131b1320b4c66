package kernel

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/jupyter"
)

// The probe numbers a shared kernel's executions. Joining late, a dropped connection and a report lost to the server's rate
// limit then all show as a gap, after which every value is unknown.

// An OthersExecution is something that others did in a shared kernel: one execution, or any number that nbkeel missed.
type OthersExecution struct {
	*Execution        // nil if Missed
	Source     string // that ran
	Cell       string // its cell's id, if the client told the kernel

	Missed bool
	Held   map[string]string // after what was missed: the type of each variable, by name

	order int
}

// A watch follows a shared kernel. It is guarded by the kernel's mutex.
type watch struct {
	life    string // the session in the kernel's messages, which a restart changes
	probed  bool
	serial  int // how many executions the probe had counted when it last reported; -1 before joining
	gaps    int // drops of the connection that have not been made up for
	limit   int // on one execution's output
	running *OthersExecution
	began   time.Time
	seen    []OthersExecution
	order   int
	news    chan struct{}
}

func (w *watch) add(s OthersExecution) {
	w.order++
	s.order = w.order
	w.seen = append(w.seen, s)
	select {
	case w.news <- struct{}{}:
	default:
	}
}

// News signals that there may be OthersExecutions.
func (k *Kernel) News() <-chan struct{} { return k.watch.news }

// OthersExecutions takes what others have done since the last call, in order: all of it, or what came before
// the end of one of nbkeel's own executions.
func (k *Kernel) OthersExecutions(before *Execution) []OthersExecution {
	k.mu.Lock()
	defer k.mu.Unlock()
	n := slices.IndexFunc(k.watch.seen, func(s OthersExecution) bool { return before != nil && before.ended && s.order > before.order })
	if n < 0 {
		n = len(k.watch.seen)
	}
	taken := k.watch.seen[:n:n]
	k.watch.seen = k.watch.seen[n:]
	return taken
}

// Busy reports whether someone else's code is running in a shared kernel, or may be.
func (k *Kernel) Busy() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.guest != nil && (k.watch.running != nil || k.watch.gaps > 0 || k.watch.serial < 0)
}

// noteDrop is called when the connection has dropped.
func (k *Kernel) noteDrop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.watch.gaps++
	for _, e := range k.awaited {
		e.cutOff = e.cutOff || !e.ended
	}
	if k.watch.running != nil {
		k.watch.running.cutOff = true
	}
}

// follow takes one of a shared kernel's messages, before the recorder does. It needs k.mu.
func (k *Kernel) follow(m *jupyter.Message) {
	w, own := &k.watch, k.awaited[m.Parent.ID]
	e := own
	if w.running != nil && w.running.request.Header.ID == m.Parent.ID {
		e = w.running.Execution
	}
	switch m.Header.Type {
	case "status":
		state := rawjson.Decode(m.Content).Get("execution_state").Text()
		if k.checkLife(m, state); state == "idle" && own != nil {
			own.order, own.ended = w.order, true
		} else if state == "idle" && e != nil {
			k.endOthers(false)
		}
	case "iopub_welcome", "shutdown_reply":
		k.checkLife(m, "")
	case "execute_input":
		if k.endOthers(true); own == nil && w.serial >= 0 {
			k.beginOthers(m)
		}
	case "stream":
		if e != nil && m.Header.Session == k.guest.session { // the server's notice that it is dropping output
			e.cutOff = true
		}
	case probe.UnsentType:
		if e != nil && e != own {
			e.cutOff = true
		}
	case "error":
		if e != nil && e != own {
			e.Reply.Status, e.Reply.ErrorName = "error", rawjson.Decode(m.Content).Get("ename").Text()
		}
	case probe.MessageType:
		if e != nil {
			k.checkPosition(e, m.Content)
		}
	}
}

// checkLife ends the stay once a message shows that the kernel is no longer the one that was joined.
func (k *Kernel) checkLife(m *jupyter.Message, state string) {
	w, fromKernel := &k.watch, m.Header.Session != k.guest.session
	if w.life == "" && fromKernel {
		w.life = m.Header.Session
	}
	switch {
	case state == "dead":
		k.guest.end("it died", false)
	case m.Header.Type == "shutdown_reply" && !rawjson.Decode(m.Content).Get("restart").IsTrue():
		k.guest.end("it was shut down in JupyterLab", false)
	case state == "restarting", m.Header.Type == "shutdown_reply", fromKernel && w.life != "" && m.Header.Session != w.life:
		if k.guest.owned { // a server restarts a kernel that has died
			k.guest.end("it ended, or was restarted on the server", false)
		}
		k.guest.end("the server restarted it", true)
	}
}

// checkPosition notices, by the probe's count, executions that were not seen.
func (k *Kernel) checkPosition(e *Execution, report json.RawMessage) {
	var at *probe.Position
	if json.Unmarshal(rawjson.Decode(report).Peek("position"), &at) != nil || at == nil {
		return
	}
	w := &k.watch
	if e.code.Silent {
		k.endOthers(true)
	}
	if at.Serial != w.serial && (len(at.Held) > 0 || w.serial >= 0) {
		w.add(OthersExecution{Missed: true, Held: at.Held})
	}
	if w.serial, w.probed = at.Serial, true; !e.code.Silent {
		w.serial++
	}
	if w.running != nil && w.running.Execution == e {
		w.running.Cell, e.report = at.Cell, report
	}
}

func (k *Kernel) beginOthers(input *jupyter.Message) {
	e := &Execution{kernel: k, request: &jupyter.Message{Header: input.Parent}, Reply: jupyter.Reply{Status: "ok"}}
	e.area.Limit = k.watch.limit
	k.recorder.Track(input.Parent.ID, &e.area)
	k.watch.running, k.watch.began = &OthersExecution{Execution: e, Source: rawjson.Decode(input.Content).Get("code").Text()}, time.Now()
}

// endOthers ends the execution that is being watched, if there is one.
func (k *Kernel) endOthers(cutOff bool) {
	s := k.watch.running
	if s == nil {
		return
	}
	k.watch.running = nil
	s.stopQuestions()
	k.recorder.Forget(s.request.Header.ID)
	_ = json.Unmarshal(s.report, &s.Report)
	s.Took, s.Reply.ExecutionCount, s.Reply.OutputLost = time.Since(k.watch.began), s.area.ExecutionCount(), cutOff || s.cutOff
	s.Status = cmp.Or(map[string]Status{"": OK, "KeyboardInterrupt": Interrupted}[s.Reply.ErrorName], Error)
	k.watch.add(*s)
}
