package graphlayout

import (
	"image"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestNothingOverlapsAndEdgesJoinTheirBoxes(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.Custom(func(t *rapid.T) image.Point {
			return image.Pt(rapid.IntRange(2, 400).Draw(t, "width"), rapid.IntRange(1, 300).Draw(t, "height"))
		})
		sizes := rapid.SliceOfN(size, 0, 20).Draw(t, "sizes")
		order := make([]int, len(sizes))
		for i := range order {
			order[i] = i
		}
		order = rapid.Permutation(order).Draw(t, "order")
		var edges []Edge
		for to := 1; to < len(order); to++ {
			for _, from := range rapid.SliceOfN(rapid.IntRange(0, to-1), 0, 3).Draw(t, "needs") {
				edges = append(edges, Edge{order[from], order[to]})
			}
		}
		d := Arrange(sizes, edges, rapid.IntRange(0, 1500).Draw(t, "room"))
		for i, box := range d.Boxes {
			if box.Size() != sizes[i] || !box.In(image.Rectangle{Max: d.Size}) || slices.ContainsFunc(d.Boxes[:i], box.Overlaps) {
				t.Fatalf("box %d is misplaced in %v", i, d)
			}
		}
		for i, route := range d.Routes {
			from, to := d.Boxes[edges[i].From], d.Boxes[edges[i].To]
			if route[0] != image.Pt(from.Min.X+from.Dx()/2, from.Max.Y) || route[len(route)-1] != image.Pt(to.Min.X+to.Dx()/2, to.Min.Y) {
				t.Fatalf("%v does not join %v to %v", route, from, to)
			}
			for j, end := range route[1:] {
				swept := image.Rectangle{route[j], end}.Canon()
				if swept.Max.X++; end.Y < route[j].Y || slices.ContainsFunc(d.Boxes, swept.Overlaps) {
					t.Fatalf("%v goes up, or through one of %v", route, d.Boxes)
				}
			}
		}
	})
}

func TestATreeHasNoCrossingsInWhateverOrderItIsGiven(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		order := rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}).Draw(t, "order")
		var edges []Edge
		for to := 1; to < len(order); to++ {
			edges = append(edges, Edge{order[rapid.IntRange(0, to-1).Draw(t, "parent")], order[to]})
		}
		routes := Arrange(slices.Repeat([]image.Point{{100, 40}}, len(order)), edges, 5000).Routes
		for _, a := range routes {
			for _, b := range routes {
				if a[1].Y == b[1].Y && a[1].X < b[1].X && a[2].X > b[2].X {
					t.Fatalf("%v crosses %v", a, b)
				}
			}
		}
	})
}

func TestAWideRowWraps(t *testing.T) {
	t.Parallel()
	if got, want := Arrange(slices.Repeat([]image.Point{{100, 40}}, 6), nil, 350).Size, image.Pt(300+2*across, 80+down); got != want {
		t.Errorf("the drawing is %v, want %v", got, want)
	}
}
