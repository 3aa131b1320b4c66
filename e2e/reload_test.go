package e2e

import (
	"strings"
	"testing"
)

const rates = `RATE = 2
def one():
    return 1
def total(x):
    return x * RATE
class Box:
    def size(self):
        return 10
`

func (p *project) changeModule(before, after string) value {
	p.t.Helper()
	p.write("rates.py", strings.Replace(p.read("rates.py"), before, after, 1))
	return p.json(0, "run", "a.ipynb", "--stale").is("not_fresh", "0")
}

func TestAChangedModuleIsLoadedAgainInPlace(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{"plain": "pass", "autoreload": "%load_ext autoreload\n%autoreload 2"} {
		inBothModes(t, name, func(p *project, _ bool) {
			t := p.t
			p.write("rates.py", rates)
			p.write("report.py", "from rates import RATE\nLABEL = f'rate {RATE}'")
			p.notebook("a.ipynb", first, "data = [5]", "import rates, report\nfrom rates import one, total", "box = rates.Box()",
				"print(one())", "print(total(data[0]), report.LABEL)", "print(box.size(), isinstance(box, rates.Box))")
			p.run(0, "run", "a.ipynb")
			pid := p.kernel().number("pid")
			printed := func() string { return p.printed("a.ipynb", 4) + p.printed("a.ipynb", 5) + p.printed("a.ipynb", 6) }

			p.changeModule("RATE = 2", "# The rate.\n\nRATE = 2").is("ran", "[]")
			contains(t, p.changeModule("return 1\n", "return two() - 1\ndef two():\n    return 8\n").is("ran", "c4").text("notes"), "loaded rates.py again")
			equal(t, printed(), "7\n10 rate 2\n10 True\n")
			p.changeModule("RATE = 2", "RATE = 3").is("ran", "c2c3c4c5c6")
			equal(t, printed(), "7\n15 rate 3\n10 True\n")
			p.changeModule("return 10", "return 11").is("ran", "c2c3c4c5c6")
			equal(t, printed(), "7\n15 rate 3\n11 True\n")
			equal(t, p.kernel().number("pid"), pid)

			p.write("rates.py", strings.Replace(p.read("rates.py"), "return 8", "return 9", 1))
			p.json(0, "run", "a.ipynb", "c4").is("cells.0.state", "fresh")
			p.run(0, "undo", "a.ipynb")
			p.json(0, "run", "a.ipynb", "--stale").is("not_fresh", "0")
			equal(t, printed(), "8\n15 rate 3\n11 True\n")
		})
	}
}

func TestAModuleThatCannotBeLoadedAgainTakesARestart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][2]string{
		"it has set something":  {"import warnings\nwarnings.simplefilter('ignore')\n", "pass"},
		"a worker has its code": {"", "from concurrent.futures import ProcessPoolExecutor\npool = ProcessPoolExecutor(1)\npool.submit(int).result()"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t).withStore()
			p.write("rates.py", c[0]+rates)
			p.notebook("a.ipynb", "import time\ntime.sleep(1)\nslow = 5", "import rates", c[1], "print(rates.total(slow))")
			p.run(0, "run", "a.ipynb")
			p.write("rates.py", c[0]+strings.Replace(rates, "RATE = 2", "RATE = 30", 1))
			p.json(0, "run", "a.ipynb", "--stale", "--yes").is("restarted", "true").is("loaded", "c0")
			equal(t, p.printed("a.ipynb", 3), "150\n")
		})
	}
}
