//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// plantedCases reads cells, each of which starts with a line that lists what must be found in it.
func plantedCases(t *testing.T) (sources []string) {
	text, err := os.ReadFile(filepath.Join(repo, "e2e", "testdata", "planted.txt"))
	check(t, err)
	for _, source := range strings.Split(string(text), "# finds:")[1:] {
		sources = append(sources, "#"+strings.TrimRight(source, "\n"))
	}
	return sources
}

func TestDataChecksFindPlantedFaultsAndNotTheirLookAlikes(t *testing.T) {
	p, sources := newProject(t), plantedCases(t)
	p.notebook("a.ipynb", sources...)
	findings := p.json(0, "run", "a.ipynb").at("findings").list()
	for i, source := range sources {
		var got, texts []string
		for _, f := range findings {
			if f.text("cell") == fmt.Sprint("c", i) {
				got, texts = append(got, f.text("name")+":"+f.text("kind")), append(texts, f.text("text"))
			}
		}
		head, _, _ := strings.Cut(source[1:], "\n")
		want := strings.Fields(head)
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s\nfound %v:\n%s", source, got, strings.Join(texts, "\n"))
		}
	}
}

func loggedFindings(p *project) value {
	paths, _ := filepath.Glob(filepath.Join(p.home, "findings", "*.json"))
	if len(paths) == 0 {
		return value{t: p.t}
	}
	text, _ := os.ReadFile(paths[0])
	return parse(p.t, cmp.Or(string(text), "{}")).at("findings")
}

func TestFindingsAreToldOnceAndCanBeTurnedOff(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb",
		"import pandas as pd\ndf = pd.DataFrame({'id': [*range(50)] * 2, 'price': [*range(99), 99999]})",
		"df['double'] = df.price * 2",
		"names = pd.DataFrame({'id': [*range(50), 7], 'name': 'x'})\nnamed = df.merge(names, on='id')")
	out := p.run(0, "run", "a.ipynb").output()
	contains(t, out,
		"noticed after cell 0 (c0) in `df`: `price` has 1 outlier, 99,999 at position 99; no other value is above 98, and the median is 50\n",
		"noticed after cell 2 (c2) in `named`: a join turned the 100 rows of `df` into 102; `names` repeats its `id` in 1 row\n")
	equal(t, strings.Count(out, "noticed"), 2)
	first := loggedFindings(p).each("key")
	again := p.json(0, "run", "a.ipynb", "c2").is("findings.0.path", "a.ipynb").text("findings.0.key")
	equal(t, again, first[1])

	const spoil = "df.loc[:29, 'double'] = None"
	contains(t, p.run(0, "eval", "a.ipynb", spoil, "--try", "--yes").output(),
		"noticed in `df`: missing values in `double` rose from 0% to 30% (30 of 100 rows)")
	equal(t, loggedFindings(p).each("key"), append(first, again))

	p.write("nbkeel.toml", "data_checks = false\n")
	p.json(0, "eval", "a.ipynb", spoil).is("findings", "[]")
}

func TestFindingsOfRunsByHandAreLogged(t *testing.T) {
	p := newLabProject(t, plainLab)
	const drop = "kept = df.dropna()"
	p.notebook("nb.ipynb", drop)
	b := p.tab("python3")
	b.run("", "import pandas as pd\ndf = pd.DataFrame({'x': [1, None] * 10})")
	p.settled()
	b.run("c0", drop)
	eventually(t, "the finding is logged", func() bool {
		p.settled()
		return len(loggedFindings(p.project).list()) > 0
	})
	loggedFindings(p.project).is("0.cell", "c0").is("0.text", "`kept`: dropping missing values lost 10 of the 20 rows of `df` (50%)")
}
