// Package procgroup starts programs in process groups of their own, and ends those groups.
package procgroup

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// New is for a command's SysProcAttr. It keeps Ctrl-C from the program.
func New() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// Detached is New for a program that outlives this one.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

// Interrupt is not to be had on Windows.
func Interrupt(*os.Process) error { return errors.ErrUnsupported }

// Kill ends a process, though not its children. It accepts nil, for a command that has not started.
func Kill(leader *os.Process) {
	if leader != nil {
		_ = leader.Kill()
	}
}
