// Package web is the web app: pages made on the server, from the same operations as every other surface.
//
// Pages poll. A document.Watch makes that cost a few stat calls, and a page that was cut off has nothing to resume.
package web

import (
	"net/http"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
)

// policy lets a page load nothing but the app's own files. Notebooks and models write much of what it shows.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; frame-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// An App is the pages of one server.
type App struct {
	server  *httpserver.Server
	tickets sync.Map // see Ticket
	queues  queues
	logged  sync.Map // loggedRuns, by the audit log's file
	plans   planQueue
}

// Mount adds the pages to a server.
func Mount(s *httpserver.Server) *App {
	a := &App{server: s}
	s.Mount("GET /static/{name}", http.HandlerFunc(serveStatic))
	a.sessionRoutes()
	a.handle("GET /nav", (*visit).nav)
	a.notebookRoutes()

	a.approvalRoutes()
	a.reviewRoutes()
	a.auditRoutes()

	a.chatRoutes()

	a.flowRoutes()

	a.handleAnyone("GET /", func(v *visit) error {
		return fault.New(fault.NotFound, "there is no page at %.200s", v.r.URL.Path).Next("check the address")
	})
	return a
}

// handle adds a page or a form's action for those who may read the workspace. What else they may do is decided for each operation.
func (a *App) handle(pattern string, handler func(*visit) error) {
	a.handleAnyone(pattern, func(v *visit) error {
		if err := v.admit(); err != nil {
			return err
		}
		return handler(v)
	})
}

func (a *App) handleAnyone(pattern string, handler func(*visit) error) {
	a.server.Mount(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		v := &visit{Visitor: &httpserver.Visitor{}, app: a, w: w, r: r}
		if err := handler(v); err != nil {
			v.fail(err)
		}
	}))
}
