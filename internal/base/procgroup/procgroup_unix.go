//go:build unix

// Package procgroup starts programs in process groups of their own, and ends those groups.
package procgroup

import (
	"os"
	"strconv"
	"syscall"
)

// New is for a command's SysProcAttr. It keeps the terminal and its Ctrl-C from the program.
func New() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Detached is New for a program that outlives this one. It also keeps from it the descriptors that this
// process inherited. One may be a lock, or a pipe whose reader would wait for as long as the program lives.
func Detached() *syscall.SysProcAttr {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return New()
}

// Interrupt is Ctrl-C for the group that a process leads.
func Interrupt(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGINT) }

// Kill ends the group that a process leads. It accepts nil, for a command that has not started.
func Kill(leader *os.Process) {
	if leader != nil {
		_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
	}
}
