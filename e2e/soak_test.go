//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// soaking is true under make soak, which also tries the costly limits.
func soaking() bool { return os.Getenv("NBKEEL_SOAK") != "" }

// descendants lists the processes under one, dead ones that wait to be reaped included.
func descendants(pid int) (pids []int) {
	for _, child := range childrenOf(pid) {
		pids = append(append(pids, child), descendants(child)...)
	}
	return pids
}

// processorTime returns what the processes themselves have had.
func processorTime(pids ...int) (total time.Duration) {
	for _, pid := range pids {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		for _, field := range strings.Fields(string(stat))[13:15] {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * 10 * time.Millisecond
		}
	}
	return total
}

// A soak is an agent at work on many notebooks, which checks each answer.
type soak struct {
	*project
	agent  agent
	server int // the process of nbkeel mcp
	random *rand.Rand
	rates  []int // what the first cell of each notebook sets
	calls  int
	took   map[string][]time.Duration
}

func (s *soak) call(kind, tool string, notebook int, args arguments) string {
	s.t.Helper()
	args["path"] = fmt.Sprintf("n%d.ipynb", notebook)
	began := time.Now()
	text := s.agent.ok(tool, args).text
	for strings.Contains(text, "running as job") {
		text = s.agent.ok("kernel_wait", arguments{"job": jobIn(s.t, text)}).text
	}
	s.calls, s.took[kind] = s.calls+1, append(s.took[kind], time.Since(began))
	if s.t.Failed() {
		s.t.FailNow()
	}
	return text
}

func (s *soak) edit(n int) (old int) {
	old, s.rates[n] = s.rates[n], s.rates[n]+1+s.random.IntN(9)
	s.call("edit", "notebook_edit", n, arguments{"cell_id": "c0", "new_source": fmt.Sprint("rate = ", s.rates[n])})
	return old
}

func (s *soak) run(n int) {
	contains(s.t, s.call("run", "cells_run", n, arguments{"stale": true}), fmt.Sprint("total ", 4950*s.rates[n]))
}

func (s *soak) eval(n int) {
	contains(s.t, s.call("eval", "kernel_eval", n, arguments{"code": "print('has', rate)"}), fmt.Sprint("has ", s.rates[n]))
}

// turn does one piece of work, and leaves the notebook fresh and loaded.
func (s *soak) turn(number int) {
	n := s.random.IntN(len(s.rates))
	switch step := number % 100; {
	case step == 1:
		contains(s.t, s.call("verify", "notebook_verify", n, arguments{}), "reproduced")
	case step%50 == 2:
		s.call("restart", "kernel_control", n, arguments{"action": "restart"})
		s.call("run", "cells_run", n, arguments{})
	case step%25 == 3:
		old := s.edit(n)
		s.run(n)
		contains(s.t, s.call("undo of a run", "notebook_undo", n, arguments{}), "the kernel went back")
		s.call("undo of an edit", "notebook_undo", n, arguments{})
		s.rates[n] = old
		s.eval(n)
	case step%5 == 4:
		s.edit(n)
		contains(s.t, s.call("status", "notebook_status", n, arguments{}), "stale")
		s.run(n)
	case step%5 == 0:
		s.rates[n] = s.edit(n)
		s.call("undo of an edit", "notebook_undo", n, arguments{})
	case step%2 == 0:
		s.eval(n)
	default:
		contains(s.t, s.call("read", "notebook_read", n, arguments{"cells": []string{"c2"}}), "fresh", fmt.Sprint("total ", 4950*s.rates[n]))
		lacks(s.t, s.call("status", "notebook_status", n, arguments{}), "stale")
	}
}

// A sample is taken at rest. Checkpoints come and go within their bound, so what each holds is left out of the spare descriptors.
type sample struct {
	daemon, server          footprint
	cpu                     time.Duration // of those two
	heap, goroutines        int
	checkpoints, kernelsKiB int
	spareDescriptors        int
}

