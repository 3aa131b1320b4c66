//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// capped runs nbkeel, and so any daemon and kernel that it starts, with at most that much memory each.
func (p *project) capped(mib, status int, args ...string) string {
	p.t.Helper()
	began := time.Now()
	r := p.launch(p.program("sh", append([]string{"-c", fmt.Sprintf(`ulimit -S -d %d && exec "$0" "$@"`, mib<<10), binary}, args...)...)).wait(status)
	state := r.cmd.ProcessState
	p.t.Logf("%.60s: %v, of which %v CPU", strings.Join(args, " "), time.Since(began).Round(time.Millisecond),
		(state.UserTime() + state.SystemTime()).Round(time.Millisecond))
	return r.output()
}

func needsSoak(t *testing.T) {
	if !soaking() {
		t.Skip("it is costly: make soak")
	}
}

func rawNotebook(cells ...string) string {
	return `{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [` + strings.Join(cells, ",\n") + "]}"
}

func numbered(n int, format string) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprintf(format, i))
	}
	return all
}

const rawNote = `{"cell_type": "markdown", "metadata": {}, "source": "note %d"}`

func rawFlow(cells ...string) string {
	return `{"name": "f", "cells": [` + strings.Join(cells, ",\n") + "]}"
}

func rawLoop(turns int) string {
	return rawFlow(fmt.Sprintf(`{"id": "l", "type": "loop", "config": {"over": "[range(%d)]", "cells": [{"id": "t", "type": "transform", `+
		`"config": {"expr": ".item"}}]}}`, turns))
}

func TestLimitsJustPastTheirValues(t *testing.T) {
	edit, run := []string{"edit", "a.ipynb", "0", "--source", "changed"}, []string{"flow", "run", "f.anb"}
	const one = `{"id": "c%d", "type": "note", "config": {"text": "x"}}`
	for setting, c := range map[string]struct {
		value, status int
		args          []string
		make          func(*project)
		costly        bool // once it is allowed
	}{
		"notebook_mib": {1024, 2, edit, func(p *project) {
			p.write("a.ipynb", rawNotebook(numbered(1, rawNote)...))
			if check(t, os.Truncate(p.path("a.ipynb"), 1<<30+1)); soaking() {
				p.write("a.ipynb", rawNotebook(append(numbered(1, rawNote),
					numbered(1024, strings.Replace(rawNote, "note", strings.Repeat("x", 1<<20), 1))...)...))
			}
		}, true},
		"cells": {50_000, 2, edit, func(p *project) { p.write("a.ipynb", rawNotebook(numbered(50_001, rawNote)...)) }, false},
		"json_depth": {1000, 2, edit, func(p *project) {
			p.write("a.ipynb", `{"deep": `+strings.Repeat("[", 1000)+strings.Repeat("]", 1000)+","+rawNotebook(numbered(1, rawNote)...)[1:])
		}, false},
		"flow_cells": {10_000, 2, run, func(p *project) { p.write("f.anb", rawFlow(numbered(10_001, one)...)) }, true},
		"loop_turns": {10_000, 1, run, func(p *project) { p.write("f.anb", rawLoop(10_001)) }, true},
		"delegation": {8, 3, run, func(p *project) {
			p.write("f.anb", rawFlow(numbered(1, one)...))
			p.setenv("NBKEEL_FLOW_DEPTH=9")
		}, false},
		"request_mib": {16, 2, run, func(p *project) {
			text := rawFlow(numbered(1, one)...)
			p.write("f.anb", text+strings.Repeat(" ", 16<<20+1-len(text)))
		}, true},
	} {
		t.Run(setting, func(t *testing.T) {
			p := newProject(t)
			c.make(p)
			contains(t, strings.ReplaceAll(p.capped(400, c.status, c.args...), ",", ""), "limits."+setting, fmt.Sprint(c.value))
			if p.write("nbkeel.toml", fmt.Sprintf("limits.%s = %d", setting, c.value+1)); !c.costly || soaking() {
				p.capped(3072, 0, c.args...)
			}
		})
	}
}

