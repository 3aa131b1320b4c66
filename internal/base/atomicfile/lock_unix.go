//go:build unix

package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// acquire takes a lock on the file itself, which holds between users and leaves nothing behind. A holder
// that replaces the file leaves those who wait holding the old one, so they look again.
func acquire(ctx context.Context, path string) (*Locked, error) {
	for {
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		if err == nil {
			err = await(ctx, f)
		}
		if err != nil {
			return nil, err
		}
		held, err := f.Stat()
		if err != nil {
			return nil, errors.Join(err, f.Close())
		}
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return &Locked{File: f, Info: held, release: func() { _ = f.Close() }}, nil
		}
		_ = f.Close()
	}
}

// await locks f, or sees to it that f is closed. Where the file system has no locks, Replace's check for
// changes is what remains.
func await(ctx context.Context, f *os.File) error {
	if !errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return nil
	}
	locked := make(chan struct{})
	go func() { // the system's wait can't be cut short, but it keeps the waiters in turn, as polling would not
		for errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX), syscall.EINTR) {
			continue
		}
		select {
		case locked <- struct{}{}:
		case <-ctx.Done():
			_ = f.Close()
		}
	}()
	select {
	case <-locked:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// swap locks the new file before anybody can find it, so that the holder can finish what goes with the write.
func (l *Locked) swap(temp string) error {
	if next, err := os.Open(temp); err == nil {
		_ = syscall.Flock(int(next.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		release := l.release
		l.release = func() {
			_ = next.Close()
			go release() // the system frees the old file's blocks as it closes, which nobody need wait for
		}
	}
	return os.Rename(temp, l.Name())
}

// copyAttributes makes a new file like an old one, and reports whether it can take that one's place with nothing lost.
func copyAttributes(to, from *os.File, old fs.FileInfo) bool {
	stat := old.Sys().(*syscall.Stat_t)
	if to.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = to.Chown(-1, int(stat.Gid))
	}
	extended := copyExtended(to, from)
	_ = to.Chmod(old.Mode()) // some file systems have no modes
	info, err := to.Stat()
	if err != nil {
		return false
	}
	now := info.Sys().(*syscall.Stat_t)
	return extended && stat.Nlink <= 1 && now.Uid == stat.Uid && now.Gid == stat.Gid && now.Mode == stat.Mode
}

// identity is the same for all the names of a file.
func identity(_ string, info fs.FileInfo) string { return fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino) }

// CheckFolder fails if a file's folder would not take the new file that Replace makes.
func CheckFolder(path string) error {
	const write = 2
	if err := syscall.Access(filepath.Dir(path), write); errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return err
	}
	return nil
}

func rename(from, to string) error { return os.Rename(from, to) }
