package persona

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

const (
	maxMessage  = 10<<20 - 1 // the SDK's own bound on a line
	maxNonsense = 200        // lines in a row; a few are tolerated, as some agents print a banner
	// afterNonsense is how long an agent may be silent when its last line was not ACP.
	afterNonsense = 20 * time.Second

	codeAuthRequired = -32000
	codeNotFound     = -32002
	codeInternal     = -32603
)

// listen reads the agent's output. It deals with updates itself and passes the rest on to the SDK, which
// queues notifications and hangs up when an agent sends a thousand at once.
func (s *Session) listen(pass *io.PipeWriter) {
	defer pass.Close()
	lines := bufio.NewScanner(s.proc.out)
	lines.Buffer(nil, maxMessage)
	for bad := 0; lines.Scan(); {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		var message struct {
			ID, Params json.RawMessage
			Method     string
			Error      *acp.RequestError
		}
		if json.Unmarshal(line, &message) != nil || message.ID == nil && message.Method == "" {
			if s.hear(quote(line)); bad >= maxNonsense {
				s.fail(s.notACP("it keeps printing lines such as " + quote(line)))
				return
			}
			bad++
			continue
		}
		s.busy.Add(1)
		switch bad = 0; {
		case message.ID == nil && message.Method == acp.ClientMethodSessionUpdate:
			s.update(message.Params)
		case message.ID != nil || message.Method == "$/cancel_request":
			_, _ = pass.Write(slices.Concat(line, []byte("\n")))
		}
		s.hear("")
		s.busy.Add(-1)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		s.fail(s.notACP("it sent a line of more than 10 MiB"))
		return
	}
	s.proc.stop(2 * time.Second)
	s.fail(s.ended())
}

func quote(text []byte) string { return fmt.Sprintf("%.100q", secret.Redact(string(text))) }

func (s *Session) hear(nonsense string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard, s.nonsense = time.Now(), nonsense
}

func (s *Session) notACP(what string) error {
	return fault.New(fault.Died, "%s does not speak ACP: %s", s.Name, what).
		Next("check that its command starts it as an ACP agent, and that it logs to standard error")
}

