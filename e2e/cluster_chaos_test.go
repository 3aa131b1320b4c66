//go:build unix && cluster

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
	"github.com/nbkeel/nbkeel/internal/base/retry"
)

const (
	chaosRuns  = 200
	chaosSlots = 4
	// chaosWindow is the most runs that are under way, so that faults meet submissions and answers too.
	chaosWindow = 30
)

// Each call says which run and step it is, and is answered with its own number.
const chaosFlow = `{"name": "chaos", "variables": {"tag": ""}, "cells": [
	{"id": "ask", "type": "prompt", "config": {"model": "local:priced", "prompt": "/{{ .vars.tag }}/ask"}},
	{"id": "each", "type": "loop", "depends_on": ["ask"], "config": {"over": "[0, 1]", "cells": [
		{"id": "turn", "type": "service_call", "config": {"service": "desk", "path": "/{{ .vars.tag }}/turn.{{ .item }}"}}]}},
	{"id": "ok", "type": "checkpoint", "depends_on": ["each"]},
	{"id": "publish", "type": "service_call", "depends_on": ["ok"], "config": {"service": "desk", "path": "/{{ .vars.tag }}/publish"}}]}`

var chaosSteps = []string{"ask", "turn.0", "turn.1", "publish"}

// A witness is the model and the service. What it saw is evidence that owes nothing to nbkeel's own records.
type witness struct {
	t        testing.TB
	mu       sync.Mutex
	calls    []witnessed     // a call's number is its index
	approved map[string]bool // by tag, from before the approval is sent
	strikeAt []int           // the calls that are held until a fault has struck
	held     chan heldFor
}

type witnessed struct {
	number            int
	tag, step, worker string
}

type heldFor struct {
	witnessed
	release chan struct{}
}

// tokens makes each answer's price its own.
func (c witnessed) tokens() *modeltest.Tokens {
	return &modeltest.Tokens{Input: 1000 + c.number, Output: 10}
}

func (w *witness) see(text, worker string) witnessed {
	parts := regexp.MustCompile(`/(t\d+)/([\w.]+)`).FindStringSubmatch(text)
	w.mu.Lock()
	call := witnessed{len(w.calls), parts[1], parts[2], strings.TrimPrefix(worker, "Bearer ")}
	w.calls = append(w.calls, call)
	if call.step == "publish" && !w.approved[call.tag] {
		w.t.Errorf("%s passed its gate without approval", call.tag)
	}
	w.mu.Unlock()
	if slices.Contains(w.strikeAt, call.number) {
		release := make(chan struct{})
		w.held <- heldFor{call, release}
		select {
		case <-release:
		case <-w.t.Context().Done():
		}
	}
	return call
}

// settings starts the two, and returns the settings that name them. A worker's key tells it from the others.
func (w *witness) settings() string {
	model := modeltest.Func(w.t, func(r modeltest.Request) modeltest.Turn {
		call := w.see(r.Body, r.Header.Get("Authorization"))
		return modeltest.Turn{Text: strconv.Itoa(call.number), Tokens: call.tokens()}
	})
	service := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		fmt.Fprint(answer, w.see(r.URL.Path, r.Header.Get("X-Key")).number)
	}))
	w.t.Cleanup(service.Close)
	return fmt.Sprintf(`[providers.local]
url = %q
key = "WORKER_KEY"
prices.priced = {input = 2.0, output = 10.0}
[services.desk]
url = %q
headers = {X-Key = "${credentials.WORKER_KEY}"}
[cluster]
heartbeat_seconds = 5`, model.URL, service.URL)
}

// A team submits the runs and answers their gates, through whichever server it happens on.
type team struct {
	*witness
	token, flow string
	random      *rand.Rand
	urls        [2]string         // under the witness's lock
	failures    int               // likewise
	verdicts    map[string]string // approve, reject or "", by the ID of each run that a server said it had taken
	tags        map[string]string
}

func (m *team) try(ctx context.Context, route, body string) (answer value, ok bool) {
	method, path, _ := strings.Cut(route, " ")
	m.mu.Lock()
	request, _ := http.NewRequestWithContext(ctx, method, m.urls[m.random.IntN(2)]+path, strings.NewReader(body))
	m.mu.Unlock()
	request.Header.Set("Authorization", "Bearer "+m.token)
	answer.t = m.t
	if response, err := http.DefaultClient.Do(request); err == nil {
		text, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		ok = response.StatusCode == http.StatusOK && json.Unmarshal(text, &answer.raw) == nil
	}
	if !ok {
		m.mu.Lock()
		m.failures++
		m.mu.Unlock()
	}
	return answer, ok
}

