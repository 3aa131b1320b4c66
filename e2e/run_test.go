//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"image/png"
	"os"
	"regexp"
	"strings"
	"testing"
)

const plot = "import matplotlib.pyplot as plt\nplt.plot([1, 3, 2]);"

// eval returns what scratch code prints.
func (p *project) eval(path, code string) string {
	p.t.Helper()
	return strings.TrimSpace(p.json(0, "eval", path, code).text("outputs.0.text"))
}

// validate holds a notebook against the format's schema.
func (p *project) validate(name string) {
	p.t.Helper()
	p.python("-c", "import json, nbformat, sys; nbformat.validate(json.load(open(sys.argv[1])))", name)
}

func TestPicturesAreGivenAsFiles(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", plot)
	for _, args := range [][]string{{"run", "a.ipynb"}, {"read", "a.ipynb", "c0"}} {
		file, err := os.Open(regexp.MustCompile(`/\S+\.png`).FindString(p.run(0, args...).stdout.String()))
		check(t, err)
		_, err = png.Decode(file)
		check(t, err)
		check(t, file.Close())
	}
	contains(t, p.stored("a.ipynb").text("cells.0.outputs.0.data.image/png"), "iVBOR")
	p.run(0, "verify", "a.ipynb")
}

func TestWidgetsAreStoredWithTheirState(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import ipywidgets as w\nslider = w.IntSlider(3)\nslider", "out = w.Output()\nout",
		"slider.value = 7\nwith out: print('captured')\nprint('free')")
	p.run(0, "run", "a.ipynb")
	stored := p.stored("a.ipynb")
	field := func(object value, name string) value { return value{t, object.raw.(map[string]any)[name]} }
	state := func(cell int) value {
		id := field(stored.at(fmt.Sprintf("cells.%d.outputs.0.data", cell)), "application/vnd.jupyter.widget-view+json").text("model_id")
		return field(stored.at("metadata.widgets"), "application/vnd.jupyter.widget-state+json").at("state." + id + ".state")
	}
	state(0).is("value", "7")
	state(1).is("outputs.0.text", "captured\n")
	equal(t, p.printed("a.ipynb", 2), "free\n")
	p.validate("a.ipynb")
	p.run(0, "verify", "a.ipynb")
}

func TestDisplayIsUpdatedFromAnotherCell(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "shown = display(1, display_id=True)", "shown.update(2)",
		"from IPython.display import clear_output\nprint('old')\nclear_output(wait=True)\nprint('new')")
	p.run(0, "run", "a.ipynb", "c0")
	p.run(0, "run", "a.ipynb", "c1", "c2")
	p.stored("a.ipynb").is("cells.0.outputs.0.data.text/plain", "2").is("cells.0.outputs.0.transient", "").is("cells.1.outputs", "[]")
	equal(t, p.printed("a.ipynb", 2), "new\n")
	p.run(0, "verify", "a.ipynb")
}

func TestOutputIsShownAndSavedDuringTheRun(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print('first')", "print('so far')\n"+hold("cell")+"print('done')")
	cmd := p.command("run", "a.ipynb")
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	run := p.launch(cmd)
	for lines := bufio.NewScanner(stdout); lines.Text() != "so far"; {
		if !lines.Scan() {
			t.Fatal("the output was not shown")
		}
	}
	eventually(t, "the output is saved", func() bool { return p.printed("a.ipynb", 1) == "so far\n" })
	equal(t, p.printed("a.ipynb", 0), "first\n")
	if state := p.json(0, "read", "a.ipynb").text("cells.1.state"); state == "fresh" {
		t.Error("half an output is called fresh")
	}
	p.json(0, "kernel", "list").is("kernels.0.state", "busy")

	check(t, stdout.Close()) // as head does; the run goes on
	p.release("cell")
	lacks(t, run.wait(0).output(), "pipe")
	equal(t, p.printed("a.ipynb", 1), "so far\ndone\n")
}

func TestEditsDuringARunAreKept(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print('deleted')", hold("cell")+"print('old')", "print('last')")
	run := p.start("run", "a.ipynb")
	p.await("cell")
	p.run(0, "edit", "a.ipynb", "c1", "--source", "print('new')")
	p.run(0, "delete", "a.ipynb", "c0")
	p.run(0, "insert", "a.ipynb", "--type", "markdown", "--source", "between", "--after", "c1")
	p.release("cell")
	run.wait(0)
	equal(t, p.stored("a.ipynb").at("cells").each("source"), []string{"print('new')", "between", "print('last')"})
	equal(t, []string{p.printed("a.ipynb", 0), p.printed("a.ipynb", 2)}, []string{"old\n", "last\n"})
	p.json(0, "read", "a.ipynb").is("cells.0.state", "stale").is("cells.0.reasons.0.kind", "edited")
}

func TestCellsWithoutIDsGetTheirOwnOutputsAfterAnEditDuringTheRun(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "n = 0\n"+hold("cell"), "n += 1; print(n)", "n += 1; print(n)")
	text := regexp.MustCompile(`\s*"id": "c\d",`).ReplaceAllString(p.read("a.ipynb"), "")
	p.write("a.ipynb", strings.Replace(text, `"nbformat_minor": 5`, `"nbformat_minor": 4`, 1))
	run := p.start("run", "a.ipynb")
	p.await("cell")
	p.run(0, "delete", "a.ipynb", "1")
	p.release("cell")
	run.wait(0)
	equal(t, p.printed("a.ipynb", 1), "2\n")
}

