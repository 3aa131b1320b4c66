package kernel

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/jupyter"
)

const (
	// questionType is the IOPub message in which an %%ai cell asks, and says that it has stopped waiting.
	questionType = "nbkeel_question"
	// ModelError is the name of the exception with which such a cell fails.
	ModelError = "ModelError"
	// pulse is how often a shared kernel is told that its question is being seen to.
	pulse = 3 * time.Second
)

// questions are those that one execution has put. The map is guarded by the kernel's mutex.
type questions struct {
	stops   map[int]context.CancelFunc
	working sync.WaitGroup
}

// AnswerPerson has a responder answer the %%ai cells that a person runs in a shared kernel.
func (k *Kernel) AnswerPerson(responder func() *aicell.Responder) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.personsResponder = responder
}

// hear takes a question up, or drops one that is withdrawn. It needs k.mu.
func (k *Kernel) hear(m *jupyter.Message) {
	var asked struct {
		ID       int
		Guest    string
		Question *aicell.Question
	}
	if json.Unmarshal(m.Content, &asked) != nil {
		return
	}
	e := k.awaited[m.Parent.ID]
	if s := k.watch.running; e == nil && s != nil && s.request.Header.ID == m.Parent.ID && asked.Guest == k.guest.session && k.personsResponder != nil {
		if e = s.Execution; e.code.Responder == nil {
			e.code.Responder = k.personsResponder()
		}
	}
	switch {
	case asked.Question == nil:
		if e != nil && e.questions.stops[asked.ID] != nil {
			e.questions.stops[asked.ID]()
		}
	case e != nil && e.code.Responder != nil:
		e.answer(asked.ID, *asked.Question)
	case k.guest == nil: // in a shared kernel, the question may be for another guest
		go k.reply(asked.ID, aicell.NoCell())
	}
}

func (e *Execution) answer(id int, q aicell.Question) {
	ctx, stop := context.WithCancel(context.Background())
	if e.questions.stops == nil {
		e.questions.stops = map[int]context.CancelFunc{}
	}
	e.questions.stops[id] = stop
	e.questions.working.Go(func() {
		defer stop()
		if e.kernel.guest != nil {
			defer context.AfterFunc(e.kernel.guest.ctx, stop)()
			go e.kernel.keepAlive(ctx, id)
		}
		if reply := e.code.Responder.Answer(ctx, q); ctx.Err() == nil {
			go e.kernel.reply(id, reply) // sending waits while a connection is down
		}
	})
}

// keepAlive keeps a shared kernel waiting, which it does only while it hears from its guest.
func (k *Kernel) keepAlive(ctx context.Context, id int) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pulse):
			k.reply(id, aicell.Reply{Working: true})
		}
	}
}

func (k *Kernel) reply(id int, reply aicell.Reply) {
	reply.ID = id
	_ = k.client.Send(jupyter.NewMessage(jupyter.Control, "nbkeel_reply", reply))
}

// stopQuestions ends the calls that are still going. It needs k.mu.
func (e *Execution) stopQuestions() {
	for _, stop := range e.questions.stops {
		stop()
	}
}

// Exchanges returns what an execution that has ended asked of models.
func (e *Execution) Exchanges() []aicell.Exchange {
	e.questions.working.Wait()
	return e.code.Responder.Exchanges()
}

func (e *Execution) warnOfAnswers() {
	for _, x := range e.Exchanges() {
		if x.Warning != "" {
			e.Warnings = append(e.Warnings, x.Warning)
		}
	}
}

// modelHint returns the next step that a ModelError gives in its last line.
func (e *Execution) modelHint() string {
	if lines := rawjson.Decode(e.Reply.Content).Get("traceback").Strings(); e.Reply.ErrorName == ModelError && len(lines) == 2 {
		return strings.TrimSpace(lines[1])
	}
	return ""
}
