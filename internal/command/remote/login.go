package remote

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/secrets"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Ops returns the operations.
func Ops() []*op.Op {
	return []*op.Op{
		op.Define(op.Spec{
			Name: "login", Topic: op.Serving, Effect: op.Write, PersonOnly: true,
			Summary: "Check a token for a server, and keep it",
			Help: "The token is read from standard input; at a terminal it is not shown. It is kept as a credential, for this address alone.\n" +
				"Flows go to the server only while " + urlVariable + " names it.",
			Examples: "nbkeel login https://flows.example.com\nnbkeel login https://flows.internal --ca ca.pem < token.txt",
		}, login),
		op.Define(op.Spec{
			Name: "logout", Topic: op.Serving, Effect: op.Write, PersonOnly: true,
			Summary:  "Forget the token for a server",
			Help:     "The token itself stays valid until it is revoked on the server.",
			Examples: "nbkeel logout https://flows.example.com",
		}, logout),
	}
}

// ServerInput is the input of logout.
type ServerInput struct {
	URL string `json:"url,omitempty" arg:"URL" help:"the server (default: NBKEEL_URL)"`
}

func (in *ServerInput) server(call *op.Call) (*server, error) {
	address := cmp.Or(in.URL, call.Getenv(urlVariable))
	if address == "" {
		return nil, fault.New(fault.Usage, "no server was named").Next("give its URL, or set %s", urlVariable)
	}
	return parse(address)
}

// LoginInput is the input of login.
type LoginInput struct {
	ServerInput
	CA string `json:"ca,omitempty" help:"a PEM file with the certificate of a private CA, to trust for this server"`
	op.Prompting
}

// A Login is who a token is to its server.
type Login struct {
	URL       string `json:"url"`
	Name      string `json:"name"`
	Role      string `json:"role"`
	Workspace string `json:"workspace"`
	Selected  bool   `json:"selected"` // the caller's environment names this server
}

// Render implements op.Result.
func (l *Login) Render(p *textview.Page) {
	p.Line("logged in to %s as %s (%s, workspace %s)", l.URL, textview.Visible(l.Name), textview.Visible(l.Role), textview.Visible(l.Workspace))
	if !l.Selected {
		p.Line("  to use its flows: export %s=%s", urlVariable, textview.Word(l.URL))
	}
}

func login(ctx context.Context, call *op.Call, in *LoginInput) (*Login, error) {
	s, err := in.server(call)
	if err == nil {
		err = s.checkEncrypted()
	}
	if err != nil {
		return nil, err
	}
	authority, err := s.authority(&call.Caller, in.CA)
	if err != nil {
		return nil, err
	}
	token, err := in.token(s)
	if err != nil {
		return nil, err
	}
	if call.Getenv(tokenVariable) != "" {
		call.Warn(tokenVariable + " is set, and goes before this token")
	}
	c, err := connect(call, s, token, authority)
	if err != nil {
		return nil, err
	}
	who := &Login{}
	if err := c.call(ctx, request{method: http.MethodGet, path: "/whoami", timeout: usualTimeout}, who); err != nil {
		return nil, err
	}
	if who.Role == "" {
		return nil, fault.New(fault.Unavailable, "%s did not say whose token this is", s).Next("check that it is the address of nbkeel serve")
	}
	selected, _ := parse(call.Getenv(urlVariable))
	who.URL, who.Selected = s.String(), selected != nil && *selected == *s
	if _, err := secrets.Keep(call, s.credential(), token, ""); err != nil {
		return nil, err
	}
	return who, s.keepAuthority(authority)
}

func (in *LoginInput) token(s *server) (string, error) {
	if in.Prompt == nil {
		return "", fault.New(fault.Refused, "a token can be given only on the command line's standard input").Next("run: nbkeel login %s", s)
	}
	token, err := in.Prompt("Token for " + s.String() + ": ")
	if err != nil {
		return "", err
	}
	token = strings.TrimSpace(token)
	return token, secret.CheckValue(token)
}

func (s *server) keepAuthority(pem []byte) error {
	if len(pem) == 0 {
		return nil
	}
	if _, err := statedir.Dir(authorities); err != nil {
		return err
	}
	return atomicfile.Write(s.authorityFile(), bytes.NewReader(pem))
}

func logout(_ context.Context, call *op.Call, in *ServerInput) (*op.Message, error) {
	s, err := in.server(call)
	if err != nil {
		return nil, err
	}
	if call.Getenv(tokenVariable) != "" {
		call.Warn(tokenVariable + " is still set")
	}
	_ = os.Remove(s.authorityFile()) // most servers have none
	if err = secret.Remove(s.credential()); fault.Is(err, fault.NotFound) {
		err = fault.New(fault.NotFound, "you are not logged in to %s", s).Next("give the address as you gave it to login")
	}
	return &op.Message{Message: "logged out of " + s.String()}, err
}
