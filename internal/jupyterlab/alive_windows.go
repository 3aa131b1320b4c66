package jupyterlab

import "os"

// alive reports whether there is such a process, and this user may open it.
func alive(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Release() == nil
}
