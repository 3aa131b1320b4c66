package evidence

import (
	"os"
	"time"

	"github.com/nbkeel/nbkeel/internal/freshness"
)

// clockGrain is the coarsest clock of a file system, within which a second write can leave no trace.
const clockGrain = 2 * time.Second

// A Basis is the files that a conclusion rests on, each as it was before it was read. Asking whether
// it still holds reads none of them. A nil Basis notes nothing.
type Basis struct {
	marks   map[string]string
	tooSoon bool
}

// Note adds files that are about to be read.
func (b *Basis) Note(paths ...string) {
	if b == nil {
		return
	}
	if b.marks == nil {
		b.marks = map[string]string{}
	}
	for _, path := range paths {
		if _, known := b.marks[path]; !known {
			var recent bool
			b.marks[path], recent = mark(path)
			b.tooSoon = b.tooSoon || recent
		}
	}
}

// Expire is for a conclusion that rests on too many files to note.
func (b *Basis) Expire() {
	if b != nil {
		b.tooSoon = true
	}
}

// Holds reports whether every file is surely as it was.
func (b *Basis) Holds() bool {
	for path, then := range b.marks {
		if now, _ := mark(path); now != then {
			return false
		}
	}
	return !b.tooSoon
}

func mark(path string) (state string, recent bool) {
	info, err := os.Stat(path)
	if err != nil {
		return freshness.Absent, false
	}
	return sizeAndTime(info) + changeTime(info), time.Since(info.ModTime()).Abs() < clockGrain
}
