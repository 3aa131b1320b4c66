package editor

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/nbkeel/nbkeel/internal/base/localsocket"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// A claim is a file named open-KEY.PID that holds a notebook's path. Its process listens on editor.PID.
const claimPrefix, socketName = "open-", "editor"

func claimsOn(file string) []string { return statedir.AmongSockets(claimPrefix + statedir.Key(file)) }

func socketOf(claim string) string {
	return filepath.Join(filepath.Dir(claim), socketName+filepath.Ext(claim))
}

// Has reports whether an editor may have the notebook open, without asking it.
func Has(file string) bool { return len(claimsOn(file)) > 0 }

// Files lists the notebooks for which Has holds.
func Files() (files []string) {
	for _, claim := range statedir.AmongSockets(claimPrefix) {
		if file, _ := os.ReadFile(claim); len(file) > 0 {
			files = append(files, string(file))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// A Listener takes other processes' requests for the notebooks of one window.
type Listener struct {
	socket net.Listener
	dir    string
}

// Listen begins to pass requests to a handler.
func Listen(ctx context.Context, handler jsonrpc2.Handler) (*Listener, error) {
	dir, err := statedir.Sockets()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, socketName+string(ThisWindow()))
	_ = os.Remove(path) // an ended process with this number left it
	socket, err := localsocket.Listen(path)
	if err != nil {
		return nil, fmt.Errorf("listening for other nbkeel processes: %w", err)
	}
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			Connect(ctx, conn, handler)
		}
	}()
	return &Listener{socket, dir}, nil
}

// A Window tells apart the processes that serve editors. It ends the names of their files.
type Window string

// ThisWindow returns that of this process.
func ThisWindow() Window { return Window("." + strconv.Itoa(os.Getpid())) }

func (l *Listener) claimOn(file string) string {
	return filepath.Join(l.dir, claimPrefix+statedir.Key(file)+string(ThisWindow()))
}

// Claim has all of nbkeel come here for a notebook.
func (l *Listener) Claim(file string) error {
	return os.WriteFile(l.claimOn(file), []byte(file), 0o600)
}

// Release ends a claim.
func (l *Listener) Release(file string) { _ = os.Remove(l.claimOn(file)) }

// Close ends all claims, and stops listening.
func (l *Listener) Close() {
	for _, file := range Files() {
		l.Release(file)
	}
	_ = l.socket.Close()
}

// Connect speaks JSON-RPC on a stream, framed as the Language Server Protocol frames it.
func Connect(ctx context.Context, stream io.ReadWriteCloser, handler jsonrpc2.Handler) *jsonrpc2.Conn {
	return jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(stream, jsonrpc2.VSCodeObjectCodec{}), handler, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
}
