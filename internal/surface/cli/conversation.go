package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/chat"
	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// A conversation is a chat at a terminal, or through pipes.
type conversation struct {
	*CLI
	*console
	flags    chatFlags
	chat     *chat.Chat
	watch    *chat.Watch
	person   op.Caller
	attached []chat.Reference // for the next message
	signals  chan os.Signal
	stopTurn context.CancelFunc
	over     bool
}

func (c *CLI) chat(ctx context.Context, f chatFlags, person op.Caller) error {
	v := &conversation{CLI: c, console: newConsole(c), flags: f, person: person, signals: make(chan os.Signal, 1)}
	signal.Notify(v.signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(v.signals)
	f.Terminal = v
	request := c.Dispatcher.Request("chat", &f.Input, person)
	answer, err := c.Dispatcher.Do(ctx, request)
	if waiting, ok := answer.Result.(*approval.Waiting); ok && err == nil {
		return fault.New(fault.Waiting, "the chat waits for a person, as approval %s", waiting.Approval.ID).Next("start it again once they have answered")
	}
	return err
}

// Converse implements chats.Terminal.
func (v *conversation) Converse(ctx context.Context, c *chat.Chat) {
	f := v.flags
	v.chat = c
	for _, file := range f.files {
		v.attached = append(v.attached, chat.Reference{File: op.Path(file)})
	}
	for _, cell := range f.cells {
		v.attached = append(v.attached, chat.CellReference(cell))
	}
	if v.chat.Untrusted() {
		v.note("this workspace's personas, servers and rules that allow are left out until you run: nbkeel trust")
	}
	if f.watch {
		v.watch = v.chat.Watch(f.budget)
		v.note("watching the data checks, for at most " + textview.Count(f.budget, "turn"))
	}
	if f.message != "" {
		v.send(ctx, f.message)
	} else if v.interactive {
		v.greet()
	}
	v.loop(ctx, f.message == "")
}

func (v *conversation) greet() {
	if f, err := chat.Read(v.chat.Path); err == nil {
		messages := f.Messages()
		for _, m := range messages[max(len(messages)-4, 0):] {
			v.note(m.Sender + ": " + textview.Shorten(m.Body, 150))
		}
	}
	v.note(fmt.Sprintf("talking to %s, and saving in %s; /help says more", v.chat.Persona(), v.person.Name(v.chat.Path)))
}

// loop takes turns for as long as messages or findings may come.
func (v *conversation) loop(ctx context.Context, reading bool) {
	var draft string
	for prompted := false; !v.over && (reading || v.watch != nil && v.watch.Left > 0); {
		var lines <-chan typed
		var look <-chan time.Time
		if reading {
			if lines = v.input.next(); !prompted {
				v.prompt(v.chat.Persona(), draft != "")
			}
		}
		if prompted = true; v.watch != nil && v.watch.Left > 0 {
			look = time.After(200 * time.Millisecond)
		}
		select {
		case <-v.signals:
			v.endLine()
			return
		case <-look:
			prompted = !v.propose(ctx)
		case line := <-lines:
			v.took()
			text, goesOn := strings.CutSuffix(line.text, `\`)
			if v.interactive && !line.last {
				for _, pasted := range v.input.pasted() { // the person's own Enter ends it
					text, goesOn = text+"\n"+pasted, true
				}
			}
			if prompted, draft = false, draft+text+"\n"; !goesOn || line.last {
				v.handleLine(ctx, strings.TrimSpace(draft))
				draft = ""
			}
			if reading = !line.last; line.last && v.interactive {
				write(v.stderr, "\n")
				return
			}
		}
	}
}

func (v *conversation) handleLine(ctx context.Context, text string) {
	switch text {
	case "":
	case "/quit", "/exit":
		v.over = true
	case "/help":
		v.note(chatHelp + "  personas: " + strings.Join(v.chat.Personas(), ", "))
	default:
		v.send(ctx, text)
	}
}

func (v *conversation) send(ctx context.Context, text string) {
	v.turn(ctx, func(ctx context.Context) (*chat.Turn, error) {
		turn, err := v.chat.Send(ctx, text, v.attached...)
		if turn != nil || err != nil {
			v.attached = nil
		}
		return turn, err
	})
}

func (v *conversation) propose(ctx context.Context) bool {
	finding, found := v.watch.Next()
	if found {
		v.note(fmt.Sprintf("noticed in %s: %s", finding.Path, finding.Text))
		v.turn(ctx, func(ctx context.Context) (*chat.Turn, error) { return v.watch.Propose(ctx, finding) })
		if v.watch.Left == 0 {
			v.note("the budget of --watch is used up")
		}
	}
	return found
}

// turn runs one until it ends or a signal stops it. Only Ctrl-C at a terminal leaves the chat open.
func (v *conversation) turn(ctx context.Context, take func(context.Context) (*chat.Turn, error)) {
	ctx, v.stopTurn = context.WithCancel(ctx)
	signalled := make(chan os.Signal, 1)
	go func() {
		defer close(signalled)
		select {
		case s := <-v.signals:
			signalled <- s
			v.stopTurn()
		case <-ctx.Done():
		}
	}()
	turn, err := take(ctx)
	v.stopTurn()
	if s := <-signalled; s != nil && (s != os.Interrupt || !v.interactive) {
		v.over, v.status = true, exitFailed
	}
	v.endLine()
	switch {
	case err != nil && v.json:
		_ = v.printJSON(map[string]any{"error": fault.From(err)})
	case turn != nil && v.json:
		_ = v.printJSON(turn)
	case turn != nil:
		v.conclude(turn)
	}
	if turn != nil && turn.Error != nil {
		err = turn.Error
	}
	if v.interactive && !v.over {
		v.status = exitDone
	}
	if err != nil {
		write(v.stderr, textview.Visible("nbkeel: "+fault.From(err).Text())+"\n")
		v.status = exitFor(fault.From(err).Code)
	}
}

func (v *conversation) conclude(turn *chat.Turn) {
	var facts []string
	switch turn.Stop {
	case "end_turn", "error":
	case persona.Stopped:
		facts = append(facts, "stopped")
	default:
		facts = append(facts, "it ended early: "+turn.Stop)
	}
	if len(turn.Refusals) > 0 {
		facts = append(facts, turn.Persona+" hears why it was refused with your next message")
	}
	if turn.Tokens != nil || turn.Cost != nil {
		facts = append(facts, turn.String())
	}
	if turn.Changed {
		facts = append(facts, "see what changed, and keep or undo it: nbkeel review")
	}
	if len(facts) > 0 {
		v.note(strings.Join(facts, "; "))
	}
	for _, path := range turn.Running {
		v.note("its code may still be running; to stop that: nbkeel kernel interrupt " + textview.Word(v.person.Name(path)))
	}
}

// Ask puts an approval to the person at the terminal, or says where to answer it.
func (v *conversation) Ask(ctx context.Context, a *approval.Approval) {
	defer v.hold()()
	if !v.interactive {
		page := &textview.Page{}
		a.Render(page)
		page.Line("  answer with: nbkeel approvals allow %[1]s, or nbkeel approvals deny %[1]s --reason TEXT", a.ID)
		write(v.stderr, page.String())
		return
	}
	defer v.input.setAside()()
	err := v.askApproval(ctx, a, v.person, func() (string, error) {
		select {
		case line := <-v.input.next():
			if v.input.took(); !line.last {
				return line.text, nil
			}
			v.stopTurn()
			return "", context.Canceled
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
	switch {
	case fault.Is(err, fault.Interrupted):
		write(v.stderr, "\n("+a.ID+" no longer waits)\n")
	case err != nil:
		write(v.stderr, fault.From(err).Text()+"\n")
	}
}
