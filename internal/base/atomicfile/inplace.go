package atomicfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A file that a new one can't stand in for, such as one with a second name, is written in place. Both
// its old content and its new are on the disk beside it first, so the next holder of the lock can tell
// a write that was cut short from another program's save, and take it back.

// companion names one of those copies, alike for all the file's names in one folder.
func companion(path string, info fs.FileInfo, extension string) string {
	return hiddenName(path, identity(path, info), extension)
}

// overwrite gives the file the content of temp, which it removes.
func (l *Locked) overwrite(temp string, modified time.Time) error {
	next, err := os.ReadFile(temp)
	if err != nil {
		return err
	}
	old, err := io.ReadAll(io.NewSectionReader(l.File, 0, l.Info.Size()))
	if err != nil {
		return err
	}
	oldName, newName := companion(l.Name(), l.Info, "old"), companion(l.Name(), l.Info, "new")
	kept, err := createAnew(oldName)
	if err != nil {
		return err
	}
	copyAttributes(kept, l.File, l.Info) // whoever may read the file may repair it
	err = publish(kept, bytes.NewReader(old), func() error {
		if !l.unchanged() {
			return ErrChanged
		}
		return rename(temp, newName)
	})
	if err != nil {
		return err
	}
	syncFolder(l.Name())
	if err = l.fill(next); err != nil {
		if l.fill(old) != nil {
			return err // the copies stay, for repair
		}
		modified = l.Info.ModTime()
	}
	_ = os.Chtimes(l.Name(), time.Time{}, modified)
	l.dropCopies()
	return err
}

func (l *Locked) fill(content []byte) error {
	if _, err := l.WriteAt(content, 0); err != nil {
		return err
	}
	return errors.Join(l.Truncate(int64(len(content))), l.Sync())
}

func (l *Locked) dropCopies() {
	_ = os.Remove(companion(l.Name(), l.Info, "new"))
	_ = os.Remove(companion(l.Name(), l.Info, "old"))
}

func syncFolder(path string) {
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}

// Unfinished reports whether a write in place to a file is under way, or was cut short. Taking the
// file's lock settles it.
func Unfinished(path string, info fs.FileInfo) bool { return isRegular(companion(path, info, "new")) }

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// repair takes back a write in place that was cut short.
func (l *Locked) repair() error {
	if !Unfinished(l.Name(), l.Info) {
		return nil
	}
	if oldName := companion(l.Name(), l.Info, "old"); isRegular(oldName) {
		old, errOld := os.ReadFile(oldName)
		next, errNext := os.ReadFile(companion(l.Name(), l.Info, "new"))
		now, err := io.ReadAll(io.NewSectionReader(l.File, 0, l.Info.Size()))
		if err = errors.Join(err, errOld, errNext); err == nil && isTorn(now, old, next) {
			if err = l.fill(old); err == nil {
				l.Info, err = l.Stat()
			}
		}
		if err != nil {
			return err
		}
	}
	l.dropCopies()
	return nil
}

// isTorn reports whether content is what a write of next over old can leave when it stops halfway.
func isTorn(content, old, next []byte) bool {
	if len(content) < min(len(old), len(next)) || len(content) > max(len(old), len(next)) || bytes.Equal(content, old) || bytes.Equal(content, next) {
		return false
	}
	for i, b := range content {
		fromOld, fromNext := i < len(old) && b == old[i], i < len(next) && b == next[i]
		if unwritten := i >= len(old) && b == 0; !fromOld && !fromNext && !unwritten {
			return false
		}
	}
	return true
}
