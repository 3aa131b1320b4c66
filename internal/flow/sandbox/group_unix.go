//go:build unix

package sandbox

import (
	"os/exec"
	"syscall"
)

// inGroup has a command start a process group, and returns what kills that.
func inGroup(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return func() {
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
	}
}
