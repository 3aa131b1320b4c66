package identity

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
)

// A stat is what the file system says of a file or a folder. Times are in nanoseconds, and 0 if unknown.
type stat struct {
	Device   uint64 `json:"device"`
	Inode    uint64 `json:"inode"`
	Born     int64  `json:"born,omitempty"`
	Handle   string `json:"handle,omitempty"` // differs between two files that have had one inode number
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Changed  int64  `json:"changed,omitempty"`
}

// same reports whether two stats are of one file. A device's number may change with each mount, so it counts only for want of better.
func (s stat) same(other stat) bool {
	return s.Inode == other.Inode && s.Born == other.Born && (s.Handle == other.Handle || s.Handle == "" || other.Handle == "") &&
		(s.Born != 0 || s.Device == other.Device)
}

// unique reports whether same is proof. If not, a new file may have been given a deleted one's inode number.
func (s stat) unique() bool { return s.Born != 0 || s.Handle != "" }

// predates reports whether the file was already there while the other was last changed, and so is not what that has become.
func (s stat) predates(other stat) bool { return s.arrived() != 0 && s.arrived() < other.Changed }

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// outOfReach reports whether a path that was on that device may still exist, on a disk that is not mounted or behind a closed folder.
func outOfReach(path string, device uint64) bool {
	for at := path; ; at = filepath.Dir(at) {
		s, _, err := statOf(at)
		if err == nil {
			return s.Device != device
		}
		if !isAbsent(err) || at == filepath.Dir(at) {
			return true
		}
	}
}
