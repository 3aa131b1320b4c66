//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func plainHash(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

func (p *project) stamps() []string { return p.stored("a.ipynb").at("cells").each("metadata.nbkeel") }

// elsewhere is the same folder, seen from a machine that has another home.
func (p *project) elsewhere() *project { return projectIn(p.t, p.dir, p.t.Cleanup) }

func TestPrivateFilesStayOutOfStamps(t *testing.T) {
	p := newRepository(t)
	outside := filepath.Join(t.TempDir(), "patients")
	p.write(outside+"/ada.txt", "1")
	p.write(".gitignore", ".env\nclients/\n*.key\n")
	p.write(".env", "PIN=1234\n")
	p.write("clients/acme.txt", "2")
	p.write("mixed/acme.key", "3")
	p.write("shared.key", "4")
	p.git(0, "add", "--force", "shared.key")
	check(t, os.Symlink(outside, p.path("link")))
	p.setenv("RECORDS="+outside, "CLIENT=clients/acme")
	p.notebook("a.ipynb",
		"import os\nfrom dotenv import load_dotenv\nloaded = load_dotenv('.env')",
		"import pathlib\ntotal = sum(int(f.read_text()) for f in pathlib.Path(__import__('os').environ['RECORDS']).iterdir())",
		"client = open(os.environ['CLIENT'] + '.txt').read()",
		"count = len(__import__('os').listdir('mixed'))",
		"linked = open('link/a' + 'da.txt'[:9]).read()",
		"shared = open('shared.key').read()",
		"with open('clients/' + 'emca'[::-1] + '.out', 'w') as out: out.write('5')")
	p.run(0, "run", "a.ipynb")
	first := p.stamps()
	all := strings.Join(first, "\n")
	lacks(t, all, ".env=", "patients", "ada.txt", "acme", plainHash("PIN=1234\n"), plainHash("1"), plainHash("2"), plainHash("acme.key\x00"), plainHash("5"))
	contains(t, all, "shared.key="+plainHash("4"))
	equal(t, p.states("a.ipynb"), "fresh fresh fresh fresh fresh fresh fresh")
	p.run(0, "run", "a.ipynb")
	equal(t, p.stamps(), first)
	equal(t, p.elsewhere().states("a.ipynb"), "unknown unknown unknown unknown unknown fresh fresh")

	check(t, os.Rename(p.path("a.ipynb"), p.path("b.ipynb")))
	for file, cell := range map[string]int{".env": 0, outside + "/ada.txt": 1, outside + "/new.txt": 1, "clients/acme.txt": 2, "mixed/new.key": 3} {
		before, err := os.ReadFile(p.path(file))
		p.write(file, "9")
		p.json(0, "status", "b.ipynb").is(fmt.Sprintf("cells.%d.state", cell), "stale").is(fmt.Sprintf("cells.%d.reasons.0.kind", cell), "file")
		if p.write(file, string(before)); err != nil {
			check(t, os.Remove(p.path(file)))
		}
	}
	equal(t, p.states("b.ipynb"), "fresh fresh fresh fresh fresh fresh fresh")
}

var tokenPattern = regexp.MustCompile(`n\w*=(\S*?[0-9a-f]{12})`)

func tokensIn(stamps []string) (tokens []string) {
	for _, match := range tokenPattern.FindAllStringSubmatch(strings.Join(stamps, " "), -1) {
		tokens = append(tokens, strings.TrimPrefix(match[1], "_"))
	}
	return tokens
}

