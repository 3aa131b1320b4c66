//go:build unix

package jupyter

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const hasIPC = true

func signalName(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return unix.SignalName(status.Signal())
	}
	return ""
}
