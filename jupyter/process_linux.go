package jupyter

import (
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"github.com/nbkeel/nbkeel/internal/base/procgroup"
)

// starter runs functions on a thread that never ends. Linux sends a child its death signal when the
// thread that started it ends, not the process.
var starter = sync.OnceValue(func() chan<- func() {
	work := make(chan func())
	go func() {
		runtime.LockOSThread()
		for do := range work {
			do()
		}
	}()
	return work
})

func startGroup(cmd *exec.Cmd) (interrupt func(*os.Process) error, err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	starter() <- func() { started <- cmd.Start() }
	return procgroup.Interrupt, <-started
}