func (s *soak) sample() (m sample) {
	var strangers []string
	defer func() {
		if s.t.Failed() {
			s.t.Logf("after %d calls, beside kernels and checkpoints: %q", s.calls, strangers)
		}
	}()
	eventually(s.t, "only kernels, their guards and checkpoints are left", func() bool {
		status, list := s.json(0, "daemon", "status"), s.json(0, "kernel", "list")
		daemon, known := status.number("pid"), map[int]bool{}
		m = sample{
			daemon: footprintOf(daemon), server: footprintOf(s.server), cpu: processorTime(daemon, s.server),
			heap: status.number("heap_bytes"), goroutines: status.number("goroutines"),
		}
		for _, k := range slices.Concat(list.at("kernels").list(), list.at("verified").list()) {
			for _, checkpoint := range k.at("checkpoints").list() {
				m.checkpoints, known[checkpoint.number("pid")] = m.checkpoints+1, true
			}
			m.kernelsKiB, known[k.number("pid")] = m.kernelsKiB+footprintOf(k.number("pid")).kiB, true
		}
		equal(s.t, status.number("kernels"), len(s.rates))
		m.spareDescriptors, strangers = m.daemon.descriptors-2*m.checkpoints, nil
		for _, pid := range childrenOf(daemon) {
			// A kernel collects its dropped checkpoints when it next forks, so the latest may still be there, dead.
			under := slices.DeleteFunc(descendants(pid), func(pid int) bool { return known[pid] })
			if len(under) <= 2 && !slices.ContainsFunc(under, alive) {
				under = nil
			}
			for _, pid := range append(under, pid) {
				if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); !known[pid] {
					strangers = append(strangers, fmt.Sprintf("%.40s", stat))
				}
			}
		}
		return len(strangers) == len(s.rates)
	})
	return m
}

func TestSoak(t *testing.T) {
	kernels, calls, parts := 2, 100, 2
	if soaking() {
		kernels, calls, parts = 30, 10_000, 5
		if size := os.Getenv("NBKEEL_SOAK_SIZE"); size != "" {
			if _, err := fmt.Sscanf(size, "%d,%d,%d", &kernels, &calls, &parts); err != nil || kernels < 1 || parts < 2 || calls < 100*parts {
				t.Fatalf("NBKEEL_SOAK_SIZE is %q: give kernels, calls and samples, such as 2,60000,12, with 2 samples or more and 100 calls for each", size)
			}
		}
	}
	p := newProject(t)
	p.write(".git", "")
	command := p.command("mcp")
	s := &soak{project: p, agent: p.connectTo(command), random: rand.New(rand.NewPCG(1, 1)), rates: make([]int, kernels), took: map[string][]time.Duration{}}
	s.server = command.Process.Pid
	for n := range kernels {
		p.notebook(fmt.Sprintf("n%d.ipynb", n), "rate = 0", "rows = [i * rate for i in range(100)]", "print('total', sum(rows))")
		s.run(n)
	}
	var samples []sample
	var costs []time.Duration // of each call, in the two processes
	for part, number, last := 1, 0, s.sample(); part <= parts; part++ {
		began := s.calls
		for clear(s.took); s.calls < calls*part/parts; number++ {
			s.turn(number)
		}
		m := s.sample()
		costs = append(costs, (m.cpu-last.cpu)/time.Duration(s.calls-began))
		samples, last = append(samples, m), m
		t.Logf("%5d calls, %v of CPU each; daemon: %.1f MiB (heap %.2f), %d descriptors, %d goroutines; mcp: %.1f MiB, %d descriptors; %d checkpoints; "+
			"kernels: %.0f MiB\n%s",
			s.calls, costs[part-1].Round(10*time.Microsecond), mib(m.daemon.kiB), mib(m.heap>>10), m.daemon.descriptors, m.goroutines,
			mib(m.server.kiB), m.server.descriptors, m.checkpoints, mib(m.kernelsKiB), s.medians())
	}
	warm, end := samples[parts/2-1], samples[parts-1]
	noMore := func(what string, then, now, slack int) {
		if now > then+slack {
			t.Errorf("%s grew from %d to %d", what, then, now)
		}
	}
	// The connections of the sample's own commands may not have ended yet.
	noMore("the daemon's descriptors, less those of checkpoints,", warm.spareDescriptors, end.spareDescriptors, 6)
	noMore("the daemon's goroutines", warm.goroutines, end.goroutines, 10)
	noMore("the server's descriptors", warm.server.descriptors, end.server.descriptors, 1)
	if soaking() {
		noMore("the daemon's heap", warm.heap, end.heap, warm.heap/10)
		noMore("the server's memory", warm.server.kiB, end.server.kiB, warm.server.kiB/5)
		noMore("the kernels' memory", warm.kernelsKiB, end.kernelsKiB, warm.kernelsKiB/10)
		noMore("the nanoseconds of CPU for a call", int(costs[parts/2-1]), int(costs[parts-1]), int(costs[parts/2-1]/3))
	}
	p.run(0, "log", "--verify")
	pids := append(descendants(p.daemon()), p.daemon())
	p.run(0, "daemon", "stop")
	gone(t, pids...)
}

func mib(kiB int) float64 { return float64(kiB) / 1024 }

func (s *soak) medians() string {
	var all []string
	for kind, took := range s.took {
		slices.Sort(took)
		all = append(all, fmt.Sprintf("%s %v (%d)", kind, took[len(took)/2].Round(100*time.Microsecond), len(took)))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}
