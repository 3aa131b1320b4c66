package daemon

import (
	"net"
	"syscall"
)

// peer returns the process at the other end of a connection, or 0.
func peer(conn net.Conn) (pid int) {
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if who, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
				pid = int(who.Pid)
			}
		})
	}
	return pid
}
