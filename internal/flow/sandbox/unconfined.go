package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/procgroup"
)

// RunUnconfined runs a job with all the user's rights. Only its folder, its environment and the limits on
// time and output are as in Run.
func RunUnconfined(ctx context.Context, job Job) (Result, error) {
	if err := job.makeFolder(); err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(job.Folder)
	return runInFolder(ctx, job, job.Program, job.script())
}

func runInFolder(ctx context.Context, job Job, argv ...string) (Result, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.SysProcAttr = job.start(job.own()), procgroup.New()
	cmd.Env = append(job.environ(job.own(), job.temp()), "TEMP="+job.temp(), "SYSTEMROOT="+os.Getenv("SYSTEMROOT"))
	stop := func() { procgroup.Kill(cmd.Process) }
	defer stop()
	result, err := attend(ctx, job, cmd, stop)
	result.Unread = false // a process that it left behind may still read
	return result, err
}

func (job Job) own() string    { return filepath.Join(job.Folder, "work") }
func (job Job) temp() string   { return filepath.Join(job.Folder, "tmp") }
func (job Job) script() string { return filepath.Join(job.Folder, job.Name) }

// makeFolder sets Folder, for the caller to remove.
func (job *Job) makeFolder() error {
	made, err := os.MkdirTemp("", "nbkeel-script-")
	if err != nil {
		return err
	}
	job.Folder, err = filepath.EvalSymlinks(made)
	if err = cmp.Or(err, os.Mkdir(job.own(), 0o700), os.Mkdir(job.temp(), 0o700), os.WriteFile(job.script(), []byte(job.Code), 0o600)); err != nil {
		return errors.Join(err, os.RemoveAll(made))
	}
	var linked []string
	for _, grant := range slices.SortedFunc(slices.Values(job.Grants), func(a, b Grant) int { return cmp.Compare(a.Alias, b.Alias) }) {
		alias := filepath.Join(job.own(), grant.Alias)
		through := slices.ContainsFunc(linked, func(earlier string) bool { return strings.HasPrefix(alias, earlier+string(filepath.Separator)) })
		// This fails where links need a privilege.
		if grant.Alias != "" && !through && os.MkdirAll(filepath.Dir(alias), 0o700) == nil && os.Symlink(grant.Path, alias) == nil {
			linked = append(linked, alias)
		}
	}
	return nil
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
