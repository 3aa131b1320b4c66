// Package daemon owns the process that keeps kernels alive between commands, and the jobs in it.
//
// It starts on demand and leaves when it has nothing to keep. Each connection to its socket carries
// one request, as a line of JSON, and then frames until the last, which has an error or is followed by the result.
package daemon

import (
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A request is the client's first line. A second line of any kind, or hanging up, cancels the work.
type request struct {
	Version string          `json:"version"`
	Build   string          `json:"build"`
	Op      string          `json:"op"`
	Input   json.RawMessage `json:"input"`
	Caller  op.Caller       `json:"caller"`
	Permit  op.Permit       `json:"permit"`
	Peek    bool            `json:"peek,omitempty"`
	MaxWait *time.Duration  `json:"timeout,omitempty"`
	Events  bool            `json:"events,omitempty"`
}

type frame struct {
	Accepted bool            `json:"accepted,omitempty"` // before this frame, the request may safely be sent again
	Event    *op.Event       `json:"event,omitempty"`
	Job      string          `json:"job,omitempty"`
	Op       string          `json:"op,omitempty"` // whose result this is
	Result   json.RawMessage `json:"-"`            // it follows the frame, so that it is parsed once
	Warnings []string        `json:"warnings,omitempty"`
	Error    *fault.Error    `json:"error,omitempty"`
}

func socketPath() (string, error) {
	dir, err := statedir.Sockets()
	return filepath.Join(dir, "daemon.sock"), err
}

func logPath() string { return filepath.Join(statedir.Root(), "daemon.log") }
