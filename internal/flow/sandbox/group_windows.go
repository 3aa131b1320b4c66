package sandbox

import "os/exec"

// inGroup returns what kills a command, though not its children.
func inGroup(cmd *exec.Cmd) (kill func()) {
	return func() {
		if cmd.Process != nil {
			_ = cmd.Process.Kill()
		}
	}
}