// work returns the list of runs once all have been submitted and none has anything left to do.
func (m *team) work(ctx context.Context, verdicts []string) []value {
	for tries := 0; retry.Sleep(ctx, 200*time.Millisecond) == nil; {
		listed, ok := m.try(ctx, "GET /notebooks/runs?limit=1000", "")
		busy := 0
		for _, run := range listed.at("runs").list() {
			id := run.text("run_id")
			if status := run.text("status"); status == "running" {
				busy++
			} else if status == "paused" && m.verdicts[id] != "" {
				busy++
				m.mu.Lock()
				m.approved[m.tags[id]] = m.verdicts[id] == "approve"
				m.mu.Unlock()
				m.try(ctx, "POST /notebooks/runs/"+id+"/gate/ok", fmt.Sprintf(`{"action": %q}`, m.verdicts[id]))
			}
		}
		if ok && busy == 0 && len(verdicts) == 0 {
			return listed.at("runs").list()
		}
		for ; ok && busy < chaosWindow && len(verdicts) > 0; busy++ {
			tries++ // a request that fails may still have made a run, so the next has another tag
			tag := fmt.Sprint("t", tries)
			var taken value
			if taken, ok = m.try(ctx, "POST "+m.flow+"/execute", fmt.Sprintf(`{"variables": {"tag": %q}}`, tag)); ok {
				id := taken.text("run_id")
				m.tags[id], m.verdicts[id], verdicts = tag, verdicts[0], verdicts[1:]
			}
		}
	}
	return nil
}

func (m *team) failed() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failures
}

// A siege is the cluster under test, with the means to break each part.
type siege struct {
	*project
	servers *servers
	team    *team
	apis    [2]api
	workers map[string]*process // by key
	killed  []string
}

func (s *siege) addWorker() {
	key := fmt.Sprint("key-of-worker-", len(s.workers))
	s.setenv("WORKER_KEY=" + key)
	s.workers[key] = s.worker("--slots", strconv.Itoa(chaosSlots))
}

func (s *siege) addServer(i int) {
	s.apis[i] = s.serveAPI("--rate", "0").as(s.team.token)
	s.team.mu.Lock()
	defer s.team.mu.Unlock()
	s.team.urls[i] = s.apis[i].url
}

// strike breaks a part in the middle of a call, and then fixes it.
func (s *siege) strike(part string, call heldFor) {
	failures := s.team.failed()
	noticed := func() { eventually(s.t, "a request fails", func() bool { return s.team.failed() > failures }) }
	switch part {
	case "a worker":
		s.workers[call.worker].signal(os.Kill)
		s.workers[call.worker].status()
		s.killed = append(s.killed, call.worker)
		close(call.release)
		s.addWorker()
	case "a server":
		s.apis[0].server.signal(os.Kill)
		noticed()
		close(call.release)
		s.addServer(0)
	case "Postgres":
		s.servers.crash(&s.servers.postgres)
		close(call.release)
		noticed()
	case "Temporal":
		s.servers.crash(&s.servers.temporal)
		close(call.release)
	}
	check(s.t, s.servers.up(true, true))
}

