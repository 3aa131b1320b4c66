//go:build unix

package cli

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ready reports whether a terminal has a line to read, now or within the wait.
func ready(terminal *os.File, wait time.Duration) bool {
	for {
		var set unix.FdSet
		set.Set(int(terminal.Fd()))
		n, err := unix.Select(int(terminal.Fd())+1, &set, nil, nil, new(unix.NsecToTimeval(wait.Nanoseconds())))
		if !errors.Is(err, unix.EINTR) {
			return err == nil && n > 0
		}
	}
}
