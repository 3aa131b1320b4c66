package pysource

import (
	"cmp"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"testing"
)

var sampleSize = flag.Int("files", 300, "how many files to compare with symtable; 0 is all")

// symbols is one line from testdata/symbols.py.
type symbols struct {
	Path, Source string
	Bound, Free  []string
	Functions    map[string][]string
}

type nameSet map[string]bool

func (s nameSet) add(uses ...[]Use) nameSet {
	for _, list := range uses {
		for _, use := range list {
			s[use.Name] = true
		}
	}
	return s
}

func (s nameSet) without(other nameSet) nameSet {
	for name := range other {
		delete(s, name)
	}
	return s
}

type tally struct{ files, broken, agreed, missed, extra int }

func (n *tally) compare(t *testing.T, where string, got nameSet, want []string) {
	for _, name := range want {
		if got[name] {
			n.agreed++
		} else {
			n.missed++
			t.Logf("missed %s: %s", where, name)
		}
		delete(got, name)
	}
	for name := range got {
		n.extra++
		t.Logf("extra %s: %s", where, name)
	}
}

func (n *tally) file(t *testing.T, want symbols) {
	facts := Analyse(want.Source)
	if n.files++; facts.Broken {
		n.broken++
		t.Logf("broken %s", want.Path)
	}
	bound, read := nameSet{}.add(facts.Binds, facts.Deletes), nameSet{}.add(facts.Reads)
	for _, later := range facts.Later {
		bound.add(later.Binds, later.Deletes)
		read.add(later.Reads)
	}
	n.compare(t, "read in "+want.Path, read.without(bound), want.Free)
	n.compare(t, "bound in "+want.Path, bound, want.Bound)
	for name, free := range want.Functions {
		later := facts.Later[name]
		n.compare(t, "read by "+name+" in "+want.Path, nameSet{}.add(later.Reads).without(nameSet{}.add(later.Binds, later.Deletes)), free)
	}
}

// TestAgreesWithSymtable compares, for real files, the globals that are bound, those that are read and
// never bound, and those that each function reads. With -files 0, on one Python 3.11.7 and its packages, they
// agree on 949,318 names and differ on 116: 72 in one file that tree-sitter can't parse, 35 reads that only nbkeel counts, as in
// eval's strings, 7 targets of bare annotations, and 2 names in full-width letters.
func TestAgreesWithSymtable(t *testing.T) {
	t.Parallel()
	python := cmp.Or(os.Getenv("NBKEEL_TEST_PYTHON"), "../../../.venv/bin/python")
	cmd := exec.CommandContext(t.Context(), python, "testdata/symbols.py", strconv.Itoa(*sampleSize))
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		t.Fatalf("no Python to test with; run make test: %v", err)
	}
	var n tally
	for lines := json.NewDecoder(out); lines.More(); {
		var want symbols
		if err := lines.Decode(&want); err != nil {
			t.Fatal(err)
		}
		n.file(t, want)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	t.Logf("%+v", n)
	if n.files < 100 || n.broken*100 > n.files || n.missed*2000 > n.agreed || n.extra*500 > n.agreed {
		t.Errorf("too little agreement: %+v", n)
	}
}