// RAPID_SEED picks the verdicts, the order of the faults and the calls at which they strike.
func TestClusterSurvivesChaos(t *testing.T) {
	p := newProject(t)
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	random := rand.New(rand.NewPCG(seed, 0))
	verdicts := slices.Repeat([]string{"approve", "approve", "approve", "reject", ""}, chaosRuns/5)
	faults := []string{"a worker", "a worker", "a worker", "a server", "Postgres", "Temporal"}
	for _, list := range [][]string{verdicts, faults} {
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
	w := &witness{t: t, approved: map[string]bool{}, held: make(chan heldFor, len(faults))}
	for i := range faults { // every run makes at least three calls
		w.strikeAt = append(w.strikeAt, 40+90*i+random.IntN(40))
	}

	s := &siege{project: p, servers: ownServers(t), workers: map[string]*process{}}
	p.userSettings(w.settings())
	p.useServers(s.servers, true, true)
	s.team = &team{witness: w, token: p.newToken("operator"), random: random, verdicts: map[string]string{}, tags: map[string]string{}}
	for range 3 {
		s.addWorker()
	}
	s.addServer(0)
	s.addServer(1)
	s.team.flow = s.apis[0].store(chaosFlow)

	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	rested := make(chan []value, 1)
	go func() { rested <- s.team.work(ctx, verdicts) }()
	for _, part := range faults {
		select {
		case call := <-w.held:
			t.Logf("call %d: killing %s", call.number, part)
			s.strike(part, call)
		case <-rested:
			t.Fatal("the runs stopped before all the faults had struck")
		}
	}
	runs := <-rested
	if runs == nil {
		t.Fatal("the runs never came to rest")
	}
	s.audit(runs)
}

// audit holds what the cluster says of each run against what the witness saw.
func (s *siege) audit(runs []value) {
	t, m := s.t, s.team
	m.mu.Lock()
	defer m.mu.Unlock()
	byTag := map[string][]witnessed{}
	for _, call := range m.calls {
		byTag[call.tag] = append(byTag[call.tag], call)
	}
	found, cost, statuses := 0, 0.0, map[string]int{}
	var cut []witnessed
	for i, listed := range runs {
		id := listed.text("run_id")
		run := s.apis[i%2].call(200, "GET /notebooks/runs/"+id, "")
		tag, verdict := run.text("variables.tag"), m.verdicts[id]
		if m.tags[id] == tag {
			found++
		}
		run.is("status", map[string]string{"approve": "completed", "reject": "failed", "": "paused"}[verdict])
		run.is("reason", map[string]string{"reject": "rejected"}[verdict])
		steps := chaosSteps[:3]
		if verdict == "approve" {
			steps = chaosSteps
		}
		cut = append(cut, auditCalls(run, steps, byTag[tag])...)
		cost += auditCost(run, byTag[tag])
		listed.is("total_tokens", run.text("total_tokens")).is("total_cost", run.text("total_cost"))
		statuses[run.text("status")]++
		delete(byTag, tag)
	}
	if found != chaosRuns || len(byTag) > 0 {
		t.Errorf("%d of %d runs are in the store, and %d that made calls are not", found, chaosRuns, len(byTag))
	}
	// A live worker is given up for lost only if its heartbeats don't get through, as when Temporal is down.
	ofTheLiving := len(slices.DeleteFunc(slices.Clone(cut), func(c witnessed) bool { return slices.Contains(s.killed, c.worker) }))
	if ofTheDead := len(cut) - ofTheLiving; ofTheDead < len(s.killed) || len(cut) > chaosSlots*(len(s.killed)+3) {
		t.Errorf("these calls were made again: %v", cut)
	}
	t.Logf("%v; %d calls, of which %d were cut off and made again (%d on workers that lived); %d requests failed; $%.6f",
		statuses, len(m.calls), len(cut), ofTheLiving, m.failures, cost)
}

// auditCalls wants the steps in order and never gone back to, each with the answer to its last call as its
// output. It returns the calls before those, for each of which the run must own to an attempt that was lost.
func auditCalls(run value, steps []string, calls []witnessed) (cut []witnessed) {
	var made []string
	for i, call := range calls {
		if i+1 < len(calls) && calls[i+1].step == call.step {
			cut = append(cut, call)
			continue
		}
		made = append(made, call.step)
		cells := run.at("cells")
		cell := cells.at(strconv.Itoa(slices.Index(cells.each("id"), call.step))).is("output", strconv.Itoa(call.number))
		lost := strings.Count(strings.Join(cell.at("tries").each("failure.code"), " "), "died")
		if again := len(slices.DeleteFunc(slices.Clone(cut), func(c witnessed) bool { return c.step != call.step })); again > lost {
			run.t.Errorf("%s of %s was repeated %d times, and lost %d times", call.step, call.tag, again, lost)
		}
	}
	equal(run.t, made, steps)
	return cut
}

// auditCost wants the price of the answer that was used. One that was cut off counts only if it reached a live worker.
func auditCost(run value, calls []witnessed) float64 {
	totals := []modeltest.Tokens{{}}
	asked := slices.DeleteFunc(slices.Clone(calls), func(c witnessed) bool { return c.step != "ask" })
	for i, call := range slices.Backward(asked) {
		with := slices.Clone(totals)
		for j := range with {
			with[j].Input, with[j].Output = with[j].Input+call.tokens().Input, with[j].Output+call.tokens().Output
		}
		if i == len(asked)-1 {
			totals = nil
		}
		totals = append(totals, with...)
	}
	cost, _ := run.at("total_cost").raw.(float64)
	if !slices.ContainsFunc(totals, func(n modeltest.Tokens) bool {
		return run.number("total_tokens") == n.Input+n.Output && math.Abs(cost-float64(2*n.Input+10*n.Output)/1e6) < 1e-9
	}) {
		run.t.Errorf("%s has %d tokens and $%v, and the model billed one of %v", run.text("run_id"), run.number("total_tokens"), cost, totals)
	}
	return cost
}
