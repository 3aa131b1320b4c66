//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

// A resource is something outside the kernel that cells open, add one unit to and close.
type resource struct {
	name, open, use, close string
	count                  string // how many units it has, for another process to find once all is closed
}

var resources = []resource{
	{"wal", "wal = sqlite3.connect('wal.db'); wal.execute('pragma journal_mode=wal'); wal.execute('create table if not exists t(n)')",
		"wal.execute('insert into t values (1)'); wal.commit()", "wal.close()", "rows('wal.db')"},
	{"db", "db = sqlite3.connect('plain.db'); db.execute('create table if not exists t(n)')",
		"db.execute('insert into t values (?)', ['x' * 9000])", "db.commit(); db.close()", "rows('plain.db')"},
	{"log", "log = open('log.txt', 'a')", "log.write('x')", "log.close()", "os.path.getsize('log.txt')"},
	{"packed", "packed = gzip.open('a.gz', 'at')", "packed.write('x')", "packed.close()", "len(gzip.open('a.gz').read())"},
	{"mapped", "with open('map.bin', 'r+b') as file: mapped = mmap.mmap(file.fileno(), 1)", "mapped[0] += 1",
		"mapped.close()", "open('map.bin', 'rb').read()[0]"},
	{"shelf", "shelf = shelve.Shelf(dbm.dumb.open('shelf'))", "shelf['n'] = shelf.get('n', '') + 'x'", "shelf.close()",
		"len(shelve.Shelf(dbm.dumb.open('shelf', 'r'))['n'])"},
	{"lock", "lock = open('lock'); fcntl.flock(lock, fcntl.LOCK_EX)", "lock.read()", "lock.close()", ""},
	{"child", "child = subprocess.Popen('exec cat >> child.txt', shell=True, stdin=subprocess.PIPE)", "child.stdin.write(b'x')",
		"child.stdin.close(); assert child.wait() == 0", "os.path.getsize('child.txt')"},
}

const resourceImports = "import dbm.dumb, fcntl, glob, gzip, hashlib, mmap, os, shelve, sqlite3, subprocess\n"

// worldAround prints the files, the locks on them and the processes that have them open.
const worldAround = resourceImports + `
files = {os.stat(name).st_ino: name for name in os.listdir() if not name.startswith(('.', 'a.ipynb', 'child.txt'))}
print(sorted((name, hashlib.sha256(open(name, 'rb').read()).hexdigest()) for name in files.values()))
for name in sorted(files.values()):
    with open(name, 'rb') as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            print('flock', name)
    with open(name, 'r+b') as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            print('lockf', name)
`

func TestGoingBackLeavesTheWorldAlone(t *testing.T) {
	costly(t)
	first, _ := strconv.Atoi(os.Getenv("RAPID_SEED"))
	for seed := first; seed < first+map[bool]int{false: 2, true: 20}[playsAll()]; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playWithResources(newProject(t), rand.New(rand.NewPCG(uint64(seed), 14))) })
	}
}

func playWithResources(p *project, random *rand.Rand) {
	p.write("map.bin", "\x00")
	p.write("lock", "")
	var chosen []resource
	cells := []string{resourceImports + "xs = []", "xs.append(1)"}
	for _, i := range random.Perm(len(resources))[:3] {
		r := resources[i]
		chosen = append(chosen, r)
		cells = append(cells, fmt.Sprintf("try: %s\nexcept NameError:\n    %s\n%s", r.name, r.open, r.use),
			fmt.Sprintf("try: %[1]s\nexcept NameError: pass\nelse:\n    %[2]s\n    del %[1]s", r.name, r.close))
	}
	p.notebook("a.ipynb", cells...)
	p.run(0, "eval", "a.ipynb", cells[0]) // which no undo takes back
	p.run(0, "run", "a.ipynb", "c0")

	units, played := map[string]int{}, []string{}
	defer func() {
		if p.t.Failed() {
			p.t.Log(strings.Join(played, "\n"))
		}
	}()
	for range 30 {
		i := random.IntN(len(chosen))
		r := chosen[i]
		switch choice := random.IntN(10); {
		case choice < 3:
			p.run(0, "run", "a.ipynb", fmt.Sprint(2+2*i), "--force")
			units[r.name]++
			played = append(played, "use "+r.name)
		case choice < 5:
			p.run(0, "run", "a.ipynb", fmt.Sprint(3+2*i), "--force")
			played = append(played, "close "+r.name)
		default:
			back := [][]string{{"undo", "a.ipynb"}, {"undo", "a.ipynb"}, {"redo", "a.ipynb"}, {"run", "a.ipynb", "c1"},
				{"eval", "a.ipynb", r.use + "; " + r.close, "--try"}}[choice-5]
			before := p.python("-c", worldAround).output()
			went := p.start(back...)
			status := went.status()
			played = append(played, fmt.Sprintf("%q: %d\n%s", back, status, went.output()))
			if equal(p.t, p.python("-c", worldAround).output(), before); p.t.Failed() {
				return
			}
		}
	}
	for i := range chosen {
		p.run(0, "run", "a.ipynb", fmt.Sprint(3+2*i), "--force")
	}
	p.run(0, "kernel", "stop", "a.ipynb")
	for _, r := range chosen {
		const rows = "def rows(name):\n    con = sqlite3.connect(name)\n    assert con.execute('pragma integrity_check').fetchone() == ('ok',)\n" +
			"    return con.execute('select count(*) from t').fetchone()[0]\n"
		if r.count != "" && units[r.name] > 0 {
			equal(p.t, r.name+" "+p.python("-c", resourceImports+rows+"print("+r.count+")").output(), fmt.Sprintln(r.name, units[r.name]))
		}
	}
}
