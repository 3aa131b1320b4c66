package approval

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// An approval is a file in nbkeel's home, and its answer a second one that can be made only once. So
// both outlive every process, and any process can wait for the answer or give it.
//
// An answer is for the request that asked, and not for a later one that looks the same. A call that waits
// leaves a third file until it has used the answer or has been told to come back for it. If the call dies or
// is cancelled, that file stays, and no other call can use the answer.

const (
	approvalVersion = 1
	approvalLife    = 7 * 24 * time.Hour
	// answerLife is how long an agent has to come back for an answer. Nothing else tells that one in a shell has died.
	answerLife = 15 * time.Minute
)

// An Approval is a proposal that has been put to a person.
type Approval struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Agent     string    `json:"agent"`
	Chat      string    `json:"chat,omitempty"`
	Session   string    `json:"session,omitempty"` // a hash of the caller's Client
	Workspace string    `json:"workspace"`
	Tenant    string    `json:"tenant,omitempty"` // the workspace on a server that the call was made in
	Time      time.Time `json:"time"`
	Binding   string    `json:"binding"`
	Proposal
	Answer *Answer `json:"answer,omitempty"`

	askedPaths []string // Paths as they were when it was asked for
}

// An Answer is what a person said.
type Answer struct {
	Allowed bool            `json:"allowed"`
	Always  bool            `json:"always,omitempty"` // calls of this kind need not ask again
	Reason  string          `json:"reason,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"` // in place of the proposal's
	By      string          `json:"by"`
}

func folder() string { return filepath.Join(statedir.Root(), "approvals") }

func (a *Approval) path(extension string) string { return filepath.Join(folder(), a.ID+extension) }

func create(path string, value any) error {
	text, _ := json.Marshal(value)
	err := atomicfile.Create(path, bytes.NewReader(text))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return unwritable(err)
	}
	return err
}

func unwritable(err error) error {
	return fault.New(fault.IO, "%v", err).Next("check that %s can be written", statedir.Root())
}

// All returns the approvals that no call has used yet, the oldest first.
func All() (all []*Approval) {
	entries, _ := os.ReadDir(folder())
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			if a, err := Get(id); err == nil {
				all = append(all, a)
			}
		}
	}
	slices.SortFunc(all, func(a, b *Approval) int { return a.Time.Compare(b.Time) })
	return all
}

// Get returns one approval.
func Get(id string) (*Approval, error) {
	a := &Approval{}
	text, _ := os.ReadFile(filepath.Join(folder(), filepath.Base(id)+".json"))
	if json.Unmarshal(text, a) != nil || a.Version != approvalVersion || a.ID != id || time.Since(a.Time) > approvalLife {
		return nil, NotWaiting(id)
	}
	a.EditsCells = a.EditsCells || strings.HasPrefix(a.Title, "edit ") && a.Effect == op.Write // 0.1.0 stored only the title
	a.follow()
	a.refresh()
	return a, nil
}

// NotWaiting is the error for an ID that names no approval.
func NotWaiting(id string) error {
	return fault.New(fault.NotFound, "no approval %s is waiting", id).Next("nbkeel approvals list shows those that are")
}

// refresh sets a damaged answer aside, so that the approval waits again and can be answered.
func (a *Approval) refresh() {
	if text, err := os.ReadFile(a.path(".answer")); err == nil && json.Unmarshal(text, &a.Answer) != nil {
		a.Answer = nil
		_ = os.Rename(a.path(".answer"), a.path(".answer.damaged"))
	}
}

// file returns the approval that is bound to a proposal, and makes it if there is none. One for the
// same call on a notebook that has changed since can never be used, and goes. awaited is the ID of the one
// that this call has waited for.
func file(caller *op.Caller, p *Proposal, awaited string) (*Approval, error) {
	binding, shown := p.binding(caller), secret.RedactAll(secret.Current(), *p)
	shown.Tool, shown.Paths = p.Tool, p.Paths
	shown.Editable = p.Editable && bytes.Equal(shown.Input, p.Input) && bytes.Equal(shown.Whole, p.Whole) // an edit would put the mark in the value's place
	for _, a := range All() {
		if a.Tenant != caller.Tenant.Name || a.Session != sessionOf(caller) || a.ID != awaited && a.isClaimed() {
			continue
		}
		if a.binds(caller, p) {
			return a, nil
		}
		if a.Agent == caller.Agent && a.Chat == caller.Chat && a.Tool == p.Tool && p.Input != nil && bytes.Equal(a.Input, shown.Input) {
			a.use()
		}
	}
	ws, err := rootOf(caller, p.Paths)
	if err != nil {
		return nil, err
	}
	identity.KeepWorkspace(workspace.Resolve(ws.Root)) // so that a move from now on is seen
	for _, path := range p.Paths {
		if identity.IsNotebook(path) {
			identity.KeepNotebook(workspace.Resolve(path))
		}
	}
	dir, err := statedir.Dir("approvals")
	if err != nil {
		return nil, err
	}
	statedir.Prune(dir, approvalLife)
	a := &Approval{
		Version: approvalVersion, ID: "a" + strings.ToLower(rand.Text()[:7]), Agent: caller.Agent, Chat: caller.Chat, Session: sessionOf(caller),
		Workspace: ws.Root, Tenant: caller.Tenant.Name, Time: time.Now().UTC(), Binding: binding, Proposal: shown, askedPaths: p.Paths,
	}
	if err := a.claim(); err != nil { // first, so that a crash can't leave it free for others
		return nil, err
	}
	return a, create(a.path(".json"), a)
}

