// Package atomicfile replaces files so that a reader, or a crash, meets the old content or the new.
//
// The lock is on the file itself, so it holds between users and leaves nothing behind. Editors take no lock, so a write first
// checks that the file is still the one that was read.
package atomicfile

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// ErrChanged reports that a program which takes no lock wrote the file while it was held.
var ErrChanged = errors.New("the file was changed by another program")

// A Locked is a file that no other holder of the lock can replace.
type Locked struct {
	*os.File
	Info fs.FileInfo
	// BeforeReplacing, if set, is called when new content is on the disk and about to take the file's place.
	BeforeReplacing func()
	release         func()
}

// LockOrMake is Lock for a private file that is made empty if it is missing, once prepare has made its folder.
func LockOrMake(path string, prepare func() error) (*Locked, error) {
	if l, err := Lock(path); !errors.Is(err, fs.ErrNotExist) {
		return l, err
	}
	if err := prepare(); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	_ = f.Close()
	return Lock(path)
}

// Close gives up the lock.
func (l *Locked) Close() { l.release() }

// Lock waits for the lock on a file, which must be writable and not a symbolic link.
func Lock(path string) (*Locked, error) { return LockContext(context.Background(), path) }

// LockContext is Lock, but stops waiting for another holder when ctx ends. A lock that is free is always taken.
func LockContext(ctx context.Context, path string) (*Locked, error) {
	l, err := acquire(ctx, path)
	if err != nil {
		return nil, err
	}
	if err := l.repair(); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Replace gives the file new content. It keeps its other names, owner, group, mode and extended attributes.
func (l *Locked) Replace(content io.WriterTo) error { return l.ReplaceAt(content, time.Time{}) }

// ReplaceAt is Replace, with the time of modification that the file is to have unless that is zero.
func (l *Locked) ReplaceAt(content io.WriterTo, modified time.Time) error {
	// One name for each file: the lock guards it, and the next write clears away what a crash left.
	// It depends on what is locked, since after another program replaces the file there can be two holders.
	name := hiddenName(l.Name(), filepath.Base(l.Name())+"/"+identity(l.Name(), l.Info), "tmp")
	temp, err := createAnew(name)
	if err != nil {
		return err
	}
	l.uncache()
	standsIn := copyAttributes(temp, l.File, l.Info)
	return publish(temp, content, func() error {
		if _ = os.Chtimes(name, time.Time{}, modified); l.BeforeReplacing != nil {
			l.BeforeReplacing()
		}
		if !l.unchanged() {
			return ErrChanged
		}
		if standsIn {
			if err := l.swap(name); !errors.Is(err, syscall.EBUSY) { // as a file that is mounted by itself is
				return err
			}
		}
		return l.overwrite(name, modified)
	})
}

func (l *Locked) unchanged() bool {
	now, err := os.Stat(l.Name())
	return err == nil && os.SameFile(now, l.Info) && now.Size() == l.Info.Size() && now.ModTime().Equal(l.Info.ModTime())
}

func hiddenName(beside, key, extension string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(filepath.Dir(beside), fmt.Sprintf(".nbkeel-%x.%s", sum[:6], extension))
}

func createAnew(name string) (*os.File, error) {
	_ = os.Remove(name)
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// Create makes a file, whole. It fails with fs.ErrExist if there is one.
func Create(path string, content io.WriterTo) error {
	f, err := tempBeside(path)
	if err != nil {
		return err
	}
	return publish(f, content, func() error {
		temp := f.Name()
		err := os.Link(temp, path)
		if err == nil || errors.Is(err, fs.ErrExist) {
			return errors.Join(err, os.Remove(temp))
		}
		if _, err := os.Lstat(path); err == nil { // the file system has no hard links
			return fs.ErrExist
		}
		return rename(temp, path)
	})
}

// Write makes or replaces a file that the caller has not locked. One that it replaces keeps what Replace keeps.
func Write(path string, content io.WriterTo) error {
	temp, err := tempBeside(path)
	if err != nil {
		return err
	}
	if !standsInFor(temp, path) {
		l, err := Lock(path)
		if err == nil {
			defer l.Close()
			_, _ = temp.Close(), os.Remove(temp.Name())
			return l.Replace(content)
		}
		if !errors.Is(err, fs.ErrPermission) { // a file that only its folder lets us replace becomes ours
			return errors.Join(err, temp.Close(), os.Remove(temp.Name()))
		}
	}
	return publish(temp, content, func() error { return rename(temp.Name(), path) })
}

// standsInFor is copyAttributes for the file at a path, if there is one.
func standsInFor(temp *os.File, path string) bool {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return true
	}
	old, err := os.Open(path)
	if err != nil {
		_ = temp.Chmod(info.Mode())
		return false
	}
	defer old.Close()
	return copyAttributes(temp, old, info)
}

func tempBeside(path string) (*os.File, error) {
	return os.OpenFile(filepath.Join(filepath.Dir(path), ".nbkeel-"+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func publish(temp *os.File, content io.WriterTo, place func() error) error {
	_, err := content.WriteTo(eager(temp))
	if err == nil {
		err = temp.Sync()
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = place()
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}
