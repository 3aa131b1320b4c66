// Package remote owns the client of `nbkeel serve`: which server a caller means, their token for it, and the calls.
package remote

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/loopback"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/op"
)

const (
	urlVariable   = "NBKEEL_URL"
	tokenVariable = "NBKEEL_TOKEN"
	caVariable    = "NBKEEL_CA_FILE"

	authorities = "authorities" // the folder, in the home, of the certificates that login was given
)

// For returns a client of the server that the caller's environment names, or nil if it names none.
func For(call *op.Call) (flows.Client, error) {
	if call.Getenv(urlVariable) == "" {
		return nil, nil
	}
	s, err := parse(call.Getenv(urlVariable))
	if err == nil {
		err = s.checkEncrypted()
	}
	if err != nil {
		return nil, err
	}
	authority, err := s.authority(&call.Caller, "")
	if err != nil {
		return nil, err
	}
	token := call.Getenv(tokenVariable)
	if token == "" {
		if token, err = secret.Lookup(s.credential(), nil); err != nil {
			return nil, err
		}
	}
	return connect(call, s, token, authority)
}

// A server is the URL that routes are added to, in one spelling.
type server struct{ url.URL }

// parse does not repeat the address in its errors, as that may hold a password.
func parse(address string) (*server, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, fault.New(fault.Usage, "the server's address is not an http or https URL").
			Next("give one such as %s=https://flows.example.com", urlVariable)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, fault.New(fault.Usage, "the server's address has a user, a query or a fragment").
			Next("leave that out; a token goes to nbkeel login or in %s", tokenVariable)
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return &server{url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(strings.ToLower(u.Host), usualPort), Path: strings.TrimRight(u.Path, "/")}}, nil
}

// credential names the stored token. Another scheme, host, port or path has another.
func (s *server) credential() string {
	return fmt.Sprintf("NBKEEL_LOGIN_%.8X", sha256.Sum256([]byte(s.String())))
}

// checkEncrypted refuses a server on the way to which others can read a token, and the flows and their data.
func (s *server) checkEncrypted() error {
	if s.Scheme == "http" && !loopback.Is(s.Hostname()) {
		return fault.New(fault.Refused, "%s is another machine, and a token would travel to it unencrypted", s).
			Next("use its https address, or forward its port to 127.0.0.1, as with ssh -L")
	}
	return nil
}

func (s *server) authorityFile() string {
	return filepath.Join(statedir.Root(), authorities, s.credential()+".pem")
}

// authority returns the certificates of a private CA: from the file given, the one that the environment
// names, or the copy that login kept. It is nil if there is none.
func (s *server) authority(caller *op.Caller, file string) ([]byte, error) {
	if file == "" {
		file = caller.Getenv(caVariable)
	}
	if file == "" {
		kept, _ := os.ReadFile(s.authorityFile())
		return kept, nil
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(caller.Dir, file)
	}
	const next = "give --ca or " + caVariable + " a PEM file with the certificate of the server's CA"
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fault.New(fault.NotFound, "the CA's file can't be read: %v", err).Next(next)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(pem) {
		return nil, fault.New(fault.Usage, "%s holds no certificate", caller.Name(file)).Next(next)
	}
	return pem, nil
}

func connect(caller *op.Call, s *server, token string, authority []byte) (*client, error) {
	if token = strings.TrimSpace(token); strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII-1 }) {
		return nil, fault.New(fault.Usage, "the token has a space or another character that no token has").
			Next("give only the token that `nbkeel token create` printed")
	}
	if token != "" {
		secret.Learn(tokenVariable, token)
	}
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &client{server: s, token: token, caller: caller, http: &http.Client{Transport: transport(authority), CheckRedirect: noRedirect}}, nil
}

// transports has one for each CA, so that the calls of a process share connections.
var transports sync.Map

// transport trusts a private CA in place of the system's, or the system's if there is none.
func transport(authority []byte) http.RoundTripper {
	if len(authority) == 0 {
		return http.DefaultTransport
	}
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	t.TLSClientConfig.RootCAs.AppendCertsFromPEM(authority)
	shared, _ := transports.LoadOrStore(string(authority), t)
	return shared.(*http.Transport)
}
