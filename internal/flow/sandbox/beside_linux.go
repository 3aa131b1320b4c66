package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/nbkeel/nbkeel/internal/base/procgroup"
)

// Without user namespaces, as in Docker and on Ubuntu 24.04, a script lives beside the user's own processes and files. Landlock
// keeps it from opening those files, and seccomp from the network and from all that Landlock does not cover.

const (
	// landlockTruncates is the first version of Landlock that keeps a file from being emptied.
	landlockTruncates = 3
	// becomeVariable marks the process that restricts itself and then becomes the script. The supervisor stays outside, beyond its reach.
	becomeVariable = "NBKEEL_BECOME_SCRIPT"
	// machine is what libraries read to size their work.
	machine = "/proc/self /proc/cpuinfo /proc/meminfo /proc/stat /sys/fs/cgroup"
)

// launchBeside returns once the script has started, or has failed to.
func launchBeside(job Job) (pid int, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err = errors.Join(err, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return 0, err
	}
	line := os.NewFile(uintptr(ends[0]), "line")
	defer line.Close()
	pid, err = syscall.ForkExec("/proc/self/exe", []string{"nbkeel", Argument}, &syscall.ProcAttr{
		Env: []string{"GOMAXPROCS=1", becomeVariable + "=1"}, Files: []uintptr{0, 1, 2, uintptr(ends[1])}, Sys: procgroup.New(),
	})
	if _ = unix.Close(ends[1]); err != nil {
		return 0, err
	}
	text, _ := json.Marshal(job)
	_, _ = line.Write(text)
	if failure, _ := io.ReadAll(line); len(failure) > 0 {
		return 0, errors.New(string(failure))
	}
	return pid, nil
}

// become returns only if there is no script, or with why that can't start.
func become(job Job) (failure string) {
	err := cmp.Or(os.Chdir(job.start(job.own())), restrict(job), unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
	if err == nil && job.Program != "" {
		err = fmt.Errorf("%s: %w", job.Program, syscall.Exec(job.Program, []string{job.Program, job.script()}, job.environ(job.own(), job.temp())))
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

// endDescendants goes on until this process has no child, so that none gets away by forking.
func endDescendants() {
	for {
		for _, pid := range descendants() {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		for pid, err := 1, error(nil); pid > 0; {
			if pid, err = unix.Wait4(-1, nil, unix.WNOHANG, nil); errors.Is(err, unix.ECHILD) {
				return
			}
		}
		time.Sleep(time.Millisecond)
	}
}

// rulesBeside allows only what the job names.
func rulesBeside(job Job) (rules []landlock.Rule, err error) {
	rules = []landlock.Rule{
		landlock.RWFiles(strings.Fields(devices)...).IgnoreIfMissing(), landlock.ROFiles(job.script()),
		landlock.RWDirs(job.own()).WithRefer(), landlock.RWDirs(job.temp()).WithRefer().WithResolveUnix(),
	}
	for _, path := range slices.Concat(strings.Fields(system+" "+machine), job.Runtime) {
		if target, missing := filepath.EvalSymlinks(path); missing == nil {
			more, _ := job.allow(target, false) // what this user can't open, the script needs no rule for
			rules = append(rules, more...)
		}
	}
	for _, grant := range job.Grants {
		more, failure := job.allow(grant.Path, grant.Write)
		rules, err = append(rules, more...), errors.Join(err, failure)
	}
	return rules, err
}

// allow follows no link, as another script may have put one there since the path was checked. Landlock can't take a
// hidden folder out of a rule, so a folder that has one is only listed, and its other entries are allowed one by one.
func (job Job) allow(path string, write bool) (rules []landlock.Rule, err error) {
	opened, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	var info unix.Stat_t
	if err = cmp.Or(err, unix.Fstat(opened, &info)); err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	held := fmt.Sprint("/proc/self/fd/", opened)
	switch isDir := info.Mode&unix.S_IFMT == unix.S_IFDIR; {
	case !isDir && write:
		return []landlock.Rule{landlock.RWFiles(held)}, nil
	case !isDir:
		return []landlock.Rule{landlock.ROFiles(held)}, nil
	case slices.ContainsFunc(job.Hidden, func(hidden string) bool { return strings.HasPrefix(hidden, path+"/") }):
	case write:
		return []landlock.Rule{landlock.RWDirs(held).WithRefer()}, nil
	default:
		return []landlock.Rule{landlock.RODirs(held)}, nil
	}
	entries, err := os.ReadDir(held)
	for _, entry := range entries {
		if inside := filepath.Join(path, entry.Name()); !slices.Contains(job.Hidden, inside) && entry.Type()&os.ModeSymlink == 0 {
			more, _ := job.allow(inside, write)
			rules = append(rules, more...)
		}
	}
	return append(rules, landlock.PathAccess(ll.AccessFSReadDir, held)), err
}

// callsBeside are the steps of the filter for what namespaces would otherwise keep from a script.
func callsBeside(deny, absent, allow steps) (calls steps) {
	// Landlock lets a script change the mode, owner, times and attributes of any file of the user's. Copying sets those as a
	// matter of course, so the calls do nothing and succeed.
	idle := []uint32{
		unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR,
		unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET,
	}
	if runtime.GOARCH == "amd64" {
		idle = append(idle, 90, 92, 94, 132, 235, 261) // chmod, chown, lchown, utime, utimes and futimesat, which only it has
	}
	for _, call := range idle {
		calls = append(calls, when(unix.BPF_JEQ, call, refusal(0))...)
	}
	for _, call := range []uint32{
		unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK, unix.SYS_INOTIFY_ADD_WATCH,
	} {
		calls = append(calls, when(unix.BPF_JEQ, call, absent)...)
	}
	return append(calls, when(unix.BPF_JEQ, unix.SYS_PRLIMIT64, load(firstArgument), when(unix.BPF_JEQ, 0, allow), deny)...)
}
