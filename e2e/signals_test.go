//go:build unix

package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// busyCell prints, starts a child that no interrupt ends, notes both processes and waits.
var busyCell = `import os, subprocess
child = subprocess.Popen(['sh', '-c', 'trap "" INT; echo; exec sleep 600'], stdout=subprocess.PIPE)
child.stdout.readline()
with open('pids', 'w') as f: print(os.getpid(), child.pid, file=f)
print('so far', flush=True)
` + hold("cell")

// startBusy starts a command on a notebook, and returns when it is in busyCell.
func startBusy(p *project, args ...string) (client *process, pids []int) {
	p.notebook("a.ipynb", "x = 1; print('first')", busyCell, "x = 2")
	client = p.start(append(args, "a.ipynb", "--json")...)
	p.await("cell")
	for field := range strings.FieldsSeq(p.read("pids")) {
		pid, err := strconv.Atoi(field)
		check(p.t, err)
		pids = append(pids, pid)
	}
	return client, pids
}

func (p *project) daemon() int {
	p.t.Helper()
	pid := p.json(0, "daemon", "status").number("pid")
	if pid == 0 {
		p.t.Fatal("there is no daemon")
	}
	return pid
}

func keepsTheOutput(p *project) {
	p.t.Helper()
	equal(p.t, p.printed("a.ipynb", 0), "first\n")
	contains(p.t, p.printed("a.ipynb", 1), "so far\n")
	p.stored("a.ipynb").is("cells.2.execution_count", "")
}

func TestInterruptKeepsTheOutputAndTheVariables(t *testing.T) {
	for name, interrupt := range map[string]func(*project, *process){
		"SIGINT":           func(_ *project, client *process) { client.signal(syscall.SIGINT) },
		"SIGTERM":          func(_ *project, client *process) { client.signal(syscall.SIGTERM) },
		"kernel interrupt": func(p *project, _ *process) { p.run(0, "kernel", "interrupt", "a.ipynb") },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			client, pids := startBusy(p, "run")
			interrupt(p, client)
			client.wait(1).json().is("status", "interrupted")
			keepsTheOutput(p)
			equal(t, p.eval("a.ipynb", "print(x)"), "1")
			p.run(0, "kernel", "stop", "a.ipynb")
			gone(t, pids...)
		})
	}
}

func TestKilledClientInterruptsItsRun(t *testing.T) {
	p := newProject(t)
	client, _ := startBusy(p, "run")
	client.signal(syscall.SIGKILL)
	equal(t, p.eval("a.ipynb", "print(x)"), "1")
	keepsTheOutput(p)
}

func TestEndOfTheKernelKeepsTheOutputAndLeavesNoOrphan(t *testing.T) {
	costly(t)
	for name, end := range map[string]func(*project){
		"kernel stop":       func(p *project) { p.run(0, "kernel", "stop", "a.ipynb") },
		"kernel restart":    func(p *project) { p.run(0, "kernel", "restart", "a.ipynb") },
		"daemon stop":       func(p *project) { p.run(0, "daemon", "stop") },
		"SIGTERM to daemon": func(p *project) { check(p.t, syscall.Kill(p.daemon(), syscall.SIGTERM)) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			client, pids := startBusy(p, "run")
			end(p)
			client.wait(1).json().is("status", "interrupted")
			keepsTheOutput(p)
			gone(t, pids...)
			equal(t, p.eval("a.ipynb", "print('x' in dir())"), "False")
		})
	}
}

func TestKillKeepsWhatWasSavedAndLeavesNoOrphan(t *testing.T) {
	for _, victim := range []string{"kernel", "daemon"} {
		t.Run(victim, func(t *testing.T) {
			p := newProject(t)
			client, pids := startBusy(p, "run")
			eventually(t, "the output is saved", func() bool { return p.printed("a.ipynb", 1) != "" })
			check(t, syscall.Kill(map[string]int{"kernel": pids[0], "daemon": p.daemon()}[victim], syscall.SIGKILL))
			client.wait(1).json().is("error.code", "died")
			keepsTheOutput(p)
			gone(t, pids...)
			equal(t, p.eval("a.ipynb", "print('x' in dir())"), "False")
		})
	}
}

func TestStoppedVerifyWritesNothingAndLeavesNoOrphan(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			p := newProject(t)
			client, pids := startBusy(p, "verify", "--write")
			if client.signal(signal); signal == syscall.SIGTERM {
				contains(t, client.wait(1).json().is("notebooks.0.verdict", "incomplete").text("notebooks.0.cells.1.outputs.0.text"), "so far\n")
			}
			gone(t, pids...)
			p.stored("a.ipynb").is("cells.0.outputs", "[]")
		})
	}
}

var stubbornCell = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\nprint('so far', flush=True)\n" + hold("cell")

func TestCodeThatIgnoresItsTimeLimitLosesItsKernel(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", stubbornCell)
	p.eval("a.ipynb", "x = 1")
	pid := p.json(0, "kernel", "list").number("kernels.0.pid")
	contains(t, p.json(1, "run", "a.ipynb", "--timeout", "2").is("status", "timeout").text("warnings"), "ignored the interrupt")
	equal(t, p.printed("a.ipynb", 0), "so far\n")
	gone(t, pid)
}

func TestCodeThatIgnoresAnInterruptGoesOnUntilARestart(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", stubbornCell)
	client := p.start("run", "a.ipynb", "--json")
	p.await("cell")
	client.signal(syscall.SIGINT)
	job := client.wait(4).json().is("status", "running").text("job")
	p.run(0, "kernel", "restart", "a.ipynb")
	p.json(1, "wait", job).is("status", "interrupted")
	equal(t, p.printed("a.ipynb", 0), "so far\n")
}

func TestCleaningUpIsInterruptedOnlyOnRequest(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", `import time
try:
    time.sleep(3)
    open('work.reached', 'w').close()
    time.sleep(600)
finally:
    time.sleep(1.5)
    open('cleanup.reached', 'w').close()
    time.sleep(600)`)
	client := p.start("run", "a.ipynb", "--json")
	p.await("work")
	first := p.start("kernel", "interrupt", "a.ipynb")
	p.await("cleanup")
	p.run(0, "kernel", "interrupt", "a.ipynb")
	first.wait(0)
	client.wait(1).json().is("status", "interrupted")
}
