package cli

import (
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// A stream prints an operation's events as they come. A terminal gets a cell's text as it is, with
// its colours and progress bars; a pipe gets each line once, when it is final.
type stream struct {
	mu             sync.Mutex
	stdout, stderr io.Writer
	terminal       bool
	pending        map[string]*ansi.Screen // unfinished lines, by stream
	midLine        bool                    // the terminal's cursor is not at the start of a line
	shown          bool                    // it has printed an output
	told           []string                // the progress that it has printed
}

func newStream(stdout, stderr io.Writer) *stream {
	return &stream{stdout: stdout, stderr: stderr, terminal: isTerminal(stdout), pending: map[string]*ansi.Screen{}}
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func (s *stream) event(e op.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = s.shown || e.Output != nil
	if e.Progress != "" {
		s.told = append(s.told, e.Progress)
	}
	switch {
	case e.Output != nil && e.Output.Type == notebook.Stream:
		s.text(e.Output.Name, e.Output.Text)
	case e.Output != nil:
		s.endLines()
		var page textview.Page
		digest.Render(&page, digest.Whole([]notebook.Output{*e.Output}, false), 0, "")
		write(s.stdout, page.String())
	case e.Progress != "" && isTerminal(s.stderr):
		s.endLines()
		write(s.stderr, "\x1b[2m"+e.Progress+"\x1b[0m\n")
	case e.Progress != "":
		s.endLines()
		write(s.stderr, e.Progress+"\n")
	}
}

func (s *stream) text(name, text string) {
	if s.terminal {
		write(s.stdout, text)
		s.midLine = !strings.HasSuffix(text, "\n")
		return
	}
	if s.pending[name] == nil {
		s.pending[name] = &ansi.Screen{}
	}
	s.pending[name].Write(ansi.StripANSI(text))
	write(s.stdout, s.pending[name].TakeLines())
}

func (s *stream) endLines() {
	if s.midLine {
		write(s.stdout, "\n")
	}
	for _, rest := range s.pending {
		if rest.Len() > 0 {
			write(s.stdout, rest.String()+"\n")
		}
	}
	clear(s.pending)
	s.midLine = false
}

func (s *stream) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endLines()
}

// write ignores failure: a reader that has left is no reason to stop the cells.
func write(w io.Writer, text string) {
	if text != "" {
		_, _ = io.WriteString(w, text)
	}
}
