// Package serverdisk looks at the files of the machine on which a Jupyter server starts its kernels.
//
// It does so through a small kernel of its own. The server's contents API shows nothing outside its root, and a notebook's
// kernel may be busy for hours, or speak another language.
package serverdisk

import (
	"context"
	"crypto/rand"
	_ "embed" // for look.py
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/jupyter"
)

//go:embed look.py
var source string

const (
	purpose        = "files"
	connectTimeout = time.Minute
	borrowTimeout  = 5 * time.Second // another process's kernel may be busy, or on its way out
	idleLife       = 10 * time.Minute
)

// A Disk implements evidence.Remote for one notebook.
type Disk struct {
	Server *jupyterlab.Server
	Folder string // the notebook's, from the workspace's root and with slashes
}

// Name implements evidence.Remote.
func (d Disk) Name() string { return d.Server.Place() }

// Folders implements evidence.Remote.
func (d Disk) Folders() (workspace, notebook string) { return d.Server.Folder, d.Folder }

// Ask implements evidence.Remote.
func (d Disk) Ask(function string, arguments, result any, retryFor time.Duration) error {
	known, _ := helpers.LoadOrStore(d.Server.URL, &helper{})
	h := known.(*helper)
	for began := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		again, err := h.ask(d.Server, function, arguments, result)
		refused := jupyterlab.Status(err) > 0 && jupyterlab.Status(err) < http.StatusInternalServerError || !fault.Is(err, fault.IO)
		if err == nil || !again && (refused || time.Since(began) > retryFor) {
			return err
		}
	}
}

var helpers sync.Map // by the server's URL

// CloseAll shuts down the kernels that this process has started for looking.
func CloseAll() {
	for _, h := range helpers.Range {
		h.(*helper).close()
	}
}

type helper struct {
	mu     sync.Mutex
	own    *jupyterlab.Open // nil while it has borrowed another process's kernel
	client *jupyter.Client
	idle   *time.Timer
}

func (h *helper) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.disconnect(); h.own != nil {
		h.own.Shutdown()
		h.own = nil
	}
}

func (h *helper) disconnect() {
	if h.client != nil {
		_ = h.client.Close()
		h.client = nil
	}
}

// ask reports again if an old connection turned out to be dead.
func (h *helper) ask(server *jupyterlab.Server, function string, arguments, result any) (again bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.idle == nil {
		h.idle = time.AfterFunc(idleLife, h.close)
	}
	defer h.idle.Reset(idleLife)
	if again = h.client != nil; !again {
		if err := h.connect(server); err != nil {
			h.disconnect()
			return false, err
		}
	}
	text, _ := json.Marshal(arguments)
	literals, _ := json.Marshal([]string{source, function, string(text)})
	request := jupyter.NewMessage(jupyter.Shell, "execute_request", map[string]any{
		"code": "", "silent": true, "store_history": false, "allow_stdin": false, "stop_on_error": false,
		"user_expressions": map[string]string{ // a reply is under no rate limit
			"answer": fmt.Sprintf("(lambda code, name, text, space: exec(code, space) or space['answer'](name, text))(*%s, {})", literals),
		},
	})
	reply, err := h.client.Go(request).Wait(context.Background())
	if err != nil {
		h.disconnect()
		return again, fault.New(fault.IO, "the connection to %s dropped", server).Next("try again")
	}
	answer := rawjson.Decode(reply.Content).Get("user_expressions").Get("answer")
	if json.Unmarshal([]byte(answer.Get("data").Get("text/plain").Text()), result) != nil {
		return false, fault.New(fault.Kernel, "the files on %s can't be looked at: %s", server, answer.Get("evalue").Text()).
			Next("check the folder in the server's address, and that it has an IPython kernel")
	}
	return false, nil
}

func (h *helper) connect(server *jupyterlab.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	name, err := server.FindKernelspec(ctx, "python3", "python")
	if err != nil {
		return err
	}
	if open := server.Borrow(ctx, purpose); open != nil {
		briefly, cancel := context.WithTimeout(ctx, borrowTimeout)
		defer cancel()
		if h.dial(briefly, open) == nil {
			return nil
		}
		h.disconnect()
	}
	if h.own != nil {
		h.own.Shutdown()
	}
	if h.own, err = server.StartKernel(ctx, name, "", purpose); err != nil {
		return err
	}
	return h.dial(ctx, h.own)
}

func (h *helper) dial(ctx context.Context, open *jupyterlab.Open) error {
	transport, err := open.Connect(ctx, rand.Text())
	if err != nil {
		return err
	}
	h.client = jupyter.NewClient(transport, func(m *jupyter.Message) {
		state := rawjson.Decode(m.Content).Get("execution_state").Text()
		if state == "restarting" || state == "dead" || m.Header.Type == "shutdown_reply" {
			_ = transport.Close() // no answer would come
		}
	})
	if _, err = h.client.Ready(ctx); err != nil {
		return fault.New(fault.IO, "a kernel on %s did not answer: %v", open.Server, err).Next("look at the server's log")
	}
	return nil
}
