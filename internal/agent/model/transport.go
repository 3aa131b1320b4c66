package model

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

const maxAnswer = 128 << 20 // far more than the longest reply takes, at one event for each token

var errStalled = errors.New("stalled")

// client follows no redirect, which would take the key along.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// An exchange carries one request of a vendor's SDK.
type exchange struct {
	*Model
	stall          *time.Timer
	maxWait        time.Duration
	failure        *failure // if the request was turned away
	sent, answered bool
	ending         ending
}

// Do sets the headers anew. An SDK adds keys and accounts from this process's environment, whichever provider it talks to.
func (x *exchange) Do(r *http.Request) (*http.Response, error) {
	if x.settings.API == bedrockAPI {
		if err := x.vetForBedrock(r.Header); err != nil {
			return nil, err
		}
	} else {
		made := r.Header
		r.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"nbkeel"}}
		switch {
		case x.settings.API == anthropicAPI:
			if r.Header.Set("Anthropic-Version", made.Get("Anthropic-Version")); x.key != "" {
				r.Header.Set("X-Api-Key", x.key)
			}
		case x.key != "":
			r.Header.Set("Authorization", "Bearer "+x.key)
		}
	}
	x.sent = true
	response, err := client.Do(r)
	if err != nil {
		return nil, err
	}
	switch {
	case response.StatusCode != http.StatusOK:
		x.failure = turnedAway(response)
	case strings.HasPrefix(response.Header.Get("Content-Type"), "application/json"):
		x.failure = &failure{message: "it answered all at once, and not as a stream"}
	default:
		x.answered, response.Body = true, watchedBody{http.MaxBytesReader(nil, response.Body, maxAnswer), x}
		return response, nil
	}
	_ = response.Body.Close()
	return nil, x.failure
}

// A watchedBody counts only the time spent waiting for the provider, as a slow reader of the text is not its fault.
type watchedBody struct {
	io.ReadCloser
	x *exchange
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.x.stall.Reset(b.x.maxWait)
	defer b.x.stall.Stop()
	n, err := b.ReadCloser.Read(p)
	if !b.x.isClaude() {
		_, _ = b.x.ending.Write(p[:n])
	}
	return n, err
}
