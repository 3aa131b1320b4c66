package history

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// Notes are small files beside the log that may be lost at no cost but a check done again, or not at all.

const noteLife = 30 * 24 * time.Hour

// NoteName makes a note's name from any text.
func NoteName(kind, key string) string {
	return kind + "-" + statedir.Key(key)[:16]
}

// Note returns a note, or nothing.
func (l *Log) Note(name string) (text []byte) {
	path := l.path(filepath.Join("notes", name))
	if f, err := atomicfile.Lock(path); err == nil {
		defer f.Close()
		text, _ = io.ReadAll(io.NewSectionReader(f, 0, f.Info.Size()))
	} else if !errors.Is(err, fs.ErrNotExist) { // what can't be written has no writer to wait for
		text, _ = os.ReadFile(path)
	}
	return text
}

// SetNote replaces a note. It writes in place, under the note's own lock, as a new file for each
// would be a fifth of an edit's time.
func (l *Log) SetNote(name string, text []byte) {
	path := l.path(filepath.Join("notes", name))
	f, err := atomicfile.LockOrMake(path, func() error {
		dir, err := l.makeFolder("notes")
		if err == nil {
			statedir.Prune(dir, noteLife)
		}
		return err
	})
	if err == nil {
		if _, err = f.WriteAt(text, 0); err == nil && int64(len(text)) < f.Info.Size() {
			err = f.Truncate(int64(len(text)))
		}
		f.Close()
	}
	if err != nil {
		_ = os.Remove(path) // none is better than one that is out of date
	}
}
