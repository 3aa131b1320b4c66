package devcluster

import (
	"errors"
	"os/exec"
	"syscall"
)

func startTied(*exec.Cmd, syscall.Signal) (untie func(), err error) {
	return nil, errors.New("on Windows a trial needs WSL")
}

func unprivileged(*exec.Cmd, ...string) error { return nil }
