//go:build unix

package devcluster

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/procgroup"
)

// startTied starts a program that Ctrl-C does not reach, so that the trial can stop its parts in order. A shell
// beside it waits on a pipe from this process, and sends the signal if that closes before untie is called.
func startTied(cmd *exec.Cmd, signal syscall.Signal) (untie func(), err error) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setsid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	guard := exec.Command("/bin/sh", "-c", `read -r _ || kill -"$1" "$2"`, "nbkeel-trial-guard", strconv.Itoa(int(signal)), strconv.Itoa(cmd.Process.Pid))
	guard.SysProcAttr = procgroup.New()
	pipe, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, err
	}
	return func() {
		_, _ = io.WriteString(pipe, "\n")
		_ = guard.Wait()
	}, nil
}

// unprivileged makes root's command run as nobody, who is given the files, as Postgres refuses to run as root.
func unprivileged(cmd *exec.Cmd, files ...string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return fault.New(fault.Refused, "Postgres won't run as root: %v", err).Next("start the trial as another user")
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	credential := &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	for _, need := range [][2]string{
		{cmd.Path, "install it outside root's home: " + postgresInstall}, {filepath.Dir(files[0]), "give --data a folder under /var/lib or /tmp"},
	} {
		probe := exec.Command("/bin/sh", "-c", `test -x "$0"`, need[0])
		if probe.SysProcAttr = (&syscall.SysProcAttr{Credential: credential}); probe.Run() != nil {
			return fault.New(fault.Refused, "Postgres won't run as root, and the user nobody can't reach %s", need[0]).
				Next("start the trial as another user, or %s", need[1])
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: credential}
	for _, file := range files {
		if err := os.Lchown(file, uid, gid); err != nil {
			return unusable(err)
		}
	}
	return nil
}
