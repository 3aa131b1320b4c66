// Package op owns the registry of operations and the one dispatcher that every surface calls.
//
// An operation is defined once, with its typed input and output. Surfaces derive their flags and
// schemas from the input's fields, and print the output as JSON or through its Render method.
package op

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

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

// A Place says in which process an operation runs. Package daemon does the routing.
type Place int

// The places.
const (
	Here            Place = iota // the caller's own
	Daemon                       // the daemon, which is started if need be
	DaemonIfRunning              // the daemon if there is one; without it there are no kernels to ask
	NearRooms                    // where JupyterLab's rooms stay joined, as for any edit: a tool's own process, or the daemon
)

// A Right is what a server asks of a caller's token.
type Right string

// The rights.
const (
	RightRead    Right = "read"
	RightWrite   Right = "write"
	RightExecute Right = "execute"
	RightManage  Right = "manage"
)

// A Topic is a heading of the help and of the reference.
type Topic string

// The topics.
const (
	Starting   Topic = "Getting started"
	Reading    Topic = "Reading"
	Editing    Topic = "Editing"
	Running    Topic = "Running"
	Undoing    Topic = "Going back"
	Checking   Topic = "Checking and comparing"
	Overseeing Topic = "Overseeing agents"
	Serving    Topic = "Flows and servers"
	Plumbing   Topic = "For other programs"
)

// Topics returns them in the order of the help.
func Topics() []Topic {
	return []Topic{Starting, Reading, Editing, Running, Undoing, Checking, Overseeing, Serving, Plumbing}
}

// A Group is the first word of operations that have two, such as kernel.
type Group struct {
	Topic   Topic
	Summary string
}

// A Spec is all that the surfaces, the approval rules and the audit log know of an operation.
type Spec struct {
	Name     string // its words on the command line
	Summary  string
	Help     string
	Examples string
	Topic    Topic  // for a name of one word
	Group    *Group // for a name of two
	Effect   Effect
	Place    Place

	// Right is the least that a server asks for. Without one, servers do not offer the operation: give it one only
	// once you have seen that it keeps to its caller's Root and Tenant. Effect is not enough to go by, as
	// `secret list` only reads and `approvals allow` only writes.
	Right Right
	// MaxRight is what it asks for if the input has a method NeedsMaxRight that returns true.
	MaxRight Right

	// PersonOnly keeps it from every agent, whatever the rules say.
	PersonOnly bool
	// LogsArguments lets the audit log have the arguments of a PersonOnly operation. Those of the others may hold a
	// credential that isn't stored yet.
	LogsArguments bool
	// LogsItself is for an operation whose handler writes to the audit log. The dispatcher then logs only refusals.
	LogsItself bool
	// ReadsAuditLog keeps it from a tenant who shares that log with others.
	ReadsAuditLog bool
	// EditsCells is for an operation that does all its writing through Ref.Update. An approval shows it as a diff,
	// from a dry run, and one "always" covers all such operations.
	EditsCells bool
	// InHistory says that the undo history has all that it changes in a notebook, as it does with EditsCells.
	InHistory bool
	// OnlyInStore says that it has left nothing behind if it has not written to the flows' store.
	OnlyInStore bool
	// Unlisted is for an operation that a surface calls from code of its own. It gets no command, route or tool.
	Unlisted bool
}

// Needs returns the right that a call needs, or with a nil input the most that one may need.
func (s Spec) Needs(input any) Right {
	in, varies := input.(interface{ NeedsMaxRight() bool })
	if s.MaxRight != "" && (!varies || in.NeedsMaxRight()) {
		return s.MaxRight
	}
	return s.Right
}

// A Result is what an operation returns. Its JSON form is part of the interface.
type Result interface {
	Render(*textview.Page)
}

// Unrepeatable is a result that a server may not keep for a repeated request, as it holds a secret.
type Unrepeatable interface {
	Repeated() error // what the repeat is told
}

// Spending is a result that may have used a model. A nil cost is unknown.
type Spending interface {
	Spent() (tokens int, cost *float64)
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

// InputFrom makes an input from arguments by their JSON names, for a caller that can't import its type.
func (o *Op) InputFrom(arguments map[string]any) (any, error) {
	text, err := json.Marshal(arguments)
	if err != nil {
		return nil, err
	}
	input := o.NewInput()
	return input, Decode(text, input)
}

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

// Listed leaves out the operations that are Unlisted.
func (r Registry) Listed() Registry {
	return slices.DeleteFunc(slices.Clone(r), func(o *Op) bool { return o.Unlisted })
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
