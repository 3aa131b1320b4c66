package atomicfile

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/windows"
)

// acquire locks a second file, as Windows can't replace one that is open.
func acquire(ctx context.Context, path string) (*Locked, error) {
	sum := sha256.Sum256([]byte(strings.ToLower(path)))
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("nbkeel-%x.lock", sum[:12])))
	free, err := lock.TryLock()
	if !free && err == nil {
		_, err = lock.TryLockContext(ctx, 5*time.Millisecond)
	}
	if err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	l := &Locked{File: f, release: func() { _, _ = f.Close(), lock.Close() }}
	if l.Info, err = f.Stat(); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Locked) swap(temp string) error {
	_ = l.File.Close()
	return rename(temp, l.Name())
}

// copyAttributes reports whether a new file can take an old one's place: that has one name, and the
// owner and access list that the new one has got from its folder.
func copyAttributes(to, from *os.File, _ fs.FileInfo) bool {
	var old windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(windows.Handle(from.Fd()), &old) == nil && old.NumberOfLinks > 1 {
		return false
	}
	return securityOf(to.Name()) == securityOf(from.Name())
}

func securityOf(path string) string {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return ""
	}
	return descriptor.String()
}

// identity is the file's name, as the lock is on the path.
func identity(path string, _ fs.FileInfo) string { return filepath.Base(path) }

// CheckFolder passes every folder, as only trying shows what an access list allows.
func CheckFolder(string) error { return nil }

// rename tries again for a while, as a virus scanner, an indexer or an editor that has a file open keeps it from being replaced.
func rename(from, to string) (err error) {
	for pause := time.Millisecond; ; pause *= 2 {
		err = os.Rename(from, to)
		blocked := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !blocked || pause > 2*time.Second {
			return err
		}
		time.Sleep(pause)
	}
}
