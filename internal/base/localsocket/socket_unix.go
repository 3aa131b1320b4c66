//go:build !windows

package localsocket

import (
	"net"
	"time"
)

// Listen makes the file at path, and Close removes it.
func Listen(path string) (net.Listener, error) { return net.Listen("unix", path) }

// Dial takes 0 for no timeout.
func Dial(path string, timeout time.Duration) (net.Conn, error) {
	return net.DialTimeout("unix", path, timeout)
}
