package merge

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

// An editor makes random edits. Each word that it writes is new, and begins with its name.
type editor struct {
	testing.TB
	*rand.Rand
	name    string
	written int
}

func (e *editor) word() string {
	e.written++
	return fmt.Sprintf("%s%d_", e.name, e.written)
}

// base has twins, and for half of the seeds no ids.
func (e *editor) base(twins bool) *notebook.Notebook {
	minor, cells := 4+e.IntN(2), make([]string, 1+e.IntN(8))
	for i := range cells {
		if cells[i] = fmt.Sprintf("a%[1]d\nb%[1]d\nc%[1]d\nd%[1]d\ne%[1]d", i); twins && e.IntN(3) == 0 {
			cells[i] = "twin"
		}
		if minor == 5 {
			cells[i] = fmt.Sprintf("id-%d:%s", i*7, cells[i])
		}
	}
	return file(e, minor, "", strings.Join(cells, "|"))
}

// edit changes a copy of base, and of the base's cells only those that `may` allows.
func (e *editor) edit(base *notebook.Notebook, may func(index int) bool) *notebook.Notebook {
	nb := parsed(e, base.Bytes())
	for i, c := range slices.Clone(nb.Cells()) {
		if !may(i) {
			continue
		}
		switch e.IntN(10) {
		case 0:
			must(e, c.Delete())
		case 1, 2:
			lines := strings.Split(c.Source(), "\n")
			lines[e.IntN(len(lines))] = e.word()
			must(e, c.SetSource(strings.Join(lines, "\n")))
		case 3:
			must(e, c.MoveTo(e.IntN(len(nb.Cells()))))
		case 4:
			_, err := nb.Insert(c.Index(), notebook.Code, e.word())
			must(e, err)
		case 5:
			must(e, c.SetType([]notebook.CellType{notebook.Markdown, notebook.Raw}[e.IntN(2)]))
		case 6:
			must(e, c.SetOutputs([]notebook.Output{{Type: notebook.Stream, Name: "stdout", Text: "out " + e.name}}, 1))
		case 7:
			must(e, c.SetMetadata("k", fmt.Appendf(nil, "%q", e.word())))
		}
	}
	return parsed(e, nb.Bytes())
}

func eachSeed(t *testing.T, test func(t *testing.T, ours, theirs *editor)) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		if test(t, &editor{TB: t, Rand: r, name: "ours"}, &editor{TB: t, Rand: r, name: "theirs"}); t.Failed() {
			t.Fatalf("with the seed %d", seed)
		}
	}
}

func anyCell(int) bool { return true }

func TestOneSidedMergesGiveThatSide(t *testing.T) {
	eachSeed(t, func(t *testing.T, e, _ *editor) {
		b := e.base(true)
		x := e.edit(b, anyCell)
		resaved := parsed(t, append(b.Bytes(), '\n')) // no longer the base's bytes, so each cell has to be taken over
		for i, sides := range [][2]*notebook.Notebook{{x, b}, {b, x}, {x, x}, {resaved, x}} {
			_, result := merged(t, b, sides[0], sides[1])
			if !bytes.Equal(bytes.TrimSpace(result.Text), x.Bytes()) || len(result.Conflicts) > 0 {
				t.Errorf("merge %d of\n%s\ngave %v and\n%s\nwant\n%s", i, b.Bytes(), result.Conflicts, result.Text, x.Bytes())
			}
		}
	})
}

func TestDisjointEditsAllSurvive(t *testing.T) {
	eachSeed(t, func(t *testing.T, a, b *editor) {
		base := a.base(false)
		ours, theirs := a.edit(base, func(i int) bool { return i%3 == 0 }), b.edit(base, func(i int) bool { return i%3 == 1 })
		nb, result := merged(t, base, ours, theirs)
		// Each cell is there, to the byte, as often as the two sides' changes add up to.
		count := map[string]int{}
		for version, sign := range map[*notebook.Notebook]int{ours: 1, theirs: 1, base: -1, nb: -1} {
			for _, c := range version.Cells() {
				count[string(c.JSON())] += sign
			}
		}
		for cell, n := range count {
			// Which cell has moved, when two change places, is a guess, so a move can meet the other side's.
			if n != 0 && !slices.ContainsFunc(result.Conflicts, func(r Remark) bool { return r.Kind == Moved }) {
				t.Errorf("%+d of %s in %s", -n, cell, sketch(nb))
			}
		}
	})
}

func TestAnyMergeIsValidAndLosesNoText(t *testing.T) {
	eachSeed(t, func(t *testing.T, a, b *editor) {
		base := a.base(true)
		ours, theirs := a.edit(base, anyCell), b.edit(base, anyCell)
		nb, result := merged(t, base, ours, theirs)
		checkShape(t, nb, result)
		for _, e := range []*editor{a, b} {
			for n := 1; n <= e.written; n++ {
				if word := fmt.Sprintf("%s%d_", e.name, n); !bytes.Contains(result.Text, []byte(word)) {
					t.Errorf("%s is lost from %s", word, sketch(nb))
				}
			}
		}
		if _, again := merged(t, base, ours, theirs); !bytes.Equal(again.Text, result.Text) {
			t.Error("the same merge gave another file")
		}
	})
}
