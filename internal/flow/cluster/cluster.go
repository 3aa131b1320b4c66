// Package cluster drives runs from Temporal, so that workers on any machine share them.
//
// The store's journal stays the only record of a run. Temporal knows which attempts are under way and
// notices a worker's death; its history holds IDs of runs and cells, and never their data.
//
// A run that waits at a gate has no workflow, and the answer starts the next. So it costs only its rows, and no history has to
// be replayed by a much newer release.
package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

const callTime = 3 * time.Second

// A Cluster is a Temporal namespace and the store whose runs it drives.
type Cluster struct {
	settings workspace.Cluster
	store    *store.Store
	client   client.Client
}

// Connect checks the settings. It does not wait for Temporal to answer.
func Connect(settings workspace.Cluster, s *store.Store, getenv func(string) string) (*Cluster, error) {
	options := client.Options{HostPort: settings.Temporal, Namespace: settings.Namespace, Logger: log.NewStructuredLogger(slog.New(onlyErrors{}))}
	if settings.APIKey != "" {
		key, err := secret.Lookup(settings.APIKey, getenv)
		if err == nil && key == "" {
			err = secret.Missing(settings.APIKey)
		}
		if err != nil {
			return nil, err
		}
		options.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	c, err := &Cluster{settings: settings, store: s}, error(nil)
	if options.ConnectionOptions.TLS, err = tlsOf(settings); err == nil {
		options.ConnectionOptions.TLSDisabled = options.ConnectionOptions.TLS == nil
		c.client, err = client.NewLazyClient(options)
	}
	if err != nil {
		return nil, fault.New(fault.BadSettings, "Temporal can't be used: %v", err).Next("correct [cluster] in the settings")
	}
	return c, nil
}

func tlsOf(s workspace.Cluster) (*tls.Config, error) {
	if implied := s.APIKey+s.CAFile+s.CertFile+s.KeyFile+s.ServerName != ""; s.TLS == nil && !implied || s.TLS != nil && !*s.TLS {
		return nil, nil
	}
	config := &tls.Config{ServerName: s.ServerName}
	if s.CAFile != "" {
		pem, err := os.ReadFile(s.CAFile)
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, errors.Join(errors.New("ca_file has no certificate"), err)
		}
	}
	if s.CertFile != "" || s.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// onlyErrors keeps the SDK's running commentary out of the log.
type onlyErrors struct{ attributes []slog.Attr }

func (onlyErrors) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }
func (h onlyErrors) WithGroup(string) slog.Handler                  { return h }

func (h onlyErrors) WithAttrs(more []slog.Attr) slog.Handler {
	return onlyErrors{append(h.attributes[:len(h.attributes):len(h.attributes)], more...)}
}

func (h onlyErrors) Handle(ctx context.Context, r slog.Record) error {
	return slog.Default().Handler().WithAttrs(h.attributes).Handle(ctx, r)
}

// Close ends the connection.
func (c *Cluster) Close() { c.client.Close() }

// Ping fails unless Temporal answers for the namespace.
func (c *Cluster) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	_, err := c.client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: c.settings.Namespace})
	return c.explain(err)
}

// HasWorkers reports whether a worker has lately asked for work. Temporal remembers one for some minutes.
func (c *Cluster) HasWorkers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	queue, err := c.client.DescribeTaskQueue(ctx, c.settings.Queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	return err != nil || len(queue.Pollers) > 0
}

func (c *Cluster) explain(err error) error {
	if err == nil {
		return nil
	}
	if _, unknown := errors.AsType[*serviceerror.NamespaceNotFound](err); unknown {
		return fault.New(fault.BadSettings, "Temporal has no namespace %q", c.settings.Namespace).Next("create it, or correct cluster.namespace")
	}
	return fault.New(fault.Unavailable, "Temporal at %s can't be reached: %v", c.settings.Temporal, err).
		Next("check that it is up, and its address, TLS and key under [cluster]")
}

func (c *Cluster) options(run string) (client.StartWorkflowOptions, assignment) {
	heartbeat := time.Duration(min(c.settings.HeartbeatSeconds, 1e6) * float64(time.Second))
	return client.StartWorkflowOptions{ID: run, TaskQueue: c.settings.Queue}, assignment{Run: run, Heartbeat: heartbeat, Events: c.settings.HistoryEvents}
}

// Notify tells a run's workflow that its journal has news, and starts one if there is none.
func (c *Cluster) Notify(ctx context.Context, run string) error {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	options, input := c.options(run)
	_, err := c.client.SignalWithStartWorkflow(ctx, run, pokeSignal, nil, options, workflowName, input)
	return c.explain(err)
}

// Sweep sees to it, until ctx ends, that each run with work to do has a workflow. One may have none as its
// poke was lost, Temporal's own data was, or the run came from another store. A run that stays quiet is
// looked at less and less often.
func (c *Cluster) Sweep(ctx context.Context) {
	const quiet, longest = 5 * time.Second, 5 * time.Minute
	type look struct {
		seq  int
		next time.Time
	}
	looks := map[string]look{}
	for ticks := time.Tick(quiet / 2); ; {
		runs, _ := c.store.Runs(ctx, store.Filter{Status: scheduler.Running})
		kept := map[string]look{}
		for _, run := range runs {
			age, last := time.Since(run.UpdatedAt), looks[run.ID]
			if kept[run.ID] = last; age < quiet || last.seq == run.Seq && time.Now().Before(last.next) {
				continue
			}
			if c.Notify(ctx, run.ID) != nil {
				break
			}
			kept[run.ID] = look{run.Seq, time.Now().Add(min(3*age, longest))}
		}
		looks = kept
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