func TestLimitOfARequest(t *testing.T) {
	p := newProject(t)
	token, body := p.newToken("editor"), gatedFlow+strings.Repeat(" ", 16<<20+1-len(gatedFlow))
	contains(t, p.serveAPI().as(token).call(413, "POST /notebooks", body).text("detail"), "limits.request_mib", "16 MiB")
	if p.write("nbkeel.toml", "limits.request_mib = 17"); soaking() {
		p.serveAPI().as(token).call(200, "POST /notebooks", body)
	}
}

func TestLimitOfACellsOutput(t *testing.T) {
	needsSoak(t)
	p := newProject(t)
	flood := func(mib int) string { // IPython itself keeps all that is printed, and ipykernel copies it twice
		return fmt.Sprintf("import resource\nresource.setrlimit(resource.RLIMIT_DATA, (4 << 30, -1))\n"+
			"for i in range(%d << 4): print(f'{i:<65535}')\nprint('end')", mib)
	}
	p.notebook("a.ipynb", flood(32), flood(320))
	contains(t, p.capped(1024, 0, "run", "a.ipynb", "c0", "--json"), "limits.output_mib", "spool")
	contains(t, p.capped(1024, 0, "run", "a.ipynb", "c1", "--json"), "limits.output_mib", "for the start of it")
	kept := p.printed("a.ipynb", 1)
	equal(t, strings.HasPrefix(kept, "0 ") && strings.HasSuffix(kept, "end\n") && len(kept) < 33<<20, true)
	p.write("nbkeel.toml", "limits.output_mib = 33")
	lacks(t, p.capped(1024, 0, "run", "a.ipynb", "c0", "--json"), "limits.output_mib")
	equal(t, len(p.printed("a.ipynb", 0)), 32<<20+len("end\n"))
}

func TestLimitOfAToolCall(t *testing.T) {
	needsSoak(t)
	p := newProject(t)
	p.notebook("a.ipynb", "import time; time.sleep(47); print('late')")
	agent := p.connect()
	contains(t, agent.ok("kernel_wait", arguments{"job": jobIn(t, agent.ok("cells_run", arguments{"path": "a.ipynb"}).text)}).text, "late")
}

// A large notebook in use has some 500 cells or 10 MB, and a large flow some 100 cells or turns.
func TestLimitsLeaveRoomForTenTimesTheUsual(t *testing.T) {
	p := newProject(t)
	picture := strings.Repeat("AAAA", 50)
	if soaking() {
		picture = strings.Repeat(picture, 100)
	}
	p.write("a.ipynb", rawNotebook(numbered(5000, `{"cell_type": "code", "metadata": {}, "execution_count": 1, "source": "x%[1]d = %[1]d\nx%[1]d",
		"outputs": [{"output_type": "display_data", "metadata": {}, "data": {"text/plain": "figure %[1]d", "image/png": "`+picture+`"}}]}`)...))
	p.write("b.ipynb", p.read("a.ipynb"))
	p.capped(1024, 0, "edit", "a.ipynb", "4321", "--source", "y = 1")
	contains(t, p.capped(1024, 0, "read", "a.ipynb", "4321"), "y = 1", "stale")
	contains(t, p.capped(1024, 0, "search", "x4999", "a.ipynb"), "4999")
	p.capped(1024, 0, "status", "a.ipynb")
	p.capped(1024, 0, "undo", "a.ipynb")
	equal(t, p.read("a.ipynb") == p.read("b.ipynb"), true)
	p.write("f.anb", rawLoop(1000))
	contains(t, p.capped(1024, 0, "flow", "run", "f.anb"), "completed")
	if !soaking() {
		return
	}
	p.write("f.anb", rawFlow(numbered(1000, `{"id": "c%d", "type": "transform", "config": {"expr": "1"}}`)...))
	contains(t, p.capped(1024, 0, "flow", "run", "f.anb"), "completed")
	p.notebook("c.ipynb", numbered(5000, "x%[1]d = %[1]d\nprint(x%[1]d)")...)
	p.capped(1024, 0, "run", "c.ipynb")
	equal(t, p.printed("c.ipynb", 4999), "4999\n")
	p.capped(1024, 0, "verify", "c.ipynb")
}
