package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/op"
)

const (
	attempts    = 4
	longestWait = 20 * time.Second // that a server may ask for; past it, the user decides
	// An attempt that takes longer is given up. Only planning waits for a model, as runs are polled.
	usualTimeout    = time.Minute
	planningTimeout = 10 * time.Minute
)

type client struct {
	server *server
	token  string
	caller *op.Call
	http   *http.Client
}

// A request is one call, however many attempts it takes.
type request struct {
	method, path string
	body         []byte
	key          string // by which the server knows an attempt for a repeat, and answers it without doing the work again
	timeout      time.Duration
}

// Do implements flows.Client.
func (c *client) Do(ctx context.Context, operation string, input, result any) error {
	r := request{http.MethodPost, "/ops/" + strings.ReplaceAll(operation, " ", "/"), flow.Encode(input), rand.Text(), usualTimeout}
	if operation == "flow plan" || operation == "flow revise" {
		r.timeout = planningTimeout
	}
	return c.call(ctx, r, result)
}

func (c *client) call(ctx context.Context, r request, result any) error {
	reached := false
	for n := 1; ; n++ {
		response, body, err := c.attempt(ctx, r)
		wait := retry.BackOff(n)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			if lasting := c.explainTLS(err); lasting != nil {
				return lasting
			}
		case response.StatusCode/100 == 2:
			return c.read(response, body, result)
		case !passing(response):
			return c.failure(response, body)
		default:
			err, wait = c.failure(response, body), max(wait, retry.After(response))
		}
		if reached = reached || !neverSent(err); n == attempts {
			return c.unavailable(err, reached)
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func neverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

func (c *client) unavailable(cause error, reached bool) error {
	next := "check the address, and that the server is up"
	if reached {
		next += ". It may have done the work: look at flow runs before you start a run again"
	}
	return fault.New(fault.Unavailable, "%s is unavailable after %d attempts: %v", c.server, attempts, cause).Next("%s", next)
}

func (c *client) attempt(ctx context.Context, r request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	out, err := http.NewRequestWithContext(ctx, r.method, c.server.String()+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, nil, err
	}
	out.Header = c.header(r)
	response, err := c.http.Do(out)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, nil, wrapped.Err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response, body, err
}

func (c *client) header(r request) http.Header {
	h := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	for name, value := range map[string]string{
		"Idempotency-Key": r.key, "Nbkeel-Agent": c.caller.Agent, "Nbkeel-Flow-Depth": c.caller.Getenv(flows.DepthVariable),
	} {
		if value != "" {
			h.Set(name, oneLine(value))
		}
	}
	if c.token != "" {
		h.Set("Authorization", "Bearer "+c.token)
	}
	if c.caller.Persona {
		h.Set("Nbkeel-Persona", "1")
	}
	return h
}

// oneLine makes any text fit for a header or a message. It is never empty, as an agent with no name is a person.
func oneLine(text string) string {
	if line := textview.Shorten(textview.Visible(strings.Join(strings.Fields(text), " ")), 200); line != "" {
		return line
	}
	return "(blank)"
}

// passing reports whether another attempt may get another answer.
func passing(response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
	case http.StatusTooManyRequests:
		if response.Header.Get("Retry-After") == "" {
			return false
		}
	default:
		return false
	}
	return retry.After(response) <= longestWait
}

// explainTLS returns nil for a failure that may pass.
func (c *client) explainTLS(err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.Refused, "the certificate of %s can't be trusted: %v", c.server, untrusted.Err).
			Next("check the address; for a private CA, use nbkeel login %s --ca FILE, or set %s", c.server, caVariable)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fault.New(fault.Usage, "%s does not speak TLS", c.server.Host).Next("serve it with a certificate, or begin its address with http://")
	}
	return nil
}

func (c *client) read(response *http.Response, body []byte, result any) error {
	var beside struct {
		Warnings []string
		Approval struct{ ID, Title string }
	}
	if json.Unmarshal(body, &beside) != nil {
		return c.foreign(response, body)
	}
	if a := beside.Approval; a.ID != "" {
		return fault.New(fault.Waiting, "not done yet: this waits for a person on %s, as approval %s (%s)", c.server, a.ID, a.Title).
			Next("they answer there with: nbkeel approvals allow %s; then make the same call again", a.ID)
	}
	if err := flow.Decode(body, result); err != nil {
		return fault.New(fault.IO, "the answer of %s can't be read: %v", c.server, err).Next("use the same version of nbkeel as the server")
	}
	for _, warning := range beside.Warnings {
		c.caller.Warn(warning)
	}
	return nil
}

// failure returns the server's own fault, if it was the server that answered.
func (c *client) failure(response *http.Response, body []byte) error {
	var answer struct{ Error fault.Error }
	if to, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		return fault.New(fault.Refused, "%s redirects to %s://%s, and a token is never sent through a redirect", c.server, to.Scheme, to.Host).
			Next("if the server has moved, set %s to its new address", urlVariable)
	}
	if json.Unmarshal(body, &answer) != nil || answer.Error.Code == "" || answer.Error.Message == "" {
		return c.foreign(response, body)
	}
	if c.token == "" && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
		answer.Error.Hint = "you gave no token: run nbkeel login " + c.server.String() + ", or set " + tokenVariable
	}
	return &answer.Error
}

func (c *client) foreign(response *http.Response, body []byte) error {
	return fault.New(fault.Unavailable, "HTTP %d from something that is not nbkeel: %s", response.StatusCode, oneLine(string(body[:min(len(body), 2000)]))).
		Next("check that %s is the address of nbkeel serve, and any proxy or sign-in page in front of it", c.server)
}
