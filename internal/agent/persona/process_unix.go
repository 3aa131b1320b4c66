//go:build unix

package persona

import (
	"os"
	"syscall"
)

// ownGroup keeps the terminal's Ctrl-C from an agent, as that only stops a turn, and the terminal itself:
// what is typed there answers approvals.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
