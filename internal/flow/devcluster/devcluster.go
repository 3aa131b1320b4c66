package devcluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/loopback"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const tokenName = "trial"

// Options describe a trial.
type Options struct {
	Root    string // the folder that the server and the workers serve
	Data    string // may be empty
	Listen  string
	Workers int
	Tell    func(news string)
	Ready   func(Running)
}

// Running says how to reach a trial.
type Running struct {
	URL      string `json:"url"`
	Token    string `json:"token"`
	Postgres string `json:"postgres"`
	Temporal string `json:"temporal"`
	Data     string `json:"data"`
	Workers  []int  `json:"workers"` // their process IDs
}

type trial struct {
	Options
	*Site
	self                       string
	postgres, temporal, server *Process
	workers                    []*Process
}

// Run runs a trial until ctx ends, or one of its servers does.
func Run(ctx context.Context, o Options) (err error) {
	t := &trial{Options: o}
	if err := t.prepare(); err != nil {
		return err
	}
	defer t.Close()
	defer t.stop()
	running, err := t.begin(ctx)
	if err != nil {
		return err
	}
	o.Ready(running)
	ended := make(chan *Process, 3+len(t.workers))
	for _, p := range append([]*Process{t.postgres, t.temporal, t.server}, t.workers...) {
		go func() { <-p.ended; ended <- p }()
	}
	for {
		select {
		case <-ctx.Done():
			o.Tell("stopping; the data stays in " + t.Dir)
			return nil
		case p := <-ended:
			if !slices.Contains(t.workers, p) {
				return p.failure("has ended")
			}
			o.Tell(p.name + " has ended; its cells go to any other worker")
		}
	}
}

// prepare finds what is wrong or missing before anything is started.
func (t *trial) prepare() error {
	if t.Workers < 0 || t.Workers > 32 {
		return fault.New(fault.Usage, "a trial can't have %d workers", t.Workers).Next("give --workers a number from 0 to 32")
	}
	if name, _, _ := net.SplitHostPort(t.Listen); !loopback.Is(name) {
		return fault.New(fault.Usage, "a trial stays on loopback, and %q is not an address there", t.Listen).Next("give --listen one such as 127.0.0.1:8642")
	}
	ws, err := workspace.Find(t.Root)
	if err != nil {
		return err
	}
	c, err := ws.FindCluster(func(string) string { return "" })
	if err != nil {
		return err
	}
	if c.TLS != nil || c.APIKey+c.CAFile+c.CertFile+c.KeyFile+c.ServerName != "" || c.Namespace != "default" {
		return fault.New(fault.BadSettings, "the settings give TLS, a key or a namespace for another Temporal").Next("take them out of [cluster] for the trial")
	}
	data := cmp.Or(t.Data, defaultData(ws.Root))
	if _, err := findPostgres(filepath.Join(data, "postgres")); err != nil {
		return err
	}
	if _, err := findTemporal(); err != nil {
		return err
	}
	if t.self, err = os.Executable(); err == nil {
		t.Site, err = Open(data)
	}
	return err
}

func defaultData(root string) string {
	dir := statedir.Root()
	if os.Geteuid() == 0 { // whose home is closed to the user that Postgres runs as
		dir = "/var/lib/nbkeel"
	}
	return filepath.Join(dir, "trials", statedir.Key(root)[:16])
}

func (t *trial) begin(ctx context.Context) (r Running, err error) {
	r = Running{Postgres: t.PostgresURL("postgres"), Temporal: t.TemporalAddress(), Data: t.Dir, Workers: []int{}}
	t.Tell("starting Postgres and Temporal, with their data and logs in " + t.Dir)
	if t.postgres, err = t.StartPostgres(ctx); err != nil {
		return r, err
	}
	if t.temporal, err = t.StartTemporal(ctx, "default"); err != nil {
		return r, err
	}
	if r.Token, err = t.newToken(ctx); err != nil {
		return r, err
	}
	if r.URL, err = t.startServer(ctx); err != nil {
		return r, err
	}
	for i := range t.Workers {
		worker, err := t.start(fmt.Sprint("worker-", i+1), t.command("worker", "--drain", "5s"), usualSignals)
		if err != nil {
			return r, err
		}
		t.workers, r.Workers = append(t.workers, worker), append(r.Workers, worker.cmd.Process.Pid)
	}
	return r, nil
}

// command prepares nbkeel itself as a part of the trial.
func (t *trial) command(args ...string) *exec.Cmd {
	cmd := exec.Command(t.self, args...)
	cmd.Dir = t.Root
	cmd.Env = append(os.Environ(), workspace.PostgresVariable+"="+t.PostgresURL("postgres"), workspace.TemporalVariable+"="+t.TemporalAddress())
	return cmd
}

// newToken replaces the token of the last start, if there was one, whose value is kept nowhere.
func (t *trial) newToken(ctx context.Context) (string, error) {
	_ = t.command("token", "revoke", tokenName).Run()
	var token strings.Builder
	cmd := t.command("token", "create", "--role", "admin", "--name", tokenName)
	cmd.Stdout = &token
	p, err := t.start("token", cmd, usualSignals)
	if err == nil {
		err = p.finish(ctx)
	}
	return strings.TrimSpace(token.String()), err
}

func (t *trial) startServer(ctx context.Context) (url string, err error) {
	printed, err := os.Create(t.path("url"))
	if err != nil {
		return "", unusable(err)
	}
	defer printed.Close()
	cmd := t.command("serve", "--listen", t.Listen)
	cmd.Stdout = printed
	p, err := t.start("server", cmd, usualSignals)
	if err != nil {
		return "", err
	}
	t.server, err = p.await(ctx, func(context.Context) (whole bool) {
		text, _ := os.ReadFile(printed.Name())
		url, whole = strings.CutSuffix(string(text), "\n")
		return whole
	})
	return url, err
}

// stop ends the workers first, as they need the rest in order to drain.
func (t *trial) stop() {
	for _, group := range [][]*Process{append(t.workers, t.server), {t.temporal, t.postgres}} {
		var all sync.WaitGroup
		for _, p := range group {
			if p != nil {
				all.Go(p.Stop)
			}
		}
		all.Wait()
	}
}
