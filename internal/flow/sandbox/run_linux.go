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

var probe = sync.OnceValue(func() error {
	if landlockVersion() < 1 {
		return errors.New("the kernel has no Landlock, which came with Linux 5.13")
	}
	_, err := Run(context.Background(), Job{Name: "nothing", Memory: 1 << 20})
	if err != nil {
		return fmt.Errorf("it needs user namespaces: %w", err)
	}
	return nil
})

// Available returns why this machine has no sandbox, or nil. It finds out by building one.
func Available() error { return probe() }

// Run runs a job in a sandbox. When it returns, no process of the job is left. The error is the
// sandbox's own: how the script ended is in the result.
func Run(ctx context.Context, job Job) (Result, error) {
	// The job goes down this line and the report comes back. The supervisor ends when the line does, so
	// also when this process is killed, and as it is the first of its namespace, all the others end with it.
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return Result{}, err
	}
	line, far := os.NewFile(uintptr(ends[0]), "line"), os.NewFile(uintptr(ends[1]), "line")
	defer line.Close()
	go func() { _ = json.NewEncoder(line).Encode(job) }()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"nbkeel", Argument}, Env: []string{"GOMAXPROCS=1"}, Dir: "/",
		ExtraFiles: []*os.File{far}, SysProcAttr: namespaces(job.Network),
	}
	result, err := attend(ctx, job, cmd, func() { _ = cmd.Process.Kill() })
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
