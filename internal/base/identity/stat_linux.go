package identity

import (
	"cmp"
	"encoding/hex"
	"io/fs"

	"golang.org/x/sys/unix"
)

func statOf(path string) (s stat, kind fs.FileMode, err error) {
	var x unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &x) != nil {
		return plainStat(path) // an old kernel or a sandbox may lack the call
	}
	nanoseconds := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	s = stat{Device: unix.Mkdev(x.Dev_major, x.Dev_minor), Inode: x.Ino, Size: int64(x.Size), Modified: nanoseconds(x.Mtime), Changed: nanoseconds(x.Ctime)}
	if x.Mask&unix.STATX_BTIME != 0 {
		s.Born = nanoseconds(x.Btime)
	}
	if handle, _, err := unix.NameToHandleAt(unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW); err == nil && s.Born != 0 {
		s.Handle = hex.EncodeToString(handle.Bytes()) // the clock is too coarse to tell apart all that have had an inode
	}
	switch x.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return s, 0, nil
	case unix.S_IFDIR:
		return s, fs.ModeDir, nil
	}
	return s, fs.ModeIrregular, nil
}

// arrived is the earliest time at which the file can have come to its file system.
func (s stat) arrived() int64 { return cmp.Or(s.Born, s.Changed) }
