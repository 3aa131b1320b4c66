package jupyterlab

import (
	"net"

	"golang.org/x/sys/unix"
)

// A promptConn acknowledges what it reads at once. Jupyter's server holds a websocket's small messages
// back until the last is acknowledged, which Linux would put off for 40 ms on every request.
type promptConn struct{ *net.TCPConn }

func prompt(conn net.Conn) net.Conn {
	if tcp, ok := conn.(*net.TCPConn); ok {
		return promptConn{tcp}
	}
	return conn
}

func (c promptConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if raw, err := c.SyscallConn(); err == nil { // the option does not last
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	}
	return n, err
}
