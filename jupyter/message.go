// Package jupyter finds, starts and talks to Jupyter kernels, and turns what they say into the
// outputs that JupyterLab would store.
//
// Start runs a Kernelspec's command and Dial connects to it; OverWebSocket reaches a kernel that a
// server owns. A Client sends requests over either Transport.
// A Recorder, which does no I/O, reduces the kernel's messages to outputs.
//
// Only the ZeroMQ framing is zmq4's, as its sockets can't be cancelled during the handshake and block after the kernel dies.
package jupyter

import (
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// A Channel is one of a kernel's sockets.
type Channel string

// The channels.
const (
	Shell   Channel = "shell"
	Control Channel = "control"
	Stdin   Channel = "stdin"
	IOPub   Channel = "iopub"
)

// A Header identifies a message.
type Header struct {
	ID       string `json:"msg_id,omitempty"`
	Type     string `json:"msg_type,omitempty"`
	Session  string `json:"session,omitempty"`
	Username string `json:"username,omitempty"`
	Date     string `json:"date,omitempty"`
	Version  string `json:"version,omitempty"`
}

// A Message is one message of the Jupyter protocol.
type Message struct {
	Channel  Channel
	Header   Header
	Parent   Header
	Metadata json.RawMessage
	Content  json.RawMessage
	Buffers  [][]byte
}

// NewMessage makes a message with an id of its own. It panics if content can't be written as JSON.
func NewMessage(channel Channel, msgType string, content any) *Message {
	return &Message{
		Channel: channel,
		Header: Header{
			ID: rand.Text(), Type: msgType, Username: "nbkeel", Version: "5.3",
			Date: time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"),
		},
		Metadata: json.RawMessage("{}"),
		Content:  compact(content),
	}
}

func compact(x any) json.RawMessage { return rawjson.Style{}.Encode(x, 0).Bytes() }

// Execute describes code to run.
type Execute struct {
	Code    string
	CellID  string // told to the kernel, if set
	History bool   // count it and keep it in the kernel's history, as for a cell
	Silent  bool   // publish neither the code nor its result
	Stdin   bool   // somebody answers input(): see Client.GoAnswering
}

// Message returns the execute_request.
func (e Execute) Message() *Message {
	m := NewMessage(Shell, "execute_request", map[string]any{
		"code": e.Code, "silent": e.Silent, "store_history": e.History,
		"user_expressions": map[string]any{}, "allow_stdin": e.Stdin, "stop_on_error": false,
	})
	if e.CellID != "" {
		m.Metadata = compact(map[string]any{"cellId": e.CellID})
	}
	return m
}

// A Transport carries messages to and from one kernel.
type Transport interface {
	// Send may be called from several goroutines.
	Send(*Message) error
	// Receive returns the next message of any channel, in order within each. After the connection
	// ends it returns what had arrived, and then an error.
	Receive() (*Message, error)
	Close() error
}
