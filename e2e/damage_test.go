//go:build unix

package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var damages = map[string]func([]byte) []byte{
	"garbage":   func(text []byte) []byte { return bytes.Repeat([]byte("\x00\xfe{junk"), len(text)/7+1)[:len(text)] },
	"truncated": func(text []byte) []byte { return text[:len(text)*2/5] },
	"empty":     func([]byte) []byte { return nil },
}

// damage spoils every file under the folders, and returns what each now holds.
func (p *project) damage(how func([]byte) []byte, dirs ...string) map[string]string {
	spoilt := map[string]string{}
	for _, dir := range dirs {
		check(p.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				spoilt[path] = string(how([]byte(p.read(path))))
				p.write(path, spoilt[path])
			}
			return err
		}))
	}
	return spoilt
}

func TestDamageToAllStateLeavesNotebooksUsable(t *testing.T) {
	costly(t)
	for name, how := range damages {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.write("nbkeel.toml", "stamps = false")
			p.write("data.txt", strings.Repeat("x", 2<<20)) // large and old enough for its hash to be kept
			check(t, os.Chtimes(p.path("data.txt"), time.Time{}, time.Now().Add(-time.Hour)))
			p.write("other/data.txt", p.read("data.txt"))
			check(t, os.Chtimes(p.path("other/data.txt"), time.Time{}, time.Now().Add(-time.Hour)))
			p.write("f.anb", "name: f\ncells: [{id: a, type: result, config: {text: done}}]")
			p.notebook("a.ipynb", "print(len(open('data.txt').read()))", "print(1)")
			p.notebook("other/b.ipynb", "print(len(open('data.txt').read()))")
			p.write("other/nbkeel.toml", "")
			agent := p.connect()
			p.run(0, "run", "a.ipynb")
			p.run(0, "run", "other/b.ipynb")
			agent.ok("notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c1", "new_source": "print(2)"})
			p.run(0, "flow", "run", "f.anb")
			p.run(0, "daemon", "stop")

			spoilt := p.damage(how, p.home, p.path(".nbkeel"))
			status := p.json(0, "status", "a.ipynb").is("cells.0.state", "unknown")
			contains(t, status.text("warnings"), "the stamps of a.ipynb are damaged")
			p.json(0, "status", "other/b.ipynb").is("cells.0.state", "fresh") // its stamps are its own
			contains(t, p.run(2, "flow", "run", "f.anb").output(), "is damaged", "move its folder aside")
			if name != "empty" { // of which nothing is left to tell
				contains(t, p.run(0, "history", "a.ipynb").output(), "the undo history is damaged")
				p.run(1, "log", "--verify")
			}
			agent.ok("notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c1", "new_source": "print(3)"})
			contains(t, agent.ok("cells_run", arguments{"path": "a.ipynb"}).text, "2097152")
			p.run(0, "edit", "a.ipynb", "c1", "--source", "print(4)")
			p.run(0, "undo", "a.ipynb")
			equal(t, p.json(0, "status", "a.ipynb").at("cells").each("state"), []string{"fresh", "fresh"})
			for _, args := range []string{"log", "review", "recall print", "approvals list"} {
				p.run(0, strings.Fields(args)...)
			}

			for path, text := range spoilt {
				switch filepath.Base(path) {
				case "log.jsonl", "trail.jsonl", "store.db":
					equal(t, strings.HasPrefix(p.read(path), text), true)
				}
				if filepath.Base(filepath.Dir(path)) == "stamps" && filepath.Ext(path) == ".json" {
					equal(t, p.read(path+".damaged"), text)
				}
			}
			store, _ := filepath.Glob(filepath.Join(p.home, "stores", "*"))
			check(t, os.Rename(store[0], store[0]+".old"))
			p.run(0, "flow", "run", "f.anb")
		})
	}
}

func TestUndoRefusesAnEarlierTextThatIsDamaged(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 100")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "rate = 2")
	bodies, _ := filepath.Glob(filepath.Join(p.home, "journal", "*", "*.cells"))
	p.write(bodies[0], strings.Replace(p.read(bodies[0]), "100", "900", 1))
	contains(t, p.run(2, "undo", "a.ipynb").output(), "the undo history has lost the earlier text")
	p.stored("a.ipynb").is("cells.0.source", "rate = 2")
}

func TestDamagedAnswersAndGrantsAreAskedAgain(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.01\n[[rules]]\neffect = 'write'\ndecision = 'ask'")
	p.notebook("a.ipynb", "x = 1")
	agent := p.connect()
	edit := func() string {
		return agent.ok("notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c0", "new_source": "x = 2"}).text
	}
	edit()
	id := p.asked().text("id")
	p.run(0, "approvals", "allow", id, "--always")
	p.damage(damages["truncated"], filepath.Join(p.home, "approvals", id+".answer"), filepath.Join(p.home, "grants"))
	contains(t, edit(), id)
	p.stored("a.ipynb").is("cells.0.source", "x = 1")
	p.run(0, "approvals", "allow", id, "--always")
	edit()
	p.stored("a.ipynb").is("cells.0.source", "x = 2")
	equal(t, len(p.json(0, "approvals", "list").at("grants").list()), 1)
}

func TestDamagedCredentialsAreKeptAndStopNoEdit(t *testing.T) {
	p := newProject(t)
	store := filepath.Join(p.home, "credentials", "store.json")
	const cut = `{"format": 1, "credentials": {"KEY": {"value": "half of`
	p.write(store, cut)
	p.notebook("a.ipynb", "x = 1")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "x = 2")
	p.run(0, "run", "a.ipynb")
	said := p.run(2, "secret", "rm", "KEY").output()
	contains(t, said, "is damaged")
	lacks(t, said, "half of")
	equal(t, p.read(store), cut)
}

func TestEditIsSavedAndUndoneWhereItsStampsCannotBe(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "stamps = false")
	p.write(".nbkeel/stamps", "a file in the folder's place")
	p.notebook("a.ipynb", "x = 1")
	contains(t, p.run(0, "edit", "a.ipynb", "c0", "--source", "x = 2").output(), "is saved, but its stamps are not")
	p.run(0, "undo", "a.ipynb")
	p.stored("a.ipynb").is("cells.0.source", "x = 1")
}
