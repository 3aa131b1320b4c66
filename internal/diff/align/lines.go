// Package align says which lines and cells of two versions are the same ones. It does no I/O.
package align

import (
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A Hunk says that a[Start:End] became b[NewStart:NewEnd].
type Hunk struct{ Start, End, NewStart, NewEnd int }

// Split cuts a text at its line ends. A cell's last line has none, so this way a line that is added
// below it leaves it the same. Joining the parts with "\n" gives the text back.
func Split(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// Lines returns, in order, the hunks that turn a into b. At least one line stays between two of them.
//
// The lines that each side has once are matched first. That keeps a blank line or a bracket from
// tying unrelated code together, and leaves only short stretches to lcs, whose search is bounded.
func Lines(a, b []string) (hunks []Hunk) {
	to := uniquePairs(a, b)
	for _, gap := range gaps(to, len(b)) {
		x, y := a[gap.Start:gap.End], b[gap.NewStart:gap.NewEnd]
		if len(x) == 0 || len(y) == 0 {
			hunks = append(hunks, gap)
			continue
		}
		for _, d := range lcs.DiffLines(x, y) {
			hunks = append(hunks, Hunk{gap.Start + d.Start, gap.Start + d.End, gap.NewStart + d.ReplStart, gap.NewStart + d.ReplEnd})
		}
	}
	return hunks
}

// uniquePairs gives, for each key of a, its index in b if both have it once, and otherwise -1.
func uniquePairs(a, b []string) []int {
	inA, inB, to := places(a), places(b), make([]int, len(a))
	for i, key := range a {
		j, shared := inB[key]
		if to[i] = j; !shared || inA[key] < 0 {
			to[i] = -1
		}
	}
	return to
}

// places gives each key's index, or -1 for one that is repeated.
func places(keys []string) map[string]int {
	at := make(map[string]int, len(keys))
	for i, key := range keys {
		if _, repeated := at[key]; repeated {
			i = -1
		}
		at[key] = i
	}
	return at
}

// gaps returns what lies between the pairs that keep their order. The second side has n items.
func gaps(to []int, n int) (between []Hunk) {
	var gap Hunk
	end := func(i, j int) {
		if gap.End, gap.NewEnd = i, j; i > gap.Start || j > gap.NewStart {
			between = append(between, gap)
		}
		gap = Hunk{Start: i + 1, NewStart: j + 1}
	}
	for i, stays := range rising(to) {
		if stays {
			end(i, to[i])
		}
	}
	end(len(to), n)
	return between
}

// rising marks a longest rising subsequence of the values that aren't negative.
func rising(values []int) []bool {
	var ends []int // for each length, the index of the lowest value that ends a subsequence of it
	previous, marked := make([]int, len(values)), make([]bool, len(values))
	for i, value := range values {
		if value < 0 {
			continue
		}
		n := sort.Search(len(ends), func(k int) bool { return values[ends[k]] >= value })
		if previous[i] = -1; n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	if len(ends) > 0 {
		for i := ends[len(ends)-1]; i >= 0; i = previous[i] {
			marked[i] = true
		}
	}
	return marked
}
