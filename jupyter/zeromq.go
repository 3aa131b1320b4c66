package jupyter

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
	"golang.org/x/sync/semaphore"
)

// ConnectionInfo is the content of a kernel's connection file.
type ConnectionInfo struct {
	Transport       string `json:"transport"` // tcp or ipc
	IP              string `json:"ip"`        // for ipc, the start of each socket's path
	ShellPort       int    `json:"shell_port"`
	ControlPort     int    `json:"control_port"`
	StdinPort       int    `json:"stdin_port"`
	IOPubPort       int    `json:"iopub_port"`
	HeartbeatPort   int    `json:"hb_port"`
	Key             string `json:"key"`
	SignatureScheme string `json:"signature_scheme"`
}

func (info ConnectionInfo) address(port int) (network, address string) {
	if info.Transport == "ipc" {
		return "unix", fmt.Sprintf("%s-%d", info.IP, port)
	}
	return "tcp", net.JoinHostPort(info.IP, strconv.Itoa(port))
}

const (
	delimiter = "<IDS|MSG>"
	// inboxBytes is how much may wait to be received. Past that, the kernel must queue its output.
	inboxBytes = 32 << 20
)

func weight(m *Message) int64 { return min(int64(len(m.Content)), inboxBytes) }

type zeromq struct {
	key     []byte
	sockets map[Channel]*socket
	inbox   chan *Message
	room    *semaphore.Weighted // for the content of the messages in the inbox
	open    context.Context
	close   context.CancelFunc
}

// Dial connects to a kernel over ZeroMQ, waiting for it to listen until ctx ends.
func Dial(ctx context.Context, info ConnectionInfo) (Transport, error) {
	if info.Key != "" && info.SignatureScheme != "hmac-sha256" {
		return nil, fmt.Errorf("signature scheme %q is not supported", info.SignatureScheme)
	}
	z := &zeromq{key: []byte(info.Key), sockets: map[Channel]*socket{}, inbox: make(chan *Message, 1<<14)}
	z.room = semaphore.NewWeighted(inboxBytes)
	z.open, z.close = context.WithCancel(context.Background())
	identity := zmq4.SocketIdentity(rand.Text()) // the kernel sends input requests to the shell socket's identity
	for channel, port := range map[Channel]int{Shell: info.ShellPort, Control: info.ControlPort, Stdin: info.StdinPort, IOPub: info.IOPubPort} {
		s, err := dialSocket(ctx, info, port, channel, identity)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("connect to the kernel's %s socket: %w", channel, err), z.Close())
		}
		z.sockets[channel] = s
	}
	var readers sync.WaitGroup
	for channel, s := range z.sockets {
		readers.Go(func() { z.read(channel, s) })
	}
	go func() {
		readers.Wait()
		close(z.inbox)
	}()
	return z, nil
}

func (z *zeromq) read(channel Channel, s *socket) {
	for {
		wire, err := s.zmtp.RecvMsg()
		if err != nil {
			return
		}
		m := z.decode(channel, wire.Frames)
		if m == nil {
			continue
		}
		if z.room.Acquire(z.open, weight(m)) != nil {
			return
		}
		select {
		case z.inbox <- m:
		case <-z.open.Done():
			return
		}
	}
}

func (z *zeromq) sign(parts [][]byte) []byte {
	if len(z.key) == 0 {
		return nil
	}
	mac := hmac.New(sha256.New, z.key)
	for _, part := range parts {
		mac.Write(part)
	}
	return hex.AppendEncode(nil, mac.Sum(nil))
}

// decode returns nil for frames that are not a message signed with the kernel's key.
func (z *zeromq) decode(channel Channel, frames [][]byte) *Message {
	at := slices.IndexFunc(frames, func(f []byte) bool { return string(f) == delimiter })
	if at < 0 || len(frames) < at+6 {
		return nil
	}
	signature, parts := frames[at+1], frames[at+2:]
	if !hmac.Equal(signature, z.sign(parts[:4])) {
		return nil
	}
	return assemble(channel, parts)
}

func (z *zeromq) Send(m *Message) error {
	s := z.sockets[m.Channel]
	if s == nil || m.Channel == IOPub {
		return fmt.Errorf("a client can't send on channel %q", m.Channel)
	}
	header, _ := json.Marshal(m.Header)
	parent, _ := json.Marshal(m.Parent)
	parts := [][]byte{header, parent, m.Metadata, m.Content}
	return s.send(slices.Concat([][]byte{[]byte(delimiter), z.sign(parts)}, parts, m.Buffers))
}

func (z *zeromq) Receive() (*Message, error) {
	if m, ok := <-z.inbox; ok {
		z.room.Release(weight(m))
		return m, nil
	}
	return nil, io.EOF
}

func (z *zeromq) Close() error {
	z.close()
	for _, s := range z.sockets {
		_ = s.Close()
	}
	return nil
}

// A socket speaks ZMTP over a connection of our own. zmq4's sockets would do the dialling too, but
// they can't be cancelled in the handshake, and make two system calls for every frame.
type socket struct {
	net.Conn
	in   *bufio.Reader
	zmtp *zmq4.Conn

	sending sync.Mutex
}

func (s *socket) Read(p []byte) (int, error) { return s.in.Read(p) }

func (s *socket) send(frames [][]byte) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.zmtp.SendMsg(zmq4.NewMsgFrom(frames...))
}

func dialSocket(ctx context.Context, info ConnectionInfo, port int, channel Channel, identity zmq4.SocketIdentity) (*socket, error) {
	network, address := info.address(port)
	for {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			s := &socket{Conn: conn, in: bufio.NewReaderSize(conn, 64<<10)}
			if err = s.handshake(ctx, channel, identity); err == nil {
				return s, nil
			}
			_ = conn.Close()
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), err)
		case <-time.After(4 * time.Millisecond):
		}
	}
}

func (s *socket) handshake(ctx context.Context, channel Channel, identity zmq4.SocketIdentity) (err error) {
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	kind := zmq4.Dealer
	if channel == IOPub {
		kind = zmq4.Sub
	}
	if s.zmtp, err = zmq4.Open(s, null.Security(), kind, identity, false, nil); err != nil || channel != IOPub {
		return err
	}
	return s.send([][]byte{{1}}) // subscribe to everything
}
