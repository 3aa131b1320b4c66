package flows

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/engine"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/op"
)

const (
	outageTime = 2 * time.Minute  // for which a batch's caller waits for the store or the server to come back
	stopTime   = 15 * time.Second // for which one who has cancelled it waits for the calls to stop
)

// A Batch is calls of one operation, to be done by the workers in any order.
type Batch struct {
	Tool   string
	Calls  []BatchCall
	AtOnce int // 0 is as many as the workers take
	// Ended is told of each call that ends, by its index, with its result or its failure.
	Ended func(i int, result json.RawMessage, failure *fault.Error)
}

// A BatchCall is one of them. Its paths start from the workspace's root.
type BatchCall struct {
	Name  string
	Input any
}

// source writes the batch as a flow. No cell holds the others, as its output would be all of theirs.
func (b Batch) source() (text string, indexes map[string]int) {
	cells, indexes := make([]any, len(b.Calls)), map[string]int{}
	for i, c := range b.Calls {
		id := fmt.Sprint(b.Tool, "_", i+1)
		literal := bytes.ReplaceAll(flow.Encode(c.Input), []byte("{{"), []byte(`{{ \"{{\" }}`))
		config := map[string]any{"tool": b.Tool, "arguments": json.RawMessage(literal), "may_fail": true}
		cells[i], indexes[id] = map[string]any{"id": id, "name": c.Name, "type": flow.ToolCall, "config": config}, i
	}
	spec := map[string]any{"execution_mode": flow.Parallel, "max_parallel": cmp.Or(b.AtOnce, len(cells))}
	return string(flow.Encode(map[string]any{"name": b.Tool + " --remote", "spec": spec, "cells": cells})), indexes
}

// A batchTarget is where a batch runs: a server, or the caller's own cluster.
type batchTarget struct {
	server Client
	at     *backendCall
}

func (s *Service) batchTarget(ctx context.Context, call *op.Call) (v batchTarget, err error) {
	if s.Remote != nil {
		if v.server, err = s.Remote(call); v.server != nil || err != nil {
			return v, err
		}
	}
	if v.at, err = s.backendCall(ctx, call); err == nil && v.at.Cluster == nil {
		err = fault.New(fault.BadSettings, "there are no workers to send this to, as no cluster or server is named").
			Next("set postgres and temporal under [cluster] in the settings, or NBKEEL_URL to a server; docs/cluster.md says how")
	}
	return v, err
}

// start stores the flow as if from a file, so that all the batches of a tool are runs of one flow.
func (v batchTarget) start(ctx context.Context, tool, source string) (id, news string, err error) {
	in := &RunInput{Ref: Ref{Flow: "." + tool + ".anb", Source: source}, New: true, Detaching: Detaching{Detach: true}}
	if v.server != nil {
		var run Run
		err := v.server.Do(ctx, "flow run", in, &run)
		return run.ID, "", err
	}
	in.Flow = filepath.Join(v.at.call.Workspace(""), in.Flow)
	run, err := v.at.begin(ctx, in)
	if err != nil {
		return "", "", err
	}
	return run.ID, v.at.notify(ctx, run.ID), nil
}

func (v batchTarget) events(ctx context.Context, in *EventsInput) (*Events, error) {
	if v.server == nil {
		return v.at.events(ctx, in)
	}
	var events Events
	return &events, v.server.Do(ctx, "flow events", in, &events)
}

func (v batchTarget) cancel(ctx context.Context, id string) (err error) {
	in := &CancelInput{RunRef{id}, Detaching{Detach: true}}
	if v.server != nil {
		return v.server.Do(ctx, "flow cancel", in, &Cancelled{})
	}
	_, err = v.at.cancel(ctx, in)
	return err
}

// RunBatch has a batch done as one run, and cancels that if ctx ends. If the run stops before all the calls
// have ended, cause says why, and is Interrupted for a cancel.
func (s *Service) RunBatch(ctx context.Context, call *op.Call, b Batch) (cause *fault.Error, err error) {
	v, err := s.batchTarget(ctx, call)
	if err != nil || len(b.Calls) == 0 {
		return nil, err
	}
	source, indexes := b.source()
	id, news, err := v.start(context.WithoutCancel(ctx), b.Tool, source) // or a run might begin whose ID nobody has
	if err != nil {
		return nil, err
	}
	call.Progress(cmp.Or(news, id+": with the workers"))
	unread := &EventsInput{RunRef: RunRef{id}}
	take := func(e Event) {
		switch i, known := indexes[e.Path]; {
		case e.Kind == scheduler.Ended && e.Reason == scheduler.WasCancelled:
			cause = fault.New(fault.Interrupted, "%s was cancelled", id).Next("run it again")
		case e.Kind == scheduler.Ended && e.Error != nil:
			cause = fault.New(e.Error.Code, "%s has stopped: %s", id, e.Error.Message).Next("see nbkeel flow status %s", id)
		case known && (e.Kind == scheduler.Done || e.Kind == scheduler.Failed && !e.Lost):
			b.Ended(i, e.Output, e.Error)
		}
	}
	if err = v.follow(ctx, unread, take); err != nil && ctx.Err() != nil {
		stopping, stop := context.WithTimeout(context.WithoutCancel(ctx), stopTime)
		defer stop()
		if err = v.cancel(stopping, id); err == nil || fault.Is(err, fault.Conflict) { // it may just have ended
			cause, err = fault.From(context.Canceled), nil
			_ = v.follow(stopping, unread, take)
		}
	}
	if err != nil {
		failure := fault.From(err)
		return nil, fault.New(failure.Code, "the wait for %s has ended: %s", id, failure.Message).
			Next("the run goes on; follow it with nbkeel flow status %s, or stop it with flow cancel", id)
	}
	return cause, nil
}

// follow hands on a run's events until it has stopped.
func (v batchTarget) follow(ctx context.Context, unread *EventsInput, take func(Event)) error {
	for heard, pause := time.Now(), engine.PollTime; ; pause = min(pause+pause/4, time.Second) {
		news, err := v.events(ctx, unread)
		if err != nil && (!fault.Is(err, fault.Unavailable) || time.Since(heard) > outageTime) {
			return err
		}
		if err == nil {
			for _, e := range news.Events {
				unread.After, pause = e.Seq, engine.PollTime
				take(e)
			}
			if heard = time.Now(); news.Status != scheduler.Running {
				return nil
			}
		}
		if err := retry.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
