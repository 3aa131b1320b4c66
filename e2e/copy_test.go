//go:build unix

package e2e

import (
	"strings"
	"testing"
)

func TestARunIntoACopyHasACleanKernel(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", `import atexit, gzip, logging, os, time
region = os.environ['REGION']
logging.basicConfig(filename=region + '.log', format='%(message)s')
logging.warning(region)
report = {'plain': open(region + '.txt', 'w'), 'packed': gzip.open(region + '.gz', 'wt')}
report['all'] = report
for name in 'plain', 'packed': report[name].write(region)
atexit.register(lambda: (time.sleep(2.5), open(region + '.done', 'w').close()))`, "print(region, 'mine' in dir())")
	p.setenv("REGION=home")
	p.run(0, "eval", "n.ipynb", "mine = 1")
	template := p.read("n.ipynb")
	for _, region := range []string{"eu", "us"} {
		p.setenv("REGION=" + region)
		p.run(0, "run", "n.ipynb", "-o", region+".ipynb")
		equal(t, p.printed(region+".ipynb", 1), region+" False\n")
		equal(t, p.read(region+".log"), region+"\n")
		equal(t, p.read(region+".txt"), region)
		equal(t, p.python("-c", "import gzip, sys; print(gzip.open(sys.argv[1], 'rt').read())", region+".gz").output(), region+"\n")
		equal(t, p.exists(region+".done"), true)
	}
	equal(t, p.read("n.ipynb"), template)
	equal(t, p.eval("n.ipynb", "print(mine, 'region' in dir())"), "1 False")
	equal(t, p.json(0, "kernel", "list").at("kernels").each("path"), []string{"n.ipynb"})
	equal(t, p.json(0, "history", "n.ipynb").at("actions").each("op"), []string{"eval"})
}

func TestARunIntoACopyTakesWhatItsCellsNeed(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", "x = 1", "y = 2", "print(x)")
	p.run(0, "run", "n.ipynb")
	equal(t, p.json(0, "run", "n.ipynb", "c2", "-o", "out.ipynb", "--dry-run").at("plan.cells").each("id"), []string{"c0", "c2"})
	equal(t, p.json(0, "run", "n.ipynb", "c2", "-o", "out.ipynb").at("ran").each(""), []string{"c0", "c2"})
}

func TestRunsIntoCopiesGoSideBySideAndCanBeInterrupted(t *testing.T) {
	p := newProject(t)
	p.notebook("n.ipynb", strings.NewReplacer("'%.", "os.environ['NAME'] + '.").Replace(hold("%")))
	var runs []*process
	for _, name := range []string{"one", "two"} {
		p.setenv("NAME=" + name)
		runs = append(runs, p.start("run", "n.ipynb", "-o", name+".ipynb"))
		p.await(name)
	}
	p.run(0, "kernel", "interrupt", "n.ipynb")
	for _, run := range runs {
		contains(t, run.wait(1).output(), "interrupted")
	}
}
