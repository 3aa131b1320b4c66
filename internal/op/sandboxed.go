package op

import (
	"os"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// checkSandbox is for a command in Codex's sandbox, which reaches neither nbkeel's home nor its daemon. A change from there
// would have no undo, approval or record. The MCP server runs outside that sandbox.
func checkSandbox(r Request) (warning string, err error) {
	c := &r.Caller
	if r.Op.Effect == Read && r.Op.Place == Here || c.Getenv("CODEX_SANDBOX")+c.Getenv("CODEX_SANDBOX_NETWORK_DISABLED")+c.Getenv("CODEX_THREAD_ID") == "" {
		return "", nil
	}
	_ = os.MkdirAll(statedir.Root(), 0o700)
	if trial, err := os.CreateTemp(statedir.Root(), ".trial"); err == nil {
		_, _ = trial.Close(), os.Remove(trial.Name())
		return "", nil
	}
	const cause = "Codex's sandbox keeps this command from nbkeel's home and its kernels"
	if r.Op.Effect == Read {
		return cause + ", so it tells nothing of a running kernel; the MCP tools do", nil
	}
	return "", fault.New(fault.Refused, "%s, so nothing was done", cause).
		Next("use the MCP tools notebook_edit and cells_run, which `nbkeel setup codex` adds; or ask the user to let this command run outside the sandbox")
}
