package monitoring

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

var (
	logging atomic.Bool // without it, as in a command or nbkeel ui, requests and attempts are only counted
	dropped atomic.Int64
)

// LogTo makes this process log to w, in the format text or json. flush gives the last lines a moment to be read.
func LogTo(w io.Writer, format, level string) (flush func(), err error) {
	var least slog.Level
	if least.UnmarshalText([]byte(level)) != nil {
		return nil, fault.New(fault.Usage, "there is no log level %q", level).Next("use debug, info, warn or error")
	}
	options, lines := &slog.HandlerOptions{Level: least, ReplaceAttr: redactor()}, make(queue, 4096)
	switch format {
	case "text":
		slog.SetDefault(slog.New(slog.NewTextHandler(lines, options)))
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(lines, options)))
	default:
		return nil, fault.New(fault.Usage, "there is no log format %q", format).Next("use text or json")
	}
	logging.Store(true)
	written := make(chan struct{})
	go func() {
		for line := <-lines; line != nil; line = <-lines {
			_, _ = w.Write(line)
		}
		close(written)
	}()
	return func() {
		go func() { lines <- nil }()
		select {
		case <-written:
		case <-time.After(2 * time.Second):
		}
	}, nil
}

// redactor cleans values before they are quoted or cut, either of which could hide a credential from it.
func redactor() func([]string, slog.Attr) slog.Attr {
	token := regexp.MustCompile(`nbk_[A-Z2-7]{20,}`)
	return func(_ []string, a slog.Attr) slog.Attr {
		if kind := a.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
			return a
		}
		text := token.ReplaceAllLiteralString(secret.Redact(fmt.Sprint(a.Value.Any())), secret.Mark("token"))
		return slog.String(a.Key, textview.Shorten(strings.ReplaceAll(text, "\n", " "), 1000))
	}
}

// A queue drops lines when it is full, so that a log which nobody reads can't stop the work.
type queue chan []byte

func (q queue) Write(line []byte) (int, error) {
	select {
	case q <- bytes.Clone(line):
	default:
		dropped.Add(1)
	}
	return len(line), nil
}
