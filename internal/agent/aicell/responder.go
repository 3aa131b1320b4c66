package aicell

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Policy says when a model is asked.
type Policy int

// The policies.
const (
	Never     Policy = iota // a question with no recorded answer goes without one
	IfChanged               // only for a question that has no recorded answer
	Always
	// Rebuild gives the recorded answers in their order, whatever is asked, as the kernel once had them.
	Rebuild
)

// A Responder answers the questions of one execution. It is safe for concurrent use.
type Responder struct {
	Policy   Policy
	Caller   *op.Caller      // whose keys are used
	Notebook string          // its path, by which the settings are found
	Recorded func() []Record // called at the first question; may be nil

	mu        sync.Mutex
	unused    []Record
	exchanges []Exchange
}

// An Exchange is one question, and what came of it.
type Exchange struct {
	Record   *Record // nil if there was no answer
	Replayed bool    // the answer had been recorded
	Spent    Spend   // in asking
	Withheld string  // why there was no recorded answer, where no model could be asked
	Warning  string
}

// A Reply goes to the kernel. Besides ID, one field is set.
type Reply struct {
	ID      int          `json:"id"`
	Working bool         `json:"working,omitempty"` // the real one is yet to come
	Record  *Record      `json:"record,omitempty"`
	Text    string       `json:"text,omitempty"` // to be printed
	Error   *fault.Error `json:"error,omitempty"`
}

func refusal(err error) Reply {
	e := *fault.From(err)
	e.Message, e.Hint = secret.Redact(e.Message), secret.Redact(e.Hint)
	return Reply{Error: &e}
}

// NoCell is the reply to a question that comes from no running cell.
func NoCell() Reply {
	return refusal(fault.New(fault.Usage, "a model can be asked only while a cell runs").Next("ask from the cell, or have it wait for its thread"))
}

// Answer replays an answer or asks for one, until ctx ends.
func (d *Responder) Answer(ctx context.Context, q Question) Reply {
	if q.List {
		return d.list(q.Model)
	}
	x, err := d.replay(q), error(nil)
	switch {
	case x.Replayed:
	case d.Policy == Rebuild:
		return refusal(fault.New(fault.NotFound, "this step had no answer from %s when it first ran", q.Model).Next("run its cell again"))
	case d.Policy != Never:
		x, err = d.ask(ctx, q)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.exchanges = append(d.exchanges, x); err != nil {
		return refusal(err)
	}
	if x.Record == nil {
		return Reply{Text: q.Model + " was not asked, and " + x.Withheld}
	}
	return Reply{Record: x.Record}
}

// replay uses up the recorded answer to a question, or says why there is none.
func (d *Responder) replay(q Question) Exchange {
	if d.Policy == Always {
		return Exchange{}
	}
	hash := q.hash()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.Recorded != nil {
		d.unused, d.Recorded = slices.Clone(d.Recorded()), nil
	}
	at := slices.IndexFunc(d.unused, func(r Record) bool { return d.Policy == Rebuild || r.Model == q.Model && r.Prompt == hash })
	switch {
	case at >= 0:
		record := d.unused[at]
		d.unused = slices.Delete(d.unused, at, at+1)
		return Exchange{Record: &record, Replayed: true}
	case len(d.unused) == 0:
		return Exchange{Withheld: "the cell has no recorded answer"}
	case d.unused[0].Model != q.Model:
		return Exchange{Withheld: "the recorded answer is from " + d.unused[0].Model}
	}
	return Exchange{Withheld: fmt.Sprintf("the recorded answer is to another prompt (its hash was %.8s, and is now %.8s)", d.unused[0].Prompt, hash)}
}

// Exchanges lists the questions so far. A nil Responder has had none.
func (d *Responder) Exchanges() []Exchange {
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.exchanges)
}

// Rebuilding returns the responder for running code again that once had these exchanges.
func Rebuilding(caller *op.Caller, notebook string, exchanges []Exchange) *Responder {
	d := &Responder{Policy: Rebuild, Caller: caller, Notebook: notebook}
	for _, x := range exchanges {
		if x.Record != nil {
			d.unused = append(d.unused, *x.Record)
		}
	}
	return d
}
