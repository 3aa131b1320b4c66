//go:build unix

package kernel

import (
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/base/procgroup"
	"github.com/nbkeel/nbkeel/jupyter"
)

// guard ends the kernel's whole process group and clears its sockets away if this program is killed
// outright. It leaves that to a shell, which waits on a pipe that only this program holds.
func guard(process *jupyter.Process) {
	const script = `read _; kill -s KILL -- "-$1"; [ -z "$2" ] || { rm -f "$2"/kernel.json "$2"/s-[1-5]; rmdir "$2"; }`
	private := ""
	if process.Connection.Transport == "ipc" {
		private = filepath.Dir(process.Connection.IP)
	}
	cmd := exec.Command("/bin/sh", "-c", script, "nbkeel-guard", strconv.Itoa(process.PID()), private)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{}, procgroup.New()
	if _, err := cmd.StdinPipe(); err != nil || cmd.Start() != nil {
		return
	}
	<-process.Exited()
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}
