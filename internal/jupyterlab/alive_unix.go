//go:build unix

package jupyterlab

import "syscall"

// alive reports whether there is such a process, and it is this user's.
func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }
