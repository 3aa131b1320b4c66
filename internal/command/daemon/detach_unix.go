//go:build unix

package daemon

import (
	"os"
	"strconv"
	"syscall"
)

// detached also keeps from the daemon the descriptors that this process inherited. One may be a
// lock, or a pipe whose reader would wait for as long as the daemon lives.
func detached() *syscall.SysProcAttr {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return &syscall.SysProcAttr{Setsid: true}
}
