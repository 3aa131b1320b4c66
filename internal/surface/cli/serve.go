package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
	"github.com/nbkeel/nbkeel/internal/surface/web"
)

type serveFlags struct {
	listen, root, cert, key string
	publicRead, tlsProxy    bool
	hosts                   []string
	rate                    float64
}

func (c *CLI) serveCommand() *cobra.Command {
	var f serveFlags
	var metrics string
	var drain time.Duration
	cmd := &cobra.Command{
		Use: "serve", GroupID: string(op.Serving), Short: "Serve the web app, flows, notebooks and MCP over HTTP, to those who have a token",
		Args:    cobra.NoArgs,
		Example: "  nbkeel token create --role operator\n  nbkeel serve\n  nbkeel serve --listen :8443 --tls-cert cert.pem --tls-key key.pem",
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := c.newServer(cmd.Context(), f)
			if err != nil {
				return err
			}
			listener, err := listen(cmd.Context(), f.listen)
			if err != nil {
				return err
			}
			defer listener.Close()
			if s.TLS == nil && !f.tlsProxy && httpserver.Exposed(listener.Addr()) {
				return fault.New(fault.Refused, "other machines could reach %s, and tokens would travel to it unencrypted", listener.Addr()).
					Next("give --tls-cert and --tls-key, or --behind-tls-proxy if clients reach it only through a proxy that ends TLS")
			}
			m, stop, err := c.monitor(cmd.Context(), s.Caller, metrics, 0)
			if err != nil {
				return err
			}
			defer stop()
			s.Show(m)
			web.Mount(s)
			serving, end := context.WithCancel(context.WithoutCancel(cmd.Context()))
			defer end()
			context.AfterFunc(cmd.Context(), func() { time.AfterFunc(drain, end) })
			return c.serve(serving, s, listener, func(ctx context.Context, address net.Addr) { c.announce(ctx, s, address) })
		},
	}
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8642", "the `ADDR` to listen on, as HOST:PORT; port 0 takes a free one")
	cmd.Flags().StringVar(&f.root, "root", ".", "the `FOLDER` that every path must stay inside")
	cmd.Flags().BoolVar(&f.publicRead, "public-read", false, "let callers with no token read the default workspace")
	cmd.Flags().StringVar(&f.cert, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`")
	cmd.Flags().StringVar(&f.key, "tls-key", "", "the PEM `FILE` with that certificate's key")
	cmd.Flags().BoolVar(&f.tlsProxy, "behind-tls-proxy", false, "serve plain HTTP beyond loopback, as clients reach it only through a proxy that ends TLS")
	cmd.Flags().StringSliceVar(&f.hosts, "allow-host", nil, "a `NAME` that clients call the server by, beside localhost and those in its certificate")
	cmd.Flags().Float64Var(&f.rate, "rate", 200, "allow each token `N` requests a second; 0 is no limit")
	cmd.Flags().StringVar(&metrics, "metrics-listen", "", "also answer /metrics, /healthz and /readyz on this `ADDR`, with no token")
	cmd.Flags().DurationVar(&drain, "drain", 0, "after SIGTERM, fail /readyz and go on serving for this `TIME`, so that a load balancer can turn away")
	return c.logged(cmd)
}

func (c *CLI) newServer(ctx context.Context, f serveFlags) (*httpserver.Server, error) {
	who, err := c.callerIn(f.root)
	if err != nil {
		return nil, err
	}
	ws, err := workspace.Find(who.Root)
	if err != nil {
		return nil, err
	}
	// Unmarked, each token's subfolder would become a workspace that later settings here don't reach. A folder
	// that can't be written gets no subfolders.
	_ = ws.Mark()
	if !(f.rate >= 0) {
		return nil, fault.New(fault.Usage, "--rate can't be %v", f.rate).Next("give the requests that a token may make in a second, or 0 for no limit")
	}
	config := httpserver.Config{
		Dispatcher: c.Dispatcher, Version: c.Version, Caller: who, Hosts: f.hosts, Rate: f.rate, Authenticator: auth.Authenticator{Root: who.Root,
			PublicRead: f.publicRead},
	}
	if host, _, _ := net.SplitHostPort(f.listen); host != "" && net.ParseIP(host) == nil {
		config.Hosts = append(config.Hosts, f.listen)
	}
	if f.cert != "" || f.key != "" {
		pair, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return nil, fault.New(fault.Usage, "the certificate can't be used: %v", err).Next("give both --tls-cert and --tls-key, as PEM files")
		}
		config.TLS, config.Hosts = &tls.Config{Certificates: []tls.Certificate{pair}}, append(config.Hosts, pair.Leaf.DNSNames...)
	}
	backend, err := c.Flows.BackendOf(ctx, &who, who.Root)
	if err != nil {
		return nil, err
	}
	config.Authenticator.Store = backend.Store
	return httpserver.New(config), nil
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fault.New(fault.Usage, "%v", err).Next("give --listen a free address of this machine, as HOST:PORT")
	}
	return listener, nil
}

// serve drives the workspace's runs and answers requests, until ctx ends.
func (c *CLI) serve(ctx context.Context, s *httpserver.Server, listener net.Listener, announce func(context.Context, net.Addr)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	letGo, err := c.Flows.DriveRuns(ctx, s.Caller)
	if err != nil {
		return err
	}
	announce(ctx, listener.Addr())
	err = s.Serve(ctx, listener)
	stop()
	letGo()
	return err
}

func (c *CLI) announce(ctx context.Context, s *httpserver.Server, address net.Addr) {
	place := url.URL{Scheme: "https", Host: address.String()}
	if s.TLS == nil {
		place.Scheme = "http"
	}
	if tokens, err := s.Authenticator.Store.Tokens(ctx, ""); err == nil && len(tokens) == 0 {
		_, _ = fmt.Fprintf(c.Stderr, "there are no tokens yet; make one in %s with: nbkeel token create --role operator\n", s.Authenticator.Root)
	}
	c.printURL(place.String())
}

func (c *CLI) printURL(url string) {
	if c.json {
		_ = c.printJSON(map[string]string{"url": url})
	} else {
		_, _ = fmt.Fprintln(c.Stdout, url)
	}
}
