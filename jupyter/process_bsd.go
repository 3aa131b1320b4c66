//go:build unix && !linux

package jupyter

import (
	"os"
	"os/exec"

	"github.com/nbkeel/nbkeel/internal/base/procgroup"
)

func startGroup(cmd *exec.Cmd) (interrupt func(*os.Process) error, err error) {
	cmd.SysProcAttr = procgroup.New()
	return procgroup.Interrupt, cmd.Start()
}
