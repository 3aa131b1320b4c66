package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/diff/htmldiff"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A planRequest asks the planner for a new flow, or with Flow for a change to that one.
type planRequest struct {
	Prompt, Agent string
	Effort        int
	Flow, Name    string
}

func (r planRequest) operation() (name string, input any) {
	if r.Flow != "" {
		return "flow revise", &flows.ReviseInput{Ref: flows.Ref{Flow: r.Flow}, Change: r.Prompt, Agent: r.Agent}
	}
	return "flow plan", &flows.PlanInput{Prompt: r.Prompt, Agent: r.Agent, Effort: r.Effort}
}

// A planJob is a request at work. It outlasts the page that sent it, and is shown to its sender until it has given a flow.
type planJob struct {
	planRequest
	ID    string // the same for the same words from the same sender
	Began time.Time
	owner [2]string
	stop  context.CancelFunc
	ended chan struct{}

	// Once it has ended:
	Failure  *fault.Error
	planned  *flows.Planned
	warnings []string
}

// A planQueue holds the jobs that are at work, and for taskLife those that have ended.
type planQueue struct {
	mu   sync.Mutex
	jobs []*planJob
}

// add returns the job with the same ID if that is at work, and otherwise puts this one in its place.
func (q *planQueue) add(job *planJob) *planJob {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, other := range q.jobs {
		if other.ID == job.ID && other.Failure == nil && other.planned == nil {
			return other
		}
	}
	q.jobs = append(slices.DeleteFunc(q.jobs, func(other *planJob) bool { return other.ID == job.ID }), job)
	return job
}

func (q *planQueue) end(job *planJob, answer op.Answer, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer close(job.ended)
	job.warnings = answer.Warnings
	if planned, ok := answer.Result.(*flows.Planned); err == nil && ok {
		job.planned = planned
		q.jobs = slices.DeleteFunc(q.jobs, func(other *planJob) bool {
			return other.Failure != nil && other.owner == job.owner && job.Flow != "" && other.Flow == job.Flow
		})
	} else if err == nil { // an agent's call waits for a person
		job.Failure = fault.New(fault.Conflict, "the planning has not begun").Next("%s", textOf(answer.Result))
	} else {
		job.Failure = failureOf(err)
	}
	time.AfterFunc(taskLife, func() { q.drop(job.ended) })
}

// drop forgets the job that has this channel, by which a copy of it is known too.
func (q *planQueue) drop(ended chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = slices.DeleteFunc(q.jobs, func(job *planJob) bool { return job.ended == ended })
}

// of returns copies of a sender's jobs.
func (q *planQueue) of(owner [2]string) (jobs []planJob) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, job := range q.jobs {
		if job.owner == owner {
			jobs = append(jobs, *job)
		}
	}
	return jobs
}

func (v *visit) planOwner() [2]string { return [2]string{v.Token, v.Folder} }

// unfinishedPlans returns the visitor's that are at work or have failed: those that revise one flow, or all for "".
func (v *visit) unfinishedPlans(address string) (jobs []planJob) {
	for _, job := range v.app.plans.of(v.planOwner()) {
		if job.planned == nil && (address == "" || job.Flow == address) {
			job.planRequest = secret.RedactAll(secret.Current(), job.planRequest)
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// revisionOf shows what the planner changed, if the visitor has lately had it write this text.
func (v *visit) revisionOf(n *flows.Notebook) template.HTML {
	for _, job := range v.app.plans.of(v.planOwner()) {
		if p := job.planned; p != nil && p.ID == n.ID && p.Hash == n.Hash && len(p.Changes) > 0 {
			return htmldiff.Hunks(p.Changes)
		}
	}
	return ""
}

// plannerOf returns the planner that the visitor has lately named for a flow, or "".
func (v *visit) plannerOf(n *flows.Notebook) string {
	for _, job := range slices.Backward(v.app.plans.of(v.planOwner())) {
		if job.planned != nil && job.planned.ID == n.ID {
			return job.Agent
		}
	}
	return ""
}

func (v *visit) planFlow() error {
	effort, err := numberField[int](v, "effort")
	if err == nil {
		err = v.plan(planRequest{Prompt: v.field("prompt"), Agent: strings.TrimSpace(v.field("agent")), Effort: *cmp.Or(effort, new(0))})
	}
	if err != nil && v.leavesPage() {
		return v.flowsPage(err)
	}
	return err
}

func (v *visit) reviseFlow() error {
	c, err := v.shownFlow()
	if err != nil {
		return err
	}
	return v.plan(planRequest{Prompt: v.field("prompt"), Agent: strings.TrimSpace(v.field("agent")), Flow: c.Address, Name: c.Name})
}

// steerPlan stops a job, or dismisses or repeats one that has failed.
func (v *visit) steerPlan() error {
	jobs := v.app.plans.of(v.planOwner())
	i := slices.IndexFunc(jobs, func(job planJob) bool { return job.ID == v.r.PathValue("id") && job.planned == nil })
	if i < 0 {
		return fault.New(fault.NotFound, "that plan is no longer being made").Next("if it has ended well, it is under Flows")
	}
	if v.field("do") == "again" {
		if _, err := v.beginPlan(jobs[i].planRequest); err != nil {
			return err
		}
	} else {
		v.app.plans.drop(jobs[i].ended)
		jobs[i].stop()
	}
	return v.done("", "")
}

func (v *visit) beginPlan(r planRequest) (*planJob, error) {
	name, input := r.operation()
	if err := v.Allow(v.app.server.Dispatcher.Registry.Get(name), input); err != nil {
		return nil, err
	}
	ctx, stop := v.While(context.WithoutCancel(v.r.Context()))
	job := &planJob{planRequest: r, Began: time.Now(), owner: v.planOwner(), stop: stop, ended: make(chan struct{})}
	job.ID = fmt.Sprintf("%.12x", sha256.Sum256(flow.Encode([]any{job.owner, r.Flow, r.Prompt})))
	if atWork := v.app.plans.add(job); atWork != job {
		stop()
		return atWork, nil
	}
	go func() {
		defer stop()
		answer, err := v.Do(ctx, name, input, func(op.Event) {})
		v.app.plans.end(job, answer, err)
	}()
	return job, nil
}

// plan begins a job, and takes the visitor to its flow if they stay for that.
func (v *visit) plan(r planRequest) error {
	job, err := v.beginPlan(r)
	if err != nil {
		return err
	}
	select {
	case <-job.ended:
	case <-v.r.Context().Done():
		return errAnswered
	}
	if job.Failure != nil {
		if job.Failure.Code == fault.Usage { // the form is to be corrected, and is still there
			v.app.plans.drop(job.ended)
		}
		return job.Failure
	}
	v.warnings = append(v.warnings, job.warnings...)
	p, target, verb := job.planned, flowURL(job.planned.ID), "Planned"
	if r.Flow != "" { // another address, so that the page begins anew with this text
		target, verb = fmt.Sprint(target, "?revision=", p.Rev), "Revised"
	}
	by := strings.TrimSuffix(p.Planning.Agent+": "+scheduler.Spent(p.Planning.Tokens, p.Planning.Cost, p.Planning.Unpriced), ": ")
	if p.Backup != "" {
		by += ". The old text is in " + p.Backup
	}
	return v.done(target, verb+" by "+by+". Nothing has run.")
}
