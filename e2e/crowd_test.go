//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Agents that pay no heed to each other may be refused or interrupted, but break nothing.
func TestSoakInACrowd(t *testing.T) {
	if os.Getenv("NBKEEL_RACE") == "" {
		needsSoak(t)
	}
	const turns = 300
	p := newProject(t)
	p.notebook("a.ipynb", "xs = [0]", "xs.append(1)", "print(len(xs))")
	p.run(0, "run", "a.ipynb")
	daemon := p.daemon()
	var crowd sync.WaitGroup
	for n := range 4 {
		agent, random := p.connect(), rand.New(rand.NewPCG(1, uint64(n)))
		crowd.Go(func() {
			for turn := range turns {
				calls := []mcp.CallToolParams{
					{Name: "notebook_edit", Arguments: arguments{"cell_id": "c1", "new_source": fmt.Sprintf("xs.append(%d.%d)", n, turn)}},
					{Name: "notebook_read", Arguments: arguments{"cells": []string{"c1"}}},
					{Name: "notebook_status", Arguments: arguments{}},
					{Name: "notebook_undo", Arguments: arguments{"yes": true}},
					{Name: "notebook_undo", Arguments: arguments{"action": "redo", "yes": true}},
					{Name: "notebook_verify", Arguments: arguments{}},
					{Name: "cells_run", Arguments: arguments{"stale": true, "yes": true}},
					{Name: "cells_run", Arguments: arguments{"cells": []string{"c1"}, "yes": true}},
					{Name: "cells_run", Arguments: arguments{"cells": []string{"c1"}, "try": true}},
					{Name: "kernel_eval", Arguments: arguments{"code": fmt.Sprint("y = ", turn)}},
					{Name: "kernel_control", Arguments: arguments{"action": []string{"vars", "list", "interrupt", "restart", "stop"}[random.IntN(5)]}},
				}
				call := calls[random.IntN(len(calls))]
				call.Arguments.(arguments)["path"] = "a.ipynb"
				result, err := agent.CallTool(t.Context(), &call)
				if err != nil {
					t.Error(err)
					return
				}
				text := result.Content[0].(*mcp.TextContent).Text
				if code, _, _ := strings.Cut(text, ":"); code == "internal" || code == "died" || code == "io" || code == "usage" ||
					code == "kernel" || strings.Contains(text, "another program") {
					t.Errorf("%s(%v): %s", call.Name, call.Arguments, text)
				}
			}
		})
	}
	crowd.Wait()
	equal(t, p.daemon(), daemon)
	p.run(0, "run", "a.ipynb", "--stale", "--yes")
	equal(t, p.printed("a.ipynb", 2), "2\n")
	p.run(0, "verify", "a.ipynb")
	p.run(0, "log", "--verify")
	p.run(0, "kernel", "stop", "a.ipynb")
	p.run(0, "kernel", "stop", "a.ipynb") // now for verify's checkpoints, if they are left
	eventually(t, "the daemon has no process under it", func() bool { return len(childrenOf(daemon)) == 0 })
}

func TestATrialWhoseKernelEndsSaysHow(t *testing.T) {
	p := newProject(t)
	p.setenv("NBKEEL_PORTABLE=1") // without checkpoints, a trial runs in the kernel itself
	p.notebook("a.ipynb", "xs = [0]", "print(xs)")
	try := func() (trial *process, kernel int) {
		p.run(0, "run", "a.ipynb")
		kernel = p.kernel().number("pid")
		idle := processorTime(kernel)
		trial = p.start("eval", "a.ipynb", "--try", "sum(range(10**15))") // which heeds no interrupt
		eventually(t, "the kernel is at work on it", func() bool { return processorTime(kernel) > idle+time.Second })
		return trial, kernel
	}
	trial, _ := try()
	p.run(0, "kernel", "restart", "a.ipynb")
	contains(t, trial.wait(1).output(), "the trial was interrupted", "restarted")

	trial, kernel := try()
	check(t, syscall.Kill(kernel, syscall.SIGKILL))
	contains(t, trial.wait(2).output(), "the kernel died in the trial", "SIGKILL", "its variables are gone")
	p.run(0, "run", "a.ipynb", "c1", "--stale")
	equal(t, p.printed("a.ipynb", 1), "[0]\n")
}
