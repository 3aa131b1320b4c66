package sandbox

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/procgroup"
)

// RunUnconfined runs a job with all the user's rights. Only its folder, its environment and the limits on
// time and output are as in Run.
func RunUnconfined(ctx context.Context, job Job) (Result, error) {
	base, err := os.MkdirTemp("", "nbkeel-script-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(base)
	own, script := filepath.Join(base, "work"), filepath.Join(base, job.Name)
	if err := os.Mkdir(own, 0o700); err != nil {
		return Result{}, err
	}
	if err := os.WriteFile(script, []byte(job.Code), 0o600); err != nil {
		return Result{}, err
	}
	cmd := exec.Command(job.Program, script)
	cmd.Dir = job.start(own)
	cmd.Env = append(job.environ(own, own), "TEMP="+own, "SYSTEMROOT="+os.Getenv("SYSTEMROOT"))
	for _, grant := range job.Grants {
		// This fails for an alias that is reached through an earlier one, and where links need a privilege.
		if alias := filepath.Join(own, grant.Alias); grant.Alias != "" && os.MkdirAll(filepath.Dir(alias), 0o700) == nil {
			_ = os.Symlink(grant.Path, alias)
		}
	}
	cmd.SysProcAttr = procgroup.New()
	stop := func() { procgroup.Kill(cmd.Process) }
	defer stop()
	result, err := attend(ctx, job, cmd, stop)
	result.Unread = false // a process that it left behind may still read
	return result, err
}

// start returns the folder in which the script starts.
func (job Job) start(own string) string {
	for _, grant := range job.Grants {
		if grant.Alias == "." {
			return grant.Path
		}
	}
	return own
}

func (job Job) environ(own, temp string) []string {
	return append([]string{"HOME=" + own, "TMPDIR=" + temp, "PWD=" + job.start(own), "PYTHONPATH=" + job.start(own)}, job.Env...)
}
