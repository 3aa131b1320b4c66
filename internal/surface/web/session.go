package web

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
)

const cookieDays = 30

func (a *App) sessionRoutes() {
	a.handleAnyone("GET /signin", func(v *visit) error { return v.askToken(http.StatusOK, v.r.FormValue("next"), "") })
	a.handleAnyone("POST /signin", func(v *visit) error {
		if err := v.fromOwnPage(); err != nil {
			return err
		}
		return v.signIn(strings.TrimSpace(v.r.PostFormValue("token")), v.r.PostFormValue("next"))
	})
	a.handleAnyone("POST /signout", func(v *visit) error {
		if err := v.fromOwnPage(); err != nil {
			return err
		}
		v.setCookie("", -1)
		return v.done("/signin", "")
	})
}

// Ticket returns a value that signs one browser in as the token would. It is for a command line, which other users can see.
func (a *App) Ticket(token string) string {
	ticket := rand.Text()
	a.tickets.Store(ticket, token)
	return ticket
}

// cookieName differs by port, as browsers send a host's cookies to all its servers.
func (v *visit) cookieName() string {
	return fmt.Sprintf("nbkeel-%.4x", sha256.Sum256([]byte(v.r.Host)))
}

// setCookie uses Lax so that a link to a gate works from a message. No GET changes anything.
func (v *visit) setCookie(token string, seconds int) {
	secure := v.r.TLS != nil || strings.HasPrefix(v.r.Header.Get("Origin"), "https:")
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(), Value: token, Path: "/", MaxAge: seconds, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
	})
}

// fromOwnPage refuses a write that doesn't show where it comes from. The server has refused any other Origin than its own.
func (v *visit) fromOwnPage() error {
	if v.r.Header.Get("Origin") == "" && v.r.Header.Get("Sec-Fetch-Site") != "same-origin" {
		return fault.New(fault.Refused, "this request does not come from one of the app's pages").
			Next("use the page, or send the header Authorization: Bearer TOKEN")
	}
	return nil
}

// admit finds out who the visitor is, and fails if they may not read.
func (v *visit) admit() error {
	reads := v.r.Method == http.MethodGet || v.r.Method == http.MethodHead
	if query := v.r.URL.Query(); reads && query.Has("token") && v.app.server.Authenticator.Owner.Token != "" {
		token := query.Get("token")
		if kept, ok := v.app.tickets.LoadAndDelete(token); ok {
			token = kept.(string)
		}
		query.Del("token")
		return cmp.Or(v.signIn(token, (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String()), errAnswered)
	}
	token := httpserver.Bearer(v.r)
	if cookie, err := v.r.Cookie(v.cookieName()); token == "" && err == nil {
		if err := v.fromOwnPage(); err != nil && !reads {
			return err
		}
		token = cookie.Value
	}
	visitor, err := v.app.server.Visit(v.r, token)
	if err != nil {
		return err
	}
	v.Visitor = visitor
	switch {
	case !reads && v.Token == "":
		return fault.New(fault.Refused, "you are not signed in").Next("sign in, and try again")
	case v.Role == "":
		return auth.NoToken("this page")
	case !reads:
		return v.readForm()
	}
	return nil
}

func (v *visit) signIn(token, next string) error {
	if _, err := v.app.server.Visit(v.r, cmp.Or(token, "none")); fault.Is(err, auth.Unauthenticated) {
		return v.askToken(http.StatusUnauthorized, next, "That did not work: "+err.Error()+".")
	} else if err != nil {
		return err
	}
	v.setCookie(token, cookieDays*24*60*60)
	if target, err := url.Parse(next); err != nil || target.Host != "" || !strings.HasPrefix(next, "/") ||
		strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		next = "/"
	}
	return v.done(next, "")
}

func (v *visit) askToken(status int, next, failure string) error {
	data := map[string]any{"Next": next, "Failure": failure, "Own": v.app.server.Authenticator.Owner.Token != ""}
	return v.show(page{Template: "signin", Title: "Sign in", Data: data, status: status})
}
