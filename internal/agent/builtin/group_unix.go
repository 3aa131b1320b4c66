//go:build unix

package builtin

import "syscall"

// ownGroup keeps a server from the terminal's Ctrl-C, which is meant for the turn.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
