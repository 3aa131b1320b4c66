package monitoring

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// What this process has done.
var (
	requests, attempts histogram
	cells              struct {
		sync.Mutex
		atWork, unpriced int
		spent            flow.Usage
	}
)

// A Request is one that a server has answered.
type Request struct {
	*http.Request
	Route   string // the pattern that it matched, with its method
	Status  int
	Took    time.Duration
	Who     string       // the name of its token
	Failure *fault.Error // nil if none is known
}

// Answered counts a request, and logs it if it could write or it failed. Its query is left out, as a link may have a token there.
func Answered(r Request) {
	requests.observe(r.Took, label("route", r.Route), label("status", strconv.Itoa(r.Status)))
	level := slog.LevelInfo
	switch {
	case r.Status >= 500:
		level = slog.LevelError
	case r.Status >= 400:
		level = slog.LevelWarn
	case r.Method == "GET" || r.Method == "HEAD":
		level = slog.LevelDebug
	}
	logEvent(level, "request", r.Took, r.Failure, "method", textview.Shorten(r.Method, 20), "path",
		r.URL.Path, "status", r.Status, "who", r.Who, "from", r.RemoteAddr)
}

// Attempt counts a task as being at work, until ended is told how it went.
func Attempt(task flow.Task) (ended func(scheduler.Entry)) {
	began := time.Now()
	cells.Lock()
	defer cells.Unlock()
	cells.atWork++
	return func(e scheduler.Entry) {
		result, level := "done", slog.LevelInfo
		switch {
		case e.Lost:
			result = "stopped"
		case e.Error != nil:
			result, level = "failed", slog.LevelWarn
		}
		took := time.Since(began)
		attempts.observe(took, label("type", string(task.Type)), label("result", result))
		logEvent(level, "attempt", took, e.Error, "run", task.Run, "cell", task.Path, "type", string(task.Type), "attempt",
			task.Attempt, "result", result, "tokens", e.Tokens, "cost", e.Cost)
		cells.Lock()
		defer cells.Unlock()
		cells.atWork--
		if cells.spent.Add(e.Usage); e.Unpriced {
			cells.unpriced++
		}
	}
}

func logEvent(level slog.Level, what string, took time.Duration, failure *fault.Error, details ...any) {
	if !logging.Load() {
		return
	}
	if details = append(details, "seconds", float64(took.Microseconds())/1e6); failure != nil {
		details = append(details, "code", string(failure.Code), "error", failure.Message)
	}
	slog.Log(context.Background(), level, what, details...)
}
