package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
)

// A WorkerOptions describes one worker.
type WorkerOptions struct {
	Slots    int           // how many cells it runs at once
	Drain    time.Duration // how long they may go on once it is told to stop
	Executor func(*engine.Journal) engine.Executor
	Begun    func() // is called once it takes work
}

// Work runs cells until ctx ends, and then lets those under way finish. What doesn't in time goes to another worker.
func (c *Cluster) Work(ctx context.Context, options WorkerOptions) error {
	if err := c.await(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	host, _ := os.Hostname()
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	acts := &activities{journals: &engine.Cache{Store: c.store}, name: fmt.Sprintf("%s:%d", host, os.Getpid()), executor: options.Executor, working: working}
	fatal := make(chan error, 1)
	w := worker.New(c.client, c.settings.Queue, worker.Options{
		MaxConcurrentActivityExecutionSize: options.Slots, WorkerStopTimeout: options.Drain + 10*time.Second,
		DisableEagerActivities:       true,             // they would keep a run's cells on the worker that has its workflow
		DeadlockDetectionTimeout:     10 * time.Second, // cells may starve the machine of CPU
		StickyScheduleToStartTimeout: 2 * time.Second,
		MaxHeartbeatThrottleInterval: time.Duration(min(c.settings.HeartbeatSeconds/4, 30) * float64(time.Second)),
		OnFatalError:                 func(err error) { fatal <- err },
	})
	w.RegisterWorkflowWithOptions(drive, workflow.RegisterOptions{Name: workflowName})
	w.RegisterActivityWithOptions(acts.advance, activity.RegisterOptions{Name: advanceActivity})
	w.RegisterActivityWithOptions(acts.attempt, activity.RegisterOptions{Name: attemptActivity})
	if err := w.Start(); err != nil {
		return c.explain(err)
	}
	go c.Sweep(ctx)
	options.Begun()
	select {
	case err := <-fatal:
		return c.explain(err)
	case <-ctx.Done():
	}
	slog.Info("draining", "for_at_most", options.Drain.String())
	defer time.AfterFunc(options.Drain, stopWork).Stop()
	w.Stop()
	return nil
}

// await lets a worker be started before Temporal is.
func (c *Cluster) await(ctx context.Context) error {
	for tries := 1; ; tries++ {
		err := c.Ping(ctx)
		if !fault.Is(err, fault.Unavailable) {
			return err
		}
		slog.Warn("waiting for Temporal", "error", err)
		if retry.Sleep(ctx, min(retry.BackOff(min(tries, 5)), 5*time.Second)) != nil {
			return nil
		}
	}
}
