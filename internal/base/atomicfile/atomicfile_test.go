//go:build unix

package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

type writerTo func(io.Writer) error

func (f writerTo) WriteTo(w io.Writer) (int64, error) { return 0, f(w) }

func newFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := errors.Join(Create(path, strings.NewReader(text)), os.Chmod(path, 0o640)); err != nil {
		t.Fatal(err)
	}
	return path
}

func lock(t *testing.T, path string) *Locked {
	t.Helper()
	l, err := Lock(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

// holds checks the file's text, that its mode is newFile's, and that nothing lies beside it.
func holds(t *testing.T, path, want string) {
	t.Helper()
	text, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if string(text) != want || info.Mode() != 0o640 || len(entries) != 1 {
		t.Errorf("got %q with mode %v among %v, want %q", text, info.Mode(), entries, want)
	}
}

func TestCreateAndWrite(t *testing.T) {
	path := newFile(t, "a")
	if err := Create(path, strings.NewReader("b")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("Create over a file: %v", err)
	}
	holds(t, path, "a")
	if err := Write(path, strings.NewReader("c")); err != nil {
		t.Error(err)
	}
	holds(t, path, "c")
}

func TestFailedWriteLeavesTheFile(t *testing.T) {
	path := newFile(t, "a")
	if err := lock(t, path).Replace(writerTo(func(io.Writer) error { return io.ErrShortWrite })); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
	holds(t, path, "a")
}

func TestLockersLoseNoUpdate(t *testing.T) {
	path := newFile(t, "")
	var lockers sync.WaitGroup
	for range 24 {
		lockers.Go(func() {
			l, err := Lock(path)
			if err != nil {
				t.Error(err)
				return
			}
			defer l.Close()
			text, err := io.ReadAll(l)
			if err := errors.Join(err, l.Replace(strings.NewReader(string(text)+"x"))); err != nil {
				t.Error(err)
			}
		})
	}
	lockers.Wait()
	holds(t, path, strings.Repeat("x", 24))
}

func TestAnotherProgramsSaveWins(t *testing.T) {
	for name, save := range map[string]func(string) error{
		"in place":  func(path string) error { return os.WriteFile(path, []byte("theirs"), 0) },
		"by rename": func(path string) error { return Write(path, strings.NewReader("theirs")) },
	} {
		path := newFile(t, "a")
		l := lock(t, path)
		if err := save(path); err != nil {
			t.Fatal(err)
		}
		if err := l.Replace(strings.NewReader("ours")); !errors.Is(err, ErrChanged) {
			t.Errorf("%s: got %v", name, err)
		}
		holds(t, path, "theirs")
	}
}

func TestHolderOfAReplacedFileDisturbsNobody(t *testing.T) {
	path := newFile(t, "a")
	stale := lock(t, path)
	if err := Write(path, strings.NewReader("b")); err != nil {
		t.Fatal(err)
	}
	err := lock(t, path).Replace(writerTo(func(w io.Writer) error {
		if err := stale.Replace(strings.NewReader("stale")); !errors.Is(err, ErrChanged) {
			t.Errorf("the stale holder got %v", err)
		}
		_, err := io.WriteString(w, "c")
		return err
	}))
	if err != nil {
		t.Error(err)
	}
	holds(t, path, "c")
}
