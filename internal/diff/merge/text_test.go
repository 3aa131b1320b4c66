package merge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	lines := strings.NewReplacer(" ", "\n", "<", oursMark, "=", middleMark, ">", theirsMark).Replace
	for _, c := range [][4]string{ // base, ours, theirs, merged
		{"a b c", "A b c", "a b C", "A b C"},
		{"a b", "A b", "a B", "A B"},
		{"a b", "A b", "a b c", "A b c"},
		{"a b ", "A b ", "a b c ", "A b c "},
		{"a b c d", "b c d", "a b c", "b c"},
		{"a b c d e", "A b X d e", "a b X d E", "A b X d E"},
		{"a b c", "a X c", "a Y c", "a < X = Y > c"},
		{"a b c", "a c", "a Y c", "a < = Y > c"},
		{"a", "a X", "a Y", "a < X = Y >"},
		{"a b", "A b", "a X b", "< A = a X > b"},
		{"", "a X c", "a Y c", "a < X = Y > c"},
		{"a", "", "b", "< = b >"},
		{"a b c d", "X d", "a Y d", "< X = a Y > d"},
	} {
		got, clean := Text(lines(c[0]), lines(c[1]), lines(c[2]))
		if want := lines(c[3]); got != want || clean != (Marker(want) == 0) {
			t.Errorf("%q: got %q, clean %v", c, got, clean)
		}
	}
}

// Among lines that repeat, no line that a side wrote is lost or doubled, and the sides are equal in rank.
func TestTextKeepsEveryNewLine(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		base := make([]string, r.IntN(12))
		for i := range base {
			base[i] = fmt.Sprint(r.IntN(5))
		}
		var written []string
		edit := func() string {
			var lines []string
			for _, line := range base {
				if r.IntN(6) == 0 {
					written = append(written, fmt.Sprintf("(new %d)", len(written)))
					lines = append(lines, written[len(written)-1])
				}
				if r.IntN(6) > 0 {
					lines = append(lines, line)
				}
			}
			return strings.Join(lines, "\n")
		}
		old, ours, theirs := strings.Join(base, "\n"), edit(), edit()
		merged, clean := Text(old, ours, theirs)
		for _, line := range written {
			if strings.Count(merged, line) != 1 {
				t.Fatalf("%q, %q and %q gave %q", old, ours, theirs, merged)
			}
		}
		if swapped, alsoClean := Text(old, theirs, ours); alsoClean != clean || clean && swapped != merged {
			t.Fatalf("%q, %q and %q gave %q, and swapped %q", old, ours, theirs, merged, swapped)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\nb\nc\nd", "A\nb\nc\nd\n", "a\nb\nX\nd")
	f.Fuzz(func(t *testing.T, base, ours, theirs string) {
		for _, sides := range [][2]string{{ours, base}, {base, ours}, {ours, ours}} {
			if got, clean := Text(base, sides[0], sides[1]); got != ours || !clean {
				t.Errorf("%q gave %q", sides, got)
			}
		}
		merged, _ := Text(base, ours, theirs)
		for line := range strings.SplitSeq(ours+"\n"+theirs, "\n") {
			if line != "" && !slices.Contains(strings.Split(base, "\n"), line) && !slices.Contains(strings.Split(merged, "\n"), line) {
				t.Errorf("%q is not in %q", line, merged)
			}
		}
	})
}