func TestOutputsWaitForABrokenFileToBeMended(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", hold("cell")+"print('costly')")
	whole, run := p.read("a.ipynb"), p.start("run", "a.ipynb")
	p.await("cell")
	eventually(t, "the count is saved", func() bool { return p.read("a.ipynb") != whole })
	p.write("a.ipynb", "<<<<<<< HEAD\n")
	p.release("cell")
	contains(t, run.wait(2).output(), "not saved")
	equal(t, p.read("a.ipynb"), "<<<<<<< HEAD\n")
	p.write("a.ipynb", whole)
	eventually(t, "the output is saved", func() bool { return p.printed("a.ipynb", 0) == "costly\n" })
}

func TestDetachedRunIsAJob(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", hold("first")+"x = 1; print('done')", hold("never"))
	job := p.json(4, "run", "a.ipynb", "c0", "--detach").is("status", "running").is("ran", "[]").text("job")
	p.await("first")
	queued := p.json(4, "eval", "a.ipynb", "x + 1", "--detach").text("job")
	p.json(4, "wait", job, "--timeout", "0.1").is("status", "running")
	p.release("first")
	p.json(0, "wait", job).is("status", "ok").is("ran", "c0")
	contains(t, p.run(0, "wait", job).stdout.String(), "done")
	p.json(0, "wait", queued).is("outputs.0.text", "2")

	job = p.json(4, "run", "a.ipynb", "c1", "--detach").text("job")
	p.await("never")
	p.json(1, "wait", job, "--cancel").is("status", "interrupted")
}

func TestOutputPastTheCapIsCutAndSpooled(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "limits.output_mib = 1")
	p.notebook("a.ipynb", "for i in range(30_000): print(f'{i:099}')")
	warning, kept := p.json(0, "run", "a.ipynb").text("warnings"), p.printed("a.ipynb", 0)
	line := func(i int) string { return fmt.Sprintf("%099d\n", i) }
	if contains(t, kept, line(0), line(29_999), "cut"); len(kept) > 1<<20+1000 {
		t.Errorf("%d bytes are kept", len(kept))
	}
	lacks(t, kept, line(15_000), p.home)
	contains(t, warning, "limits.output_mib")
	contains(t, p.read(regexp.MustCompile(`/\S+\.txt`).FindString(warning)), line(15_000))
}

func TestClientsThatStartTogetherShareOneDaemonAndKernel(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb")
	var all []*process
	for range 6 {
		all = append(all, p.start("eval", "a.ipynb", "n = globals().get('n', 0) + 1"))
	}
	for _, client := range all {
		client.wait(0)
	}
	equal(t, p.eval("a.ipynb", "print(n)"), "6")
	equal(t, p.mode(p.home+"/run").Perm(), 0o700)
}

func TestDaemonKeepsNoPipeOfTheClientThatStartedIt(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print('done')")
	contains(t, p.launch(p.program("sh", "-c", `"$0" run a.ipynb 3>&1 | cat`, binary)).wait(0).output(), "done")
}

func TestOutputThatIsNotUTF8Reproduces(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", `import os; name = os.fsdecode(b'caf\xe9\xe9.csv'); print(name); display({'text/plain': name}, raw=True)`)
	p.run(0, "run", "a.ipynb")
	p.validate("a.ipynb")
	p.json(0, "read", "a.ipynb").is("cells.0.state", "fresh")
	p.run(0, "verify", "a.ipynb")
}

func TestTextThatTheKernelDropsIsNotFresh(t *testing.T) {
	onEachIPykernel(t, func(t *testing.T, p *project) {
		p.notebook("a.ipynb", "print('whole')", `print('total', '\ud800')`)
		contains(t, p.run(0, "run", "a.ipynb").output(), "the kernel dropped some printed text")
		equal(t, p.states("a.ipynb"), "fresh unknown")
	})
}

func TestKernelGetsItsCallersEnvironmentAndTheNotebooksFolder(t *testing.T) {
	var sockets string // outside the home, and in use until the project is cleaned up
	t.Cleanup(func() {
		if sockets != "" {
			_ = os.Remove(sockets + "/daemon.lock")
			_ = os.Remove(sockets)
		}
	})
	p := newProject(t)
	p.home += "/" + strings.Repeat("too-long-for-a-socket", 6)
	p.setenv("NBKEEL_HOME=" + p.home)
	for _, name := range []string{"one", "two"} {
		p.notebook(name + "/a.ipynb")
		p.write(name+"/local.py", "name = '"+name+"'")
		p.write(name+"/zmq.py", "raise SystemExit('this is not what the kernel means')")
		p.setenv("WHO=" + name)
		equal(t, p.eval(name+"/a.ipynb", "import local, os; print(os.getcwd(), os.environ['WHO'], local.name)"), p.path(name)+" "+name+" "+name)
	}
	sockets = p.eval("one/a.ipynb", "import ipykernel, pathlib; print(pathlib.Path(ipykernel.get_connection_file()).parents[1])")
	equal(t, p.mode(sockets).Perm(), 0o700)
}
