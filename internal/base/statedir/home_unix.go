//go:build unix

package statedir

import (
	"errors"
	"os"
	"syscall"
)

func shortTemp() string { return "/tmp" }

func owns(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// restrict refuses a folder that another user could have put there.
func restrict(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !owns(info) {
		return errors.New("it belongs to another user")
	}
	if info.Mode().Perm() == 0o700 {
		return nil
	}
	return os.Chmod(dir, 0o700)
}
