package session

import (
	"github.com/nbkeel/nbkeel/internal/agent/aicell"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// Asking says whether the %%ai magics in an execution may call models, and with whose keys.
type Asking struct {
	Policy aicell.Policy
	Caller *op.Caller
}

// responder answers for a cell, or for scratch code if that is nil.
func (s *Session) responder(asking Asking, cell *notebook.Cell) *aicell.Responder {
	d := &aicell.Responder{Policy: asking.Policy, Caller: asking.Caller, Notebook: s.origin.search.Ref.Path}
	if d.Caller == nil {
		d.Caller = &s.origin.caller
	}
	if cell != nil {
		d.Recorded = func() []aicell.Record { return aicell.Records(cell.Outputs()) }
	}
	return d
}

// personsResponder answers a person, who runs a cell in order to ask.
func (s *Session) personsResponder() *aicell.Responder {
	return s.responder(Asking{Policy: aicell.Always}, nil)
}