// Whoever guesses a private file can run the notebook on the guess. No token may tell them that they are right.
func TestTokensConfirmNoGuess(t *testing.T) {
	costly(t)
	for name, ignore := range map[string]func(*project){
		"in a repository":    func(p *project) { p.git(0, "init"); p.write(".git/info/exclude", "pin.txt\n") },
		"before git init":    func(p *project) { p.write(".gitignore", "pin.*\n") },
		"closed to the rest": func(p *project) { check(p.t, os.Chmod(p.path("pin.txt"), 0o600)) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.write("pin.txt", "1234")
			p.notebook("a.ipynb", "n = len(open('pin.txt').read())", "n2 = n + 1")
			p.run(0, "run", "a.ipynb")
			guessed := tokensIn(p.stamps())
			equal(t, len(guessed), 3)
			ignore(p)
			p.run(0, "run", "a.ipynb")
			lacks(t, p.read("a.ipynb"), append(guessed, plainHash("1234"))...)
			equal(t, p.states("a.ipynb"), "fresh fresh")

			own, guesser := tokensIn(p.stamps()), p.elsewhere()
			guesser.json(0, "run", "a.ipynb", "--stale").is("not_fresh", "0")
			lacks(t, p.read("a.ipynb"), own...)
		})
	}
}

func TestPrivateFileThatACellWroteElsewhere(t *testing.T) {
	p := newProject(t)
	p.write(".gitignore", "*.txt\n")
	p.notebook("a.ipynb", "open('a.txt', 'w').write('1');", "open('b.txt', 'w').write('2');", "print(open('a.txt').read())")
	p.run(0, "run", "a.ipynb")
	other := p.elsewhere()
	equal(t, other.states("a.ipynb"), "fresh fresh unknown")
	p.write("a.txt", "left over")
	other.run(0, "run", "a.ipynb", "c2", "--force")
	equal(t, other.states("a.ipynb"), "fresh fresh unknown")
	other.json(0, "run", "a.ipynb", "--stale").is("not_fresh", "0")
	equal(t, p.printed("a.ipynb", 2), "1\n")
}

// testdata/version1.ipynb has the stamps that release 0.1.0 wrote.
func TestVersion1StampsHoldUntilTheirCellsRun(t *testing.T) {
	p := newProject(t)
	old := p.read(filepath.Join(repo, "e2e", "testdata", "version1.ipynb"))
	p.write("a.ipynb", old)
	p.write(".env", "PIN=1234\n")
	equal(t, p.states("a.ipynb"), "fresh fresh fresh")
	p.write(".env", "PIN=0\n")
	equal(t, p.states("a.ipynb"), "stale stale fresh")
	p.write(".env", "PIN=1234\n")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "n = 4")
	equal(t, p.states("a.ipynb"), "stale stale fresh")
	p.run(0, "undo", "a.ipynb")
	equal(t, p.read("a.ipynb"), old)

	guessable := []string{
		plainHash("PIN=1234\n"), p.stored("a.ipynb").text("cells.0.metadata.nbkeel.writes.n"), p.stored("a.ipynb").text("cells.1.metadata.nbkeel.writes.n2"),
	}
	contains(t, old, guessable...)
	p.run(0, "run", "a.ipynb")
	lacks(t, p.read("a.ipynb"), append(guessable, "file:.env", `"v": 1`)...)
	equal(t, p.states("a.ipynb"), "fresh fresh fresh")
}

func TestAStampIsOneLineOfADiff(t *testing.T) {
	p := newRepository(t)
	p.write("a b;é.txt", "1")
	sources := []string{"import math\na = b = [1]", "n = open('a b;é.txt').read() + str(a)"}
	p.notebook("a.ipynb", sources...)
	saveAgain := func() { p.python("-c", "import nbformat; nbformat.write(nbformat.read('a.ipynb', 4), 'a.ipynb')") }
	p.run(0, "run", "a.ipynb")
	saveAgain()
	p.commit()
	p.run(0, "edit", "a.ipynb", "c0", "--old", "1", "--new", "2")
	p.run(0, "kernel", "stop", "a.ipynb")
	p.run(0, "run", "a.ipynb")
	saveAgain()
	added := slices.DeleteFunc(strings.Split(p.git(0, "diff", "a.ipynb"), "\n"), func(line string) bool { return !strings.HasPrefix(line, "+ ") })
	equal(t, len(added), 3) // the edited line, and two stamps
	equal(t, p.states("a.ipynb"), "fresh fresh")
	p.write("a b;é.txt", "2")
	equal(t, p.states("a.ipynb"), "fresh stale")
}
