package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"time"

	quickjson "github.com/segmentio/encoding/json"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/localsocket"
	"github.com/nbkeel/nbkeel/internal/base/procgroup"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/op"
)

// ServeArgument is the only argument with which the program is the daemon.
const ServeArgument = "--serve-daemon"

// A Client has operations done in the daemon.
type Client struct {
	Version  string
	Registry op.Registry
}

var errNotAccepted = errors.New("the daemon did not take the request")

// send sends one request, and starts the daemon if it may.
func (c Client) send(ctx context.Context, r op.Request, start bool) (op.Answer, error) {
	path, err := socketPath()
	if err != nil && !start {
		return op.Answer{}, op.ErrNoDaemon
	} else if err != nil {
		return op.Answer{}, err
	}
	var spawned time.Time
	var ended <-chan error
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(3 * time.Millisecond) {
		conn, err := localsocket.Dial(path, 0)
		switch {
		case err == nil:
			if answer, err := c.exchange(ctx, conn, r); !errors.Is(err, errNotAccepted) {
				return answer, err
			}
		case !start:
			return op.Answer{}, op.ErrNoDaemon
		case time.Since(spawned) > 2*time.Second:
			if ended, err = Spawn(statedir.Root(), os.Environ(), ServeArgument); err != nil {
				return op.Answer{}, notStarted(err)
			}
			spawned = time.Now()
		}
		select {
		case <-ctx.Done():
			return op.Answer{}, context.Cause(ctx)
		case err := <-ended:
			if err != nil {
				return op.Answer{}, notStarted(fmt.Errorf("%w; its log is %s", err, logPath()))
			}
		default:
		}
	}
	return op.Answer{}, fault.New(fault.Internal, "the daemon does not answer").Next("see %s", logPath())
}

func notStarted(err error) error {
	if build() == "" {
		return fault.New(fault.IO, "can't start the daemon, as nbkeel has been moved or removed since this process began").
			Next("start this process again, from where nbkeel is now")
	}
	return fault.New(fault.IO, "can't start the daemon: %v", err).
		Next("check that %s can be written and its disk has room, or set NBKEEL_HOME", statedir.Root())
}

// Spawn starts this program so that it outlives its parent, with its errors going to the daemon's log.
// If it ends first, the channel says how.
func Spawn(dir string, env []string, args ...string) (ended <-chan error, err error) {
	self, err := os.Executable()
	if err == nil {
		err = os.MkdirAll(statedir.Root(), 0o700)
	}
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(logPath()); err == nil && info.Size() > 1<<20 {
		_ = os.Remove(logPath())
	}
	log, err := os.OpenFile(logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = dir, log, procgroup.Detached()
	cmd.Env = append(slices.Clone(env), "NBKEEL_HOME="+statedir.Root())
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	return done, nil
}

func (c Client) exchange(ctx context.Context, conn net.Conn, r op.Request) (op.Answer, error) {
	defer conn.Close()
	input, err := json.Marshal(r.Input)
	if err != nil {
		return op.Answer{}, err
	}
	message := request{
		Version: c.Version, Build: build(), Op: r.Op.Name, Input: input, Caller: r.Caller,
		Permit: r.Permit, Peek: r.Peek, MaxWait: r.MaxWait, Events: r.Events != nil,
	}
	if json.NewEncoder(conn).Encode(message) != nil {
		return op.Answer{}, errNotAccepted
	}
	defer context.AfterFunc(ctx, func() { _, _ = conn.Write([]byte("null\n")) })()
	for frames, accepted := json.NewDecoder(conn), false; ; {
		var f frame
		switch err := frames.Decode(&f); {
		case err != nil && !accepted:
			return op.Answer{}, errNotAccepted
		case err != nil:
			return op.Answer{}, fault.New(fault.Died, "the daemon ended in the middle of the work, and its kernels with it").
				Next("the notebook is whole, with its outputs up to the last save; run again, and see %s if it recurs", logPath())
		case f.Accepted:
			accepted = true
		case f.Event != nil:
			r.Events(*f.Event)
		case f.Error != nil && !accepted && r.Op.Place == op.Here: // another version's daemon is no bar to an edit
			return op.Answer{}, op.ErrNoDaemon
		case f.Error != nil:
			return op.Answer{}, f.Error
		case c.Registry.Get(f.Op) == nil:
			return op.Answer{}, fault.New(fault.Conflict, "the result is one of %q, which this nbkeel does not know", f.Op).
				Next("ask for it with the nbkeel that started the job")
		default:
			result := c.Registry.Get(f.Op).NewResult()
			return op.Answer{Result: result, Job: f.Job, Warnings: f.Warnings}, decodeResult(io.MultiReader(frames.Buffered(), conn), result)
		}
	}
}

// decodeResult reads all that follows the last frame. The standard decoder would take a tenth of the
// time of a status of 1,000 cells.
func decodeResult(rest io.Reader, result op.Result) error {
	text, _ := io.ReadAll(rest) // a result that was cut short is no JSON
	return quickjson.Unmarshal(text, result)
}