func sessionOf(caller *op.Caller) string {
	if caller.Client == "" {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(caller.Client)))
}

// isClaimed reports whether the approval was allowed for a call that has not left it to be picked up, or too long ago.
func (a *Approval) isClaimed() bool {
	if a.Answer == nil || !a.Answer.Allowed {
		return false
	}
	answer, err := os.Stat(a.path(".answer"))
	_, free := os.Stat(a.path(".waiting"))
	return err != nil || time.Since(answer.ModTime()) > answerLife || !errors.Is(free, fs.ErrNotExist)
}

func (a *Approval) claim() error {
	if err := os.WriteFile(a.path(".waiting"), nil, 0o600); err != nil {
		return unwritable(err)
	}
	return nil
}

// hold is await for a call that keeps the answer to itself, unless it stops waiting before there is one.
func (a *Approval) hold(ctx context.Context, enough <-chan time.Time) error {
	if err := a.claim(); err != nil {
		return err
	}
	err := a.await(ctx, enough)
	if err == nil && a.Answer == nil {
		_ = os.Remove(a.path(".waiting")) // if it stays, the person is only asked again
	}
	return err
}

// Await returns when a person has answered. The call must then be made again.
func (a *Approval) Await(ctx context.Context) error { return a.await(ctx, nil) }

// await returns when there is an answer, or it has waited enough.
func (a *Approval) await(ctx context.Context, enough <-chan time.Time) error {
	for {
		if a.refresh(); a.Answer != nil {
			return nil
		}
		if _, err := os.Stat(a.path(".json")); err != nil {
			return fault.New(fault.Conflict, "approval %s was used or withdrawn by another call", a.ID).Next("make the call again if it is still needed")
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-enough:
			return nil
		case <-time.After(25 * time.Millisecond):
		}
	}
}

// use takes the approval away, and reports whether it was this call that did so.
func (a *Approval) use() bool {
	defer os.Remove(a.path(".waiting"))
	defer os.Remove(a.path(".answer"))
	return os.Remove(a.path(".json")) == nil
}

// Decide gives a person's answer. Only the first one counts.
func (a *Approval) Decide(answer Answer) error {
	if answer.Input != nil && !a.Editable {
		return fault.New(fault.Usage, "a call of %s can't be edited", a.Tool).Next("deny it, with what you want in the reason")
	}
	if err := create(a.path(".answer"), answer); errors.Is(err, fs.ErrExist) {
		return fault.New(fault.Conflict, "approval %s has already been answered", a.ID).Next("nbkeel approvals list shows those that wait")
	} else if err != nil {
		return err
	}
	if a.Answer = &answer; answer.Always && answer.Allowed {
		return grantFor(a.Agent, a.Workspace, a.Proposal).keep()
	}
	return nil
}

// Withdraw takes back a chat's approvals: after a turn, and before one, as the last may have crashed.
func Withdraw(chat string) {
	for _, a := range All() {
		if chat != "" && a.Chat == chat {
			a.use()
		}
	}
}

// answered reports whether a person has answered a call of this kind that has not been made again yet.
func answered(caller *op.Caller, call Proposal) bool {
	return slices.ContainsFunc(All(), func(a *Approval) bool {
		return a.Answer != nil && a.Agent == caller.Agent && a.Chat == caller.Chat && a.Tool == call.Tool
	})
}

// Render shows the request whole: an approval holds for all of it, so none is clipped.
func (a *Approval) Render(p *textview.Page) {
	p.Text(textview.Revealed(fmt.Sprintf("%s: %s asks to %s", a.ID, a.Agent, a.Title)))
	for line := range strings.Lines(textview.Revealed(a.Display())) {
		p.Text("  │ " + line)
	}
	for _, fact := range a.Follows {
		p.Text("  " + textview.Revealed(fact))
	}
}
