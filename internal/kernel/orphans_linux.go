package kernel

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nbkeel/nbkeel/internal/base/proctree"
)

// adoptOrphans makes this process the parent of every descendant that loses its own: kernels that
// come from checkpoints, and checkpoints whose kernel has gone.
var adoptOrphans = sync.OnceValue(func() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	go reap()
	return nil
})

// reap collects dead children that nobody waits for. One that is waited for is never dead twice running.
func reap() {
	for dead := map[int]bool{}; ; time.Sleep(500 * time.Millisecond) {
		now := map[int]bool{}
		children, _ := proctree.StartedBy(os.Getpid())
		for _, child := range children {
			var info unix.Siginfo
			pid := child.PID
			if unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil || info.Signo == 0 {
				continue
			}
			if now[pid] = !dead[pid]; dead[pid] {
				_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
			}
		}
		dead = now
	}
}
