package diff

import (
	"slices"
	"testing"

	"github.com/nbkeel/nbkeel/internal/diff/align"
)

func FuzzHunksMakeTheNewText(f *testing.F) {
	f.Add("a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n", "a\nB\nc\nd\ne\nf\ng\nh\ni\n\nj\na")
	f.Fuzz(func(t *testing.T, before, after string) {
		old, at := align.Split(before), 0
		var made []string
		for _, h := range Lines(before, after) {
			if made, at = append(made, old[at:h.OldLine-1]...), h.OldLine-1; len(made) != h.NewLine-1 {
				t.Fatalf("%+v begins at line %d", h, len(made)+1)
			}
			for _, line := range h.Lines {
				if line[0] != '-' {
					made = append(made, line[1:])
				}
				if line[0] != '+' {
					if at++; old[at-1] != line[1:] {
						t.Fatalf("line %d is not %q", at, line)
					}
				}
			}
		}
		if made = append(made, old[at:]...); !slices.Equal(made, align.Split(after)) {
			t.Errorf("got %q", made)
		}
	})
}
