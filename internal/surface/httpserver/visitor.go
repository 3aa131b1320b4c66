package httpserver

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
)

// A Visitor is the sender of one request.
type Visitor struct {
	auth.Identity
	Caller op.Caller

	server *Server
	token  string
}

// Bearer returns the token in a request's Authorization header, or "". Any other kind of credential
// is returned whole, to be refused as a wrong token and not taken for none.
func Bearer(r *http.Request) string {
	header := r.Header.Get("Authorization")
	if scheme, token, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return header
}

// Visit identifies a request by a token, wherever that came from, and counts it against the rate limit.
// With "" for the token, it is a visitor who may do only what everybody may.
func (s *Server) Visit(r *http.Request, token string) (*Visitor, error) {
	who, err := s.Authenticator.Identify(r.Context(), token)
	if fault.Is(err, auth.Unauthenticated) {
		err = cmp.Or(s.signIns.take(addressOf(r), "wrong tokens from this address"), err)
	}
	if noteVisitor(r, who.Name); err == nil {
		err = s.requests.take(cmp.Or(who.Token, addressOf(r)), "requests")
	}
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(who.Folder, 0o777); err != nil {
		return nil, fault.New(fault.IO, "the workspace %s has no folder: %v", who.Workspace, err).Next("make it on the server")
	}
	v := &Visitor{Identity: who, Caller: s.Caller, server: s, token: token}
	v.Caller.Dir, v.Caller.Root, v.Caller.Tenant = who.Folder, who.Folder, op.Tenant{Name: who.Workspace, Under: s.Authenticator.Root, Excluded: who.Excluded}
	v.Caller.Person, v.Caller.Client = who.Name, who.Token
	if who.Token != "" { // an agent's reads are recorded, and strangers must not fill the audit log
		restrict(&v.Caller, r.Header)
	}
	return v, nil
}

// restrict takes a client's word that it is an agent, which can only lose it rights.
func restrict(c *op.Caller, header http.Header) {
	c.Agent = cmp.Or(c.Agent, textview.Shorten(textview.Visible(header.Get("Nbkeel-Agent")), 100))
	if persona := header.Get("Nbkeel-Persona"); persona != "" && persona != "0" {
		c.Agent, c.Persona = cmp.Or(c.Agent, "persona"), true
	}
	if depth, _ := strconv.ParseUint(header.Get("Nbkeel-Flow-Depth"), 10, 16); depth > 0 {
		c.Env = append(slices.Clone(c.Env), fmt.Sprint(flows.DepthVariable, "=", depth))
	}
}

// Do has an operation done as the visitor, if they may. With a receiver of events it waits for the end,
// and otherwise long work comes back as a job.
func (v *Visitor) Do(ctx context.Context, name string, input any, events func(op.Event)) (op.Answer, error) {
	request := op.Request{Op: v.server.Dispatcher.Registry.Get(name), Input: input, Caller: v.Caller, Events: events}
	if err := v.Allow(request.Op, input); err != nil {
		return op.Answer{}, err
	}
	if events == nil {
		request.MaxWait = new(op.Seconds(v.Caller.Limits().CallSeconds))
	}
	return v.server.Dispatcher.Do(ctx, request)
}

// Check fails if the visitor's token has been revoked or has expired since the request came.
func (v *Visitor) Check(ctx context.Context) error {
	_, err := v.server.Authenticator.Identify(ctx, v.token)
	return err
}

// While returns the context for an answer that stays open. It ends when the token stops working or the server stops.
func (v *Visitor) While(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-v.server.stopping.Done():
				cancel(fault.New(fault.Unavailable, "the server is stopping").Next("connect again"))
			case <-time.After(pollTime):
				if err := v.Check(ctx); err != nil {
					cancel(err)
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
