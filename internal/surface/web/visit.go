package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
)

// A visit is one request for a page, or one form that is sent.
type visit struct {
	*httpserver.Visitor
	app      *App
	w        http.ResponseWriter
	r        *http.Request
	warnings []string // of the operations so far
}

// errAnswered ends a request that has had its answer.
var errAnswered = errors.New("answered")

// do has an operation done as the visitor. A result of another type, such as a job or a wait for approval, is an error that says so.
func do[Result op.Result](v *visit, name string, input any) (Result, error) {
	return doTelling[Result](v, name, input, nil)
}

// doTelling is do with a receiver of events, and so waits however long the operation takes.
func doTelling[Result op.Result](v *visit, name string, input any, events func(op.Event)) (result Result, err error) {
	answer, err := v.Do(v.r.Context(), name, input, events)
	if err != nil {
		return result, err
	}
	v.warnings = append(v.warnings, answer.Warnings...)
	result, ok := answer.Result.(Result)
	if !ok {
		return result, fault.New(fault.Conflict, "%s has not ended", name).Next("%s", textOf(answer.Result))
	}
	return result, nil
}

// may reports whether the visitor's role allows an operation, so that a page offers only what will work.
func (v *visit) may(name string) bool { return v.allow(name, nil) == nil }

func (v *visit) allow(name string, input any) error {
	return v.Allow(v.app.server.Dispatcher.Registry.Get(name), input)
}

func (v *visit) readForm() error {
	err := v.r.ParseForm()
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return fault.New(fault.Limit, "the form is over the limit of %d MiB", v.Caller.Limits().RequestMiB).
			Next("send less, or raise limits.request_mib in nbkeel.toml")
	} else if err != nil {
		return fault.New(fault.Usage, "the form can't be read: %v", err).Next("load the page again")
	}
	return nil
}

// field returns a value of the form or the query. Browsers send every line end as CRLF.
func (v *visit) field(name string) string {
	return strings.ReplaceAll(v.r.FormValue(name), "\r\n", "\n")
}

// scripted reports whether the page's own script asks, and not the browser.
func (v *visit) scripted() bool { return v.r.Header.Get("Nbkeel-Page") != "" }

// done answers a form with the page to go on to, which is "" for the one that it is on, and a message.
func (v *visit) done(target, message string) error {
	if !v.scripted() {
		http.Redirect(v.w, v.r, cmp.Or(target, v.r.Referer(), "/"), http.StatusSeeOther)
		return nil
	}
	v.w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(v.w).Encode(map[string]string{"go": target, "say": strings.TrimSpace(strings.Join(append([]string{message}, v.warnings...), "\n"))})
}

// failureOf makes any error fit to show, whether or not an operation has redacted it.
func failureOf(err error) *fault.Error { return secret.RedactAll(secret.Current(), fault.From(err)) }

func (v *visit) fail(err error) {
	failure, status := failureOf(err), httpserver.StatusOf(err)
	switch {
	case errors.Is(err, errAnswered):
	case v.scripted() && failure.Code == auth.Unauthenticated:
		httpserver.Fail(v.w, fault.New(failure.Code, "You are no longer signed in.").Next("Sign in again in another tab, and this one goes on."))
	case v.scripted() || strings.Contains(v.r.Header.Get("Accept"), "json") ||
		v.r.Method != http.MethodGet && !strings.Contains(v.r.Header.Get("Accept"), "html"):
		httpserver.Fail(v.w, err)
	case failure.Code == auth.Unauthenticated:
		_ = v.askToken(status, v.r.URL.RequestURI(), "")
	default:
		heading := map[int]string{http.StatusNotFound: "Not found", http.StatusForbidden: "Not allowed",
			http.StatusUnprocessableEntity: "This can't be read"}[status]
		heading = cmp.Or(heading, "That did not work")
		_ = v.show(page{
			Template: "error", Title: heading, Data: map[string]string{"Heading": heading, "Message": failure.Message, "Hint": failure.Hint}, status: status,
		})
	}
}