func (s *Session) ended() error {
	if known, ok := errors.AsType[*fault.Error](s.proc.err); ok {
		return known
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nonsense != "" && s.proc.err == nil {
		return s.notACP("it printed " + s.nonsense + " and ended")
	}
	how := ""
	if s.proc.err != nil {
		how = fmt.Sprintf(" (%v)", s.proc.err)
	}
	return fault.New(fault.Died, "%s ended unexpectedly%s; last on its standard error:\n    %s", s.Name, how, s.proc.lastLines()).
		Next("the next message starts it again")
}

// checkSilence gives up on an agent that has been silent for too long. Time that it spends waiting for nbkeel
// or for a person does not count.
func (s *Session) checkSilence(maxWait time.Duration) {
	waits := s.busy.Load() > 0 || slices.ContainsFunc(approval.All(), func(a *approval.Approval) bool {
		return a.Chat == s.options.Caller.Chat && a.Answer == nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	switch silence := time.Since(s.heard); {
	case waits:
		s.heard = time.Now()
	case s.nonsense != "" && silence > min(maxWait, afterNonsense):
		s.fail(s.notACP("it printed " + s.nonsense + " and then nothing more"))
	case silence > maxWait:
		s.fail(fault.New(fault.Died, "%s has said nothing for %v, and was stopped", s.Name, maxWait).
			Next("the next message starts it again; limits.persona_seconds in %s gives it longer", workspace.SettingsFile))
	}
}

// request calls the agent, and returns early if that breaks or hangs, or the context ends.
func request[T any](ctx context.Context, s *Session, maxWait time.Duration, method string, params any) (result T, err error) {
	type response struct {
		text json.RawMessage
		err  error
	}
	responses := make(chan response, 1)
	if method != acp.AgentMethodInitialize { // what it has printed by then may be all that it has to say
		s.hear("")
	}
	go func() { // even the sending blocks, if the agent has stopped reading
		text, err := acp.SendRequest[json.RawMessage](s.conn, context.Background(), method, params)
		responses <- response{text, err}
	}()
	ticker := time.NewTicker(min(maxWait/2+1, time.Second))
	defer ticker.Stop()
	for {
		select {
		case r := <-responses:
			if r.err != nil {
				return result, explained{s.explain(r.err), r.err}
			}
			if len(r.text) > 0 && json.Unmarshal(r.text, &result) != nil {
				s.fail(s.notACP(fmt.Sprintf("it answered %s with %s", method, quote(r.text))))
				return result, context.Cause(s.broken)
			}
			return result, nil
		case <-ticker.C:
			s.checkSilence(maxWait)
		case <-s.broken.Done():
			select {
			case r := <-responses: // it may have answered before it left
				if r.err == nil && json.Unmarshal(r.text, &result) == nil {
					return result, nil
				}
			default:
			}
			return result, context.Cause(s.broken)
		case <-ctx.Done():
			return result, context.Cause(ctx)
		}
	}
}

// explained is an error in words, which still has the agent's own in its chain.
type explained struct {
	error
	cause error
}

func (e explained) Unwrap() []error { return []error{e.error, e.cause} }

// explain puts an error from a request in words.
func (s *Session) explain(err error) error {
	failure, ok := errors.AsType[*acp.RequestError](err)
	if !ok {
		return err
	}
	var data struct{ Error, Details, Message, Hint string }
	if json.Unmarshal(failure.Data, &data) != nil || data.Error+data.Details+data.Message == "" {
		data.Details = strings.TrimPrefix(string(failure.Data), "null")
	}
	if strings.Contains(data.Error, "broken pipe") || strings.Contains(data.Error, "closed") || strings.Contains(data.Error, "peer disconnected") {
		select { // that is how the SDK tells of a lost connection, and listen is about to say why
		case <-s.broken.Done():
			return context.Cause(s.broken)
		case <-time.After(4 * time.Second):
		}
	}
	text := textview.Clip(secret.Redact(strings.TrimSuffix(failure.Message+": "+data.Error+data.Details+data.Message, ": ")), 500, "")
	switch {
	case failure.Code == codeAuthRequired && len(s.Command) > 0:
		return fault.New(fault.Refused, "%s is not signed in: %s", s.Name, text).
			Next("sign in with its own program, or give it a key in env under [personas.%s]", s.Name)
	case s.Model != "" && data.Hint != "":
		return fault.New(fault.Code(failure.Message), "%s", secret.Redact(data.Message)).Next("%s", data.Hint)
	}
	return fault.New(fault.Died, "%s failed: %s", s.Name, text).Next("try again, or with another persona")
}

// handle answers the agent's requests.
func (s *Session) handle(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	s.busy.Add(1)
	defer s.busy.Add(-1)
	defer s.hear("")
	switch {
	case method == acp.ClientMethodSessionRequestPermission:
		return serve(ctx, s, params, s.permit)
	case method == acp.ClientMethodFsReadTextFile && s.options.Tools:
		return serve(ctx, s, params, s.readFile)
	case method == acp.ClientMethodFsWriteTextFile && s.options.Tools:
		return serve(ctx, s, params, s.writeFile)
	}
	return nil, acp.NewMethodNotFound(method)
}

// serve runs a handler for as long as both the request and the turn last.
func serve[In, Out any](ctx context.Context, s *Session, params json.RawMessage,
	handler func(context.Context, *turn, In) (Out, error)) (any, *acp.RequestError) {
	var in In
	if err := json.Unmarshal(params, &in); err != nil {
		return nil, acp.NewInvalidParams(map[string]string{"error": err.Error()})
	}
	s.mu.Lock()
	t := s.turn
	if t != nil {
		t.requests.Add(1)
		defer t.requests.Done()
	}
	s.mu.Unlock()
	if t == nil {
		return nil, acp.NewRequestError(codeInternal, "no turn is under way, so nobody is there to ask", nil)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	out, err := handler(ctx, t, in)
	switch {
	case fault.Is(err, fault.NotFound):
		return nil, acp.NewRequestError(codeNotFound, "Resource not found: "+fault.From(err).Text(), nil)
	case err != nil:
		return nil, acp.NewRequestError(codeInternal, fault.From(err).Text(), nil)
	}
	return out, nil
}
