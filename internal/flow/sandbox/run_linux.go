package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A report is the supervisor's last word.
type report struct {
	Result
	Error string // why the script could not be started
}

// probe finds the best sandbox that can be built, by building it.
var probe = sync.OnceValues(func() (isolates bool, err error) {
	if landlockVersion() < 1 {
		return false, errors.New("the kernel has no Landlock, which came with Linux 5.13")
	}
	nothing := Job{Name: "nothing", Memory: 1 << 20}
	if _, err = run(context.Background(), nothing, true); err == nil {
		return true, nil
	}
	if landlockVersion() < landlockTruncates {
		return false, fmt.Errorf("it needs user namespaces, or else Linux 6.2: %w", err)
	}
	_, err = run(context.Background(), nothing, false)
	return false, err
})

// Available returns why this machine has no sandbox, or nil.
func Available() error {
	_, err := probe()
	return err
}

// Weakness says what this machine's sandbox lacks of the whole one, or is "".
func Weakness() string {
	if isolates, _ := probe(); isolates {
		return ""
	}
	return "there are no user namespaces, so it is Landlock and seccomp alone"
}

// Run runs a job in a sandbox. When it returns, no process of the job is left. The error is the
// sandbox's own: how the script ended is in the result.
func Run(ctx context.Context, job Job) (Result, error) {
	isolates, err := probe()
	if err != nil {
		return Result{}, err
	}
	return run(ctx, job, isolates)
}

func run(ctx context.Context, job Job, isolates bool) (Result, error) {
	attributes := namespaces(job.Network)
	if !isolates {
		if err := job.makeFolder(); err != nil {
			return Result{}, err
		}
		defer os.RemoveAll(job.Folder)
		attributes = &syscall.SysProcAttr{Setsid: true}
	}
	// The job goes down this line and the report comes back. The supervisor ends when the line does, so
	// also when this process is killed, and all the others end with it.
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return Result{}, err
	}
	line, far := os.NewFile(uintptr(ends[0]), "line"), os.NewFile(uintptr(ends[1]), "line")
	defer line.Close()
	go func() { _ = json.NewEncoder(line).Encode(job) }()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"nbkeel", Argument}, Env: []string{"GOMAXPROCS=1"}, Dir: "/",
		ExtraFiles: []*os.File{far}, SysProcAttr: attributes,
	}
	result, err := attend(ctx, job, cmd, func() {
		if isolates { // it is the first of its namespace
			_ = cmd.Process.Kill()
		} else {
			_ = cmd.Process.Signal(unix.SIGTERM)
		}
	})
	_ = far.Close()
	if err != nil {
		return result, err
	}
	var last report
	if json.NewDecoder(line).Decode(&last) != nil {
		result.Failure = cmp.Or(result.Failure, "no exit status")
		return result, nil
	}
	if last.Error != "" {
		return result, errors.New(last.Error)
	}
	result.Failure, result.Exceeded = last.Failure, cmp.Or(result.Exceeded, last.Exceeded)
	return result, nil
}

func namespaces(network bool) *syscall.SysProcAttr {
	// Root goes by another number inside, or each program that the script starts would get capabilities.
	const ordinary = 1000
	attributes := &syscall.SysProcAttr{
		Setsid:      true,
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Geteuid(), ordinary), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Getegid(), ordinary), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
	if !network {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	return attributes
}
