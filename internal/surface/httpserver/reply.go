package httpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
)

// The codes of faults that only HTTP has.
const (
	rateLimited fault.Code = "rate_limited"
	wrongMethod fault.Code = "method_not_allowed"
)

// writeTime is how long a client may take to accept what is sent to it.
const writeTime = 2 * time.Minute

// StatusOf is the one mapping from faults to statuses. Clients retry a 503, so only what may pass has it.
func StatusOf(err error) int {
	switch fault.From(err).Code {
	case fault.Usage, fault.Ambiguous:
		return http.StatusBadRequest
	case auth.Unauthenticated:
		return http.StatusUnauthorized
	case fault.Refused:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case wrongMethod:
		return http.StatusMethodNotAllowed
	case fault.Conflict:
		return http.StatusConflict
	case fault.Limit:
		return http.StatusRequestEntityTooLarge
	case fault.BadFlow, fault.BadNotebook:
		return http.StatusUnprocessableEntity
	case rateLimited:
		return http.StatusTooManyRequests
	case fault.Unavailable, fault.Interrupted:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// A Failure is the body of every answer but a 200.
type Failure struct {
	Error  *fault.Error `json:"error"`
	Detail string       `json:"detail"` // the same in one line, for clients that read only this
}

// An object is JSON whose values are passed on as they are.
type object map[string]json.RawMessage

func objectOf(value any) object {
	fields := object{}
	_ = json.Unmarshal(flow.Encode(value), &fields)
	return fields
}

// A reply is an answer that can be stored, and sent again.
type reply struct {
	status int
	body   []byte
}

func replyOf(result any, err error) reply {
	if err != nil {
		failure := secret.RedactAll(secret.Current(), fault.From(err))
		if failure.Code == fault.Internal {
			slog.Error("a request failed", "error", failure.Message)
		}
		return reply{StatusOf(err), flow.Encode(Failure{failure, strings.TrimSuffix(failure.Message+". "+failure.Hint, ". ")})}
	}
	body := flow.Encode(result)
	if bytes.Contains(body, []byte(`"error":`)) { // at the top, clients take it for a failure of the request and not of a cell
		if fields := objectOf(body); fields["error"] != nil {
			fields["failure"] = fields["error"]
			delete(fields, "error")
			body = flow.Encode(fields)
		}
	}
	return reply{http.StatusOK, body}
}

func (r reply) send(w http.ResponseWriter) {
	noteFailure(w, r)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTime))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_, _ = w.Write(append(r.body, '\n'))
}

// Fail answers with an error.
func Fail(w http.ResponseWriter, err error) {
	if soon, ok := errors.AsType[tooSoon](err); ok {
		w.Header().Set("Retry-After", strconv.Itoa(soon.seconds))
	}
	if fault.Is(err, auth.Unauthenticated) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="nbkeel"`)
	}
	replyOf(nil, err).send(w)
}
