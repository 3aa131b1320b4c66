package room

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/nbkeel/nbkeel/internal/jupyterlab/yjs"
)

// Each [*] that nbkeel shows is noted in the room with the process that owns it, so that the next
// process can take it away if that one is killed.
const runningPrefix = "running "

func self() string {
	host, _ := os.Hostname()
	return fmt.Sprint(os.Getpid(), " ", host)
}

func hasEnded(owner string) bool {
	number, host, _ := strings.Cut(owner, " ")
	pid, err := strconv.Atoi(number)
	if here, _ := os.Hostname(); err != nil || host != here {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return true
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

func (r *room) showRunning(cell *yjs.Type, running bool) {
	id, _ := cell.Get("id").(string)
	if running {
		setPlain(cell, "execution_state", "running")
		setPlain(r.notes(), runningPrefix+id, self())
	} else {
		setPlain(cell, "execution_state", "idle")
		r.notes().Unset(runningPrefix + id)
	}
}

// runningFor lists the cells that are shown as running for some owners.
func (r *room) runningFor(owns func(owner string) bool) (ids []string) {
	for _, key := range r.notes().Keys() {
		owner, _ := r.notes().Get(key).(string)
		if id, ok := strings.CutPrefix(key, runningPrefix); ok && owns(owner) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (r *room) showsRunning() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.alive() && len(r.runningFor(func(owner string) bool { return owner == self() })) > 0
}

func (r *room) clearRunning(owns func(owner string) bool) {
	if !r.turn.TryLock() {
		return // that edit has done it on its way in
	}
	defer r.turn.Unlock()
	r.mu.Lock()
	ids := r.runningFor(owns)
	for _, cell := range r.cellMaps() {
		if id, _ := cell.Get("id").(string); slices.Contains(ids, id) {
			r.showRunning(cell, false)
		}
	}
	for _, id := range ids {
		r.notes().Unset(runningPrefix + id)
	}
	update := r.doc.Flush()
	r.mu.Unlock()
	if update != nil {
		r.send(yjs.ChangeFrame(update))
		// In jupyter-server-documents, an update whose sender has already left stops the room for everyone.
		_ = r.ping(r.ctx)
	}
}
