package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/base/secret"
)

// longestWait is the most that a provider may ask for before a retry. Past it, the user decides.
const longestWait = time.Minute

// A failure is why one attempt came to nothing.
type failure struct {
	status  int // 0 unless the request was turned away
	message string
	stalled bool
	passing bool          // another try may work
	after   time.Duration // how long the provider asks us to wait
}

func (f *failure) Error() string { return f.message }

// aboutPictures goes by the words, as no status or code says that a model can't see.
func (f *failure) aboutPictures() bool {
	message := strings.ToLower(f.message)
	return f.status != 0 && f.status != http.StatusTooManyRequests && (strings.Contains(message, "image") || strings.Contains(message, "multimodal"))
}

// aboutThinking recognises Anthropic's refusal of thinking whose earlier messages have changed, as when a secret was learnt since.
func (f *failure) aboutThinking() bool {
	return f.status == http.StatusBadRequest && strings.Contains(f.message, "thinking")
}

// retryDelay is how Gemini says how long to wait, in place of a header.
var retryDelay = lazyregexp.Regexp(`"retryDelay":\s*"([\d.]+s)"`)

func turnedAway(response *http.Response) *failure {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	f := reported(body)
	f.status, f.after = response.StatusCode, retry.After(response)
	if exact, err := time.ParseDuration(response.Header.Get("Retry-After-Ms") + "ms"); err == nil && exact > 0 {
		f.after = exact
	}
	if found := retryDelay().FindSubmatch(body); found != nil && f.after == 0 {
		f.after, _ = time.ParseDuration(string(found[1]))
	}
	busy := f.status == http.StatusTooManyRequests && !strings.Contains(string(body), "insufficient_quota")
	f.passing = busy || f.status == http.StatusRequestTimeout || f.status >= 500 && f.status != http.StatusNotImplemented
	return f
}

// reported reads an error in any of the shapes that providers give one.
func reported(body []byte) *failure {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	var nested struct {
		Error struct{ Type, Message string }
	}
	var flat struct{ Error, Message string }
	_, _ = json.Unmarshal(body, &nested), json.Unmarshal(body, &flat) // each takes what fits it
	kind := nested.Error.Type
	return &failure{
		message: cmp.Or(nested.Error.Message, flat.Error, flat.Message, string(body)),
		passing: kind == "overloaded_error" || kind == "api_error" || kind == "rate_limit_error" || kind == "server_error",
	}
}

// broken says what became of an exchange that ended too soon.
func broken(ctx context.Context, err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err // without the address, which may hold a password
	}
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	_, nonsense := errors.AsType[*json.SyntaxError](err)
	_, event, inStream := strings.Cut(err.Error(), "{")
	switch {
	case errors.Is(context.Cause(ctx), errStalled):
		return &failure{stalled: true}
	case tooLong:
		return &failure{message: fmt.Sprintf("its answer is over %d MiB", maxAnswer>>20)}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &failure{message: "its answer ended before the reply did", passing: true}
	case nonsense:
		return &failure{message: "its answer is not in the expected format: " + err.Error()}
	case inStream && json.Valid([]byte("{"+event)):
		if !strings.Contains(event, `"error"`) {
			event = `"error":{` + event + "}"
		}
		return reported([]byte("{" + event))
	}
	return &failure{message: strings.TrimPrefix(err.Error(), "stream error: "), passing: !errors.Is(err, syscall.ECONNREFUSED)}
}

func (m *Model) explain(f *failure, tries int) *fault.Error {
	section := "[providers." + m.provider + "]"
	if f.stalled {
		return fault.New(fault.Limit, "%s sent nothing for %g s", m.Name(), m.settings.StallSeconds).Next("try again, or raise stall_seconds under %s", section)
	}
	fact := m.Name() + " failed"
	if tries > 1 {
		fact += fmt.Sprintf(" %d times", tries)
	}
	if f.status != 0 {
		fact += fmt.Sprintf(" with HTTP %d", f.status)
	}
	err := fault.New(fault.IO, "%s: %s", fact, m.quote(cmp.Or(f.message, http.StatusText(f.status))))
	address, _ := url.Parse(m.settings.URL) // Open has checked it
	where := address.Scheme + "://" + address.Host + address.Path
	denied := f.status == http.StatusUnauthorized || f.status == http.StatusForbidden
	switch {
	case denied && m.usesAccount():
		return err.Next("check that your AWS account is signed in, and may call this model in %s", m.settings.Region)
	case denied && m.settings.Key == "":
		return err.Next("name its credential with key under %s", section)
	case denied:
		return err.Next("give it a valid key: nbkeel secret set %s", m.settings.Key)
	case f.after > longestWait:
		return err.Next("it asks you to try again in %s", f.after.Round(time.Second))
	case f.status == http.StatusTooManyRequests:
		return err.Next("try again later, or check your quota with the provider")
	case f.status == http.StatusBadRequest, f.status == http.StatusRequestEntityTooLarge:
		return err.Next("if the request is too long, start a new chat or send less; otherwise try another model")
	case f.passing:
		return err.Next("try again, and check the server at %s if it goes on", where)
	}
	return err.Next("check that %s is up, speaks the %s API and serves %s", where, m.settings.API, m.id)
}

// quote makes a provider's words fit to show: some repeat the key, and some are a whole web page.
func (m *Model) quote(message string) string {
	if message = secret.Redact(message); len(m.key) >= 8 {
		message = strings.ReplaceAll(message, m.key, "[key]")
	}
	words := strings.FieldsFunc(message, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) })
	return fmt.Sprintf("%.500s", strings.Join(words, " "))
}
