package statedir

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// settle returns the home to use, after moving the former one if it can. Until then the former one is used, whole.
//
// Each step leaves all state under one of the two names, so after a crash the next command goes on from there.
// A link at the former name keeps the programs that still run with it working.
func (p places) settle() string {
	if p.former == "" || p.former == p.present || !isFolder(p.former) || !isOwn(p.former) {
		return p.present
	}
	moving := flock.New(p.present + ".lock")
	defer moving.Close()
	if os.MkdirAll(filepath.Dir(p.present), 0o700) == nil && moving.Lock() == nil && isFolder(p.former) {
		p.move()
	}
	if isEmpty(p.present) && isFolder(p.former) {
		return p.former
	}
	return p.present
}

func isEmpty(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) == 0
}

// move waits for another day while a daemon runs in the former home, as that would lose its socket and its kernels.
func (p places) move() {
	daemon := flock.New(filepath.Join(socketsOf(p.former), DaemonLock))
	defer daemon.Close()
	if free, err := daemon.TryLock(); !free && !errors.Is(err, fs.ErrNotExist) {
		return
	}
	if isFolder(p.present) {
		_ = os.Remove(p.present) // only if it is empty
	}
	if os.Rename(p.former, p.present) == nil {
		_ = os.Symlink(p.present, p.former)
		return
	}
	// It is on another disk, or there are two: an older nbkeel has begun the former one again, or a crash has left it.
	if open, _ := filepath.Glob(filepath.Join(p.former, "stores", "*", "*-wal")); len(open) > 0 {
		return // a server would go on writing to the store that it has open
	}
	if p.merge() != nil {
		return
	}
	spent := p.former + "-" + rand.Text()
	if os.Rename(p.former, spent) == nil {
		_ = os.Symlink(p.present, p.former)
		_ = os.RemoveAll(spent)
	}
}

// merge copies what the present home lacks. If that is not all, it also keeps the whole of the former one inside, for a person to sort out.
func (p places) merge() error {
	if _, err := os.Lstat(p.present); err != nil {
		return p.copyWhole(p.former, p.present)
	}
	clash := false
	err := filepath.WalkDir(p.former, func(from string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(p.former, from)
		to := filepath.Join(p.present, name)
		switch _, missing := os.Lstat(to); {
		case err != nil:
			return err
		case entry.IsDir() && filepath.Dir(name) == "." && missing == nil: // such as undo history, each of whose entries stands alone
			return nil
		case missing == nil:
			clash = true
		default:
			err = p.copyWhole(from, to)
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	if err != nil || !clash {
		return err
	}
	return p.copyWhole(p.former, filepath.Join(p.present, "former-home-"+rand.Text()[:8]))
}

// copyWhole makes a copy that is either complete or not there.
func (p places) copyWhole(from, to string) error {
	partial := p.present + ".partial"
	_ = os.RemoveAll(partial)
	defer os.RemoveAll(partial)
	err := filepath.WalkDir(from, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(from, path)
		return copyEntry(path, filepath.Join(partial, name))
	})
	if _, nothing := os.Lstat(partial); err != nil || nothing != nil {
		return err
	}
	return os.Rename(partial, to)
}

// copyEntry leaves out sockets, and what is in a folder.
func copyEntry(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return os.Mkdir(to, 0o700)
	case info.Mode().Type() == fs.ModeSymlink:
		target, _ := os.Readlink(from)
		return os.Symlink(target, to)
	case !info.Mode().IsRegular():
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Sync(), copied.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
