package cli

import (
	"bufio"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// A console shows a chat: the replies on standard output, and all else on standard error. Nothing that an
// agent sends can move the cursor, so it can't hide or rewrite a request.
type console struct {
	stdout, stderr io.Writer
	interactive    bool // a person types, and answers approvals, here
	quiet          bool // replies come as JSON instead
	input          *lineReader

	mu      sync.Mutex
	midLine io.Writer // the stream whose last line is unfinished, or nil
	holding bool
	held    []persona.Event
	tools   map[string]string // the title that each call was shown with
}

func newConsole(c *CLI) *console {
	terminal, _ := c.Stdin.(*os.File)
	return &console{
		stdout: c.Stdout, stderr: c.Stderr, interactive: !c.json && isTerminal(c.Stdin) && isTerminal(c.Stderr), quiet: c.json,
		input: &lineReader{from: bufio.NewReader(c.Stdin), terminal: terminal}, tools: map[string]string{},
	}
}

// Event implements chats.Terminal.
func (c *console) Event(e persona.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holding {
		c.held = append(c.held, e)
		return
	}
	c.show(e)
}

func (c *console) note(text string) { c.Event(persona.Event{Note: text}) }

func (c *console) show(e persona.Event) {
	switch {
	case e.Text != "" && !c.quiet:
		write(c.stdout, textview.Visible(e.Text))
		if c.midLine = c.stdout; strings.HasSuffix(e.Text, "\n") {
			c.midLine = nil
		}
	case e.Note != "":
		c.aside(e.Note)
	case e.Tool != nil:
		title := textview.Shorten(e.Tool.Title, 120)
		if e.Tool.Status == "failed" {
			c.aside("✗ " + title)
		} else if c.tools[e.Tool.ID] != title {
			c.aside("· " + title)
		}
		if c.tools[e.Tool.ID] = title; e.Tool.Status == "failed" || e.Tool.Status == "completed" {
			delete(c.tools, e.Tool.ID)
		}
	}
}

func (c *console) aside(text string) {
	c.breakLine()
	if text = textview.Visible(text); isTerminal(c.stderr) {
		text = "\x1b[2m" + text + "\x1b[0m"
	}
	write(c.stderr, text+"\n")
}

func (c *console) breakLine() {
	if c.midLine != nil {
		write(c.midLine, "\n")
	}
	c.midLine = nil
}

func (c *console) endLine() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.breakLine()
}

// hold keeps events off the screen while a question is on it, until release is called.
func (c *console) hold() (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.breakLine()
	c.holding = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, e := range c.held {
			c.show(e)
		}
		c.holding, c.held = false, nil
	}
}

// prompt and took stand on either side of a message's line. No turn is under way then.
func (c *console) prompt(name string, goingOn bool) {
	if !c.interactive {
		return
	}
	if goingOn {
		name = strings.Repeat(".", len(name))
	}
	write(c.stderr, textview.Visible(name)+"> ")
	c.midLine = c.stderr
}

func (c *console) took() {
	c.input.took()
	c.midLine = nil
}

// typed is a line of input.
type typed struct {
	text string
	last bool // the input has ended
}

// A lineReader reads only when asked, so that an editor can have the terminal in between. A read that
// nobody waits for any more goes to the next who asks.
type lineReader struct {
	from     *bufio.Reader
	terminal *os.File // what from reads, where a person types
	pending  chan typed
	early    []typed // put aside, and next in line
}

// next returns where the next line will come. Who receives it calls took.
func (r *lineReader) next() <-chan typed {
	lines := make(chan typed, 1)
	if len(r.early) > 0 {
		lines <- r.early[0]
		return lines
	}
	if r.pending == nil {
		r.pending = lines
		go func() {
			text, err := r.from.ReadString('\n')
			lines <- typed{strings.TrimRight(text, "\r\n"), err != nil}
		}()
	}
	return r.pending
}

func (r *lineReader) took() {
	if len(r.early) > 0 {
		r.early = r.early[1:]
	} else {
		r.pending = nil
	}
}

// drain takes the lines that have already been typed.
func (r *lineReader) drain() (lines []typed) {
	for len(lines) == 0 || !lines[len(lines)-1].last {
		waiting := len(r.early) > 0 || len(r.pending) > 0
		if !waiting && (r.pending != nil || r.from.Buffered() == 0 && !ready(r.terminal, 20*time.Millisecond)) {
			break
		}
		lines = append(lines, <-r.next())
		r.took()
	}
	return lines
}

// setAside keeps what has already been typed from answering a question that is still to come. restore puts
// it first in line again.
func (r *lineReader) setAside() (restore func()) {
	early := r.drain()
	return func() { r.early = early }
}

// pasted returns the lines that came together with the last one, unless they end by leaving the chat.
func (r *lineReader) pasted() (texts []string) {
	lines := r.drain()
	for _, line := range lines {
		if texts = append(texts, line.text); line.last || line.text == "/quit" {
			r.early = lines
			return nil
		}
	}
	return texts
}
