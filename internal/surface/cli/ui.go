package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/surface/auth"
	"github.com/nbkeel/nbkeel/internal/surface/httpserver"
	"github.com/nbkeel/nbkeel/internal/surface/web"
)

const uiAddress = "127.0.0.1:8643"

func (c *CLI) uiCommand() *cobra.Command {
	var f serveFlags
	var noBrowser bool
	cmd := &cobra.Command{
		Use: "ui", GroupID: string(op.Starting), Short: "Open the web app on this workspace, signed in", Args: cobra.NoArgs,
		Long: "Open the web app on this workspace, signed in.\n\nThe link that it prints works until it ends, and only on this machine. " +
			"For a team, use nbkeel serve.",
		Example: "  nbkeel ui\n  nbkeel ui --no-browser --listen 127.0.0.1:9000",
		RunE: func(cmd *cobra.Command, _ []string) error {
			who, err := c.caller()
			if err != nil {
				return err
			}
			if f.root == "" {
				f.root = workspace.RootOf(who.Dir)
			}
			s, err := c.newServer(cmd.Context(), f)
			if err != nil {
				return err
			}
			listener, err := listen(cmd.Context(), f.listen)
			if err != nil && !cmd.Flags().Changed("listen") { // another workspace's has the usual port
				listener, err = listen(cmd.Context(), "127.0.0.1:0")
			}
			if err != nil {
				return err
			}
			defer listener.Close()
			if httpserver.Exposed(listener.Addr()) {
				return fault.New(fault.Refused, "other machines could reach %s", listener.Addr()).
					Next("listen on 127.0.0.1 and forward the port, or use nbkeel serve, which has tokens and TLS")
			}
			s.Authenticator.Owner = auth.Owner{Name: who.Who(), Token: rand.Text()}
			app := web.Mount(s)
			return c.serve(cmd.Context(), s, listener, func(ctx context.Context, address net.Addr) {
				link := fmt.Sprintf("http://%s/?token=", address)
				if c.printURL(link + s.Authenticator.Owner.Token); !noBrowser && isTerminal(c.Stderr) {
					browse(ctx, &who, link+app.Ticket(s.Authenticator.Owner.Token))
				}
			})
		},
	}
	cmd.Flags().StringVar(&f.listen, "listen", uiAddress, "the `ADDR` to listen on, as 127.0.0.1:PORT")
	cmd.Flags().StringVar(&f.root, "root", "", "the `FOLDER` to show (default: the workspace)")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return cmd
}

// browse opens a page if it can. The link has been printed, so a failure needs no word.
func browse(ctx context.Context, who *op.Caller, link string) {
	command := []string{"xdg-open"}
	switch {
	case who.Getenv("BROWSER") != "":
		command = []string{who.Getenv("BROWSER")}
	case runtime.GOOS == "darwin":
		command = []string{"open"}
	case runtime.GOOS == "windows":
		command = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	go func() {
		_ = exec.CommandContext(context.WithoutCancel(ctx), command[0], append(command[1:], link)...).Run()
	}()
}
