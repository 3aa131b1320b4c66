package align

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

func TestSplicesMakeTheNewText(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "bc", " ", "\n", "😀", "😁", "é", "="}))
	rapid.Check(t, func(t *rapid.T) {
		old, want := strings.Join(pieces.Draw(t, "old"), ""), strings.Join(pieces.Draw(t, "new"), "")
		text := utf16.Encode([]rune(old))
		for _, s := range Splices(old, want) {
			text = slices.Replace(text, s.At, s.At+s.Remove, utf16.Encode([]rune(s.Insert))...)
		}
		if got := string(utf16.Decode(text)); got != want {
			t.Fatalf("got %q", got)
		}
	})
}

func TestSplicesSpareWhatStays(t *testing.T) {
	got := Splices("f(😀, 0.1)\nsame\nend", "g(😀, 0.15)\nsame\nnew\nend")
	if want := []Splice{{0, 1, "g"}, {9, 0, "5"}, {17, 0, "new\n"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyTheMovedCellIsMadeAnew(t *testing.T) {
	for _, c := range []struct {
		from    []int
		touched []bool
		want    []bool
	}{
		{[]int{1, 0}, []bool{true, false}, []bool{false, true}},
		{[]int{1, 0}, []bool{false, true}, []bool{true, false}},
		{[]int{3, 0, -1, 1, 2}, []bool{true, true, true, true, true}, []bool{false, true, false, true, true}},
	} {
		got := Staying(c.from, 4, func(i int) bool { return c.from[i] >= 0 }, func(i int) bool { return c.touched[i] })
		if !slices.Equal(got, c.want) {
			t.Errorf("from %v: got %v, want %v", c.from, got, c.want)
		}
	}
}
