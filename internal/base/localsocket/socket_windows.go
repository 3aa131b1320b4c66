package localsocket

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"time"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

// Windows has Unix sockets only in its later releases, so this is a named pipe. Anyone can make a pipe of any name, so
// the name is random, and the file at the path holds it.

type listener struct {
	net.Listener
	path string
}

func (l listener) Close() error { return errors.Join(os.Remove(l.path), l.Listener.Close()) }

// Listen makes the file at path, and Close removes it.
func Listen(path string) (net.Listener, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	name, sid := `\\.\pipe\nbkeel-`+rand.Text(), user.User.Sid.String()
	pipe, err := winio.ListenPipe(name, &winio.PipeConfig{
		SecurityDescriptor: "O:" + sid + "D:P(A;;GA;;;" + sid + ")", InputBufferSize: 64 << 10, OutputBufferSize: 64 << 10,
	})
	if err != nil {
		return nil, err
	}
	// The first instance of the pipe only holds its name. Wine would let a client wait on that one for ever.
	if first, err := winio.DialPipe(name, new(time.Millisecond)); err == nil {
		_ = first.Close()
	}
	if err := os.WriteFile(path, []byte(name), 0o600); err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	return listener{pipe, path}, nil
}

// Dial takes 0 for no timeout. It refuses another user's pipe, which may have taken the name that a killed listener left.
func Dial(path string, timeout time.Duration) (net.Conn, error) {
	name, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	conn, err := winio.DialPipe(string(name), new(cmp.Or(timeout, time.Minute)))
	if err != nil {
		return nil, err
	}
	if !isOwn(windows.Handle(conn.(interface{ Fd() uintptr }).Fd())) {
		return nil, errors.Join(os.ErrPermission, conn.Close())
	}
	return conn, nil
}

func isOwn(pipe windows.Handle) bool {
	user, errUser := windows.GetCurrentProcessToken().GetTokenUser()
	descriptor, err := windows.GetSecurityInfo(pipe, windows.SE_KERNEL_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil || errUser != nil {
		return false
	}
	owner, _, err := descriptor.Owner()
	return err == nil && owner != nil && owner.Equals(user.User.Sid)
}
