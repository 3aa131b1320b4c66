// Package fault owns the errors that users see: a code for programs, the fact, and the next step.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// A Code names a kind of failure. Codes are part of the JSON interface.
type Code string

// The codes.
const (
	Usage       Code = "usage"            // the request makes no sense
	NotFound    Code = "not_found"        // no such file, cell, kernelspec or job
	Ambiguous   Code = "ambiguous"        // the request could mean two things
	BadNotebook Code = "invalid_notebook" // the file is not a notebook that can be used
	BadFlow     Code = "invalid_flow"
	BadSettings Code = "invalid_settings"
	Limit       Code = "limit"
	IO          Code = "io"
	Kernel      Code = "kernel"   // a kernel would not start or answer
	Conflict    Code = "conflict" // something changed since the caller looked
	Refused     Code = "refused"
	Waiting     Code = "waiting"     // a server holds the call until a person allows it
	Unavailable Code = "unavailable" // a server or the store can't be reached for now
	Interrupted Code = "interrupted"
	Died        Code = "died" // the daemon ended in the middle of the work
	Internal    Code = "internal"
)

// An Error is a failure put in words for a user.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func (e *Error) Error() string { return e.Message }

// New states a fact. Follow it with Next.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Next adds the step that gets the user out of it.
func (e *Error) Next(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Text is the message with its hint below.
func (e *Error) Text() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + "\n  " + e.Hint
}

// From returns the Error in err's chain. Any other error is one that nobody foresaw.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) {
		return New(Interrupted, "it was interrupted").Next("run it again")
	}
	return New(Internal, "%v", err).Next("try again; if it keeps happening, report it with this message")
}

// Is reports whether err carries the code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }
