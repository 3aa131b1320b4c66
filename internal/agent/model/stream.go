package model

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

const maxAnswer = 128 << 20 // far more than the longest reply takes, at one event for each token

var errStalled = errors.New("stalled")

// client follows no redirect, which would take the key along.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// attempt makes one request. What went wrong between here and the provider is a *failure.
func (m *Model) attempt(ctx context.Context, r Request, onText func(string)) (Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	request, err := m.httpRequest(ctx, r)
	if err != nil {
		return Reply{}, fault.New(fault.Usage, "the request to %s can't be made: %v", m.Name(), err).Next("check the tools' schemas and the provider's url")
	}
	maxWait := time.Duration(min(m.settings.StallSeconds, 1e9) * float64(time.Second))
	stall := time.AfterFunc(maxWait, func() { cancel(errStalled) })
	defer stall.Stop()

	response, err := client.Do(request)
	if err != nil {
		return Reply{Usage: Usage{Uncounted: ctx.Err() != nil}}, broken(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Reply{}, turnedAway(response)
	}
	d := m.format.decoder(func(text string) {
		if onText != nil && text != "" {
			onText(text)
		}
	})
	err = readEvents(response, func(event []byte) error {
		stall.Stop() // a slow reader of the text is not the provider's fault
		defer stall.Reset(maxWait)
		return d.take(event)
	})
	reply, whole := d.reply()
	if whole && errors.Is(err, io.EOF) {
		return reply, nil
	}
	reply.Usage.Uncounted = true
	return reply, broken(ctx, err)
}

func (m *Model) httpRequest(ctx context.Context, r Request) (*http.Request, error) {
	body, err := json.Marshal(m.format.encode(m, r))
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(m.settings.URL)
	if err != nil {
		return nil, err
	}
	path := m.format.path()
	if strings.HasSuffix(strings.TrimRight(address.Path, "/"), "/v1") {
		path = strings.TrimPrefix(path, "/v1")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "nbkeel")
	m.format.authorise(request.Header, m.key)
	return request, nil
}

// readEvents gives take the data of each server-sent event, or the whole body from a server that doesn't
// stream. It returns io.EOF at the end, which take may also return.
func readEvents(response *http.Response, take func([]byte) error) error {
	body := http.MaxBytesReader(nil, response.Body, maxAnswer)
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		whole, err := io.ReadAll(body)
		if err == nil {
			err = take(whole)
		}
		if err != nil {
			return err
		}
		return io.EOF
	}
	var data []byte
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if rest, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, rest...)
		}
		if event := bytes.TrimSpace(data); len(event) > 0 && (err != nil || len(bytes.TrimSpace(line)) == 0) {
			if err := take(event); err != nil {
				return err
			}
			data = nil
		}
		if err != nil {
			return err
		}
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
	switch {
	case errors.Is(context.Cause(ctx), errStalled):
		return &failure{stalled: true}
	case tooLong:
		return &failure{message: fmt.Sprintf("its answer is over %d MiB", maxAnswer>>20)}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &failure{message: "its answer ended before the reply did", passing: true}
	}
	return &failure{message: err.Error(), passing: !errors.Is(err, syscall.ECONNREFUSED)}
}
