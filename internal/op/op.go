// Package op owns the registry of operations and the one dispatcher that every surface calls.
//
// An operation is defined once, with its typed input and output. Surfaces derive their flags and
// schemas from the input's fields, and print the output as JSON or through its Render method.
package op

import (
	"context"
	"reflect"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// An Effect is the most that an operation can do.
type Effect string

// The effects.
const (
	Read    Effect = "read"
	Write   Effect = "write"
	Execute Effect = "execute"
	Outside Effect = "outside" // a tool that is not nbkeel's
)

// A Place says in which process an operation runs. An input with a NeedsDaemon method can keep its
// operation in the process of a caller who waits for the end.
type Place int

// The places.
const (
	Here            Place = iota // the caller's own
	Daemon                       // the daemon, which is started if need be
	DaemonIfRunning              // the daemon if there is one; without it there are no kernels to ask
	NearRooms                    // where JupyterLab's rooms stay joined, as for any edit: a tool's own process, or the daemon
)

// A Spec describes an operation.
type Spec struct {
	Name     string // its words on the command line
	Summary  string
	Help     string
	Examples string
	Effect   Effect
	Place    Place
	// PersonOnly keeps it from every agent, whatever the rules say.
	PersonOnly bool
	// Quotable lets the trail have the arguments of a PersonOnly operation. Those of the others may hold a
	// credential that isn't stored yet.
	Quotable bool
}

// A Result is what an operation returns. Its JSON form is part of the interface.
type Result interface {
	Render(*textview.Page)
}

// An Outcome says how an operation that gave a result went.
type Outcome int

// The outcomes. A Result with no Outcome method is Done.
const (
	Done    Outcome = iota
	Failed          // a cell failed, or a check found something
	Refused         // it was not done, and the result says what would work
	Waiting         // it goes on as a job
)

// OutcomeOf returns a result's outcome.
func OutcomeOf(result Result) Outcome {
	if r, ok := result.(interface{ Outcome() Outcome }); ok {
		return r.Outcome()
	}
	return Done
}

// An Op is a registered operation.
type Op struct {
	Spec
	Input reflect.Type // a struct; see Field for its tags

	output reflect.Type
	handle func(context.Context, *Call, any) (Result, error)
}

// Define makes an operation from its handler, which returns a pointer to its result.
func Define[In any, Out Result](spec Spec, handle func(context.Context, *Call, *In) (Out, error)) *Op {
	return &Op{
		Spec: spec, Input: reflect.TypeFor[In](), output: reflect.TypeFor[Out](),
		handle: func(ctx context.Context, call *Call, in any) (Result, error) { return handle(ctx, call, in.(*In)) },
	}
}

// NewInput returns a pointer to an empty input.
func (o *Op) NewInput() any { return reflect.New(o.Input).Interface() }

// NewResult returns an empty result, to decode one that another process made.
func (o *Op) NewResult() Result { return reflect.New(o.output.Elem()).Interface().(Result) }

// A Registry is all the operations, in the order in which help lists them.
type Registry []*Op

// Get returns an operation by name, or nil.
func (r Registry) Get(name string) *Op {
	for _, o := range r {
		if o.Name == name {
			return o
		}
	}
	return nil
}

// An Alias is another name for operations, with arguments of its own.
type Alias struct {
	Input reflect.Type
	Route func(arguments any) (operation string, input any, err error)
}

// A Message is a result that only has something to tell.
type Message struct {
	Message string `json:"message"`
}

// Render implements Result.
func (m *Message) Render(p *textview.Page) { p.Text(m.Message) }
