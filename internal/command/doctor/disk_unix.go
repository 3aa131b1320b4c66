//go:build unix

package doctor

import (
	"errors"

	"golang.org/x/sys/unix"
)

// writable asks without writing. A folder that is not there is no fault.
func writable(dir string) error {
	if err := unix.Access(dir, unix.W_OK); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

func freeBytes(dir string) (free int, known bool) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return int(disk.Bavail) * int(disk.Bsize), err == nil && disk.Blocks > 0 // some network disks tell no size
}
