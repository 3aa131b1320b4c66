package workspace

import "golang.org/x/sys/unix"

// surelyLinkless asks the system once whether a path exists and has no symbolic link in it, where following
// it takes a call for each folder. Every operation asks that many times.
func surelyLinkless(path string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	return err == nil && unix.Close(fd) == nil
}
