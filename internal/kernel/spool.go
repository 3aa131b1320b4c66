package kernel

import (
	"errors"
	"os"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/notebook"
)

const spoolLife = 7 * 24 * time.Hour

// A spool keeps, in a file, the output that was cut out of a cell.
type spool struct {
	path string
	room int
	full bool
}

// add writes a stream as its text, and any other output as a line of JSON.
func (s *spool) add(o notebook.Output) string {
	text := []byte(o.Text)
	if o.Type != notebook.Stream {
		text, _ = o.MarshalJSON()
		text = append(text, '\n')
	}
	if !s.full {
		n := min(len(text), s.room)
		s.full = s.write(text[:n]) != nil || n < len(text)
		s.room -= n
	}
	return "the spool that the run named" // a notebook gets no path of this machine
}

func (s *spool) write(text []byte) error {
	f, err := s.open()
	if err != nil {
		return err
	}
	s.path = f.Name()
	_, err = f.Write(text)
	return errors.Join(err, f.Close())
}

func (s *spool) open() (*os.File, error) {
	if s.path != "" {
		return os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	dir, err := statedir.Dir("spool")
	if err != nil {
		return nil, err
	}
	statedir.Prune(dir, spoolLife)
	return os.CreateTemp(dir, "*.txt")
}

func (s *spool) where() string {
	switch {
	case s.path == "":
		return "nothing, as no spool could be written"
	case s.full:
		return s.path + " for the start of it"
	}
	return s.path
}
