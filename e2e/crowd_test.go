//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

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
