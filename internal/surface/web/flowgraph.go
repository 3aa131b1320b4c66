package web

import (
	"fmt"
	"image"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/surface/web/graphlayout"
)

// Past these a picture tells less than a list.
const (
	mostDrawnCells = 80
	mostDrawnEdges = 200
)

// Lengths in a drawing, in pixels.
const (
	nodeWidth, nodeHeight = 216, 66
	groupPadding          = 14
	branchLabel           = 22
	deskWidth, phoneWidth = 720, 340
)

// A caption is what a drawing says of a cell beside its name and type.
type caption struct {
	URL, Status, Facts string
	Picked             bool
}

// Sign is the one that the class "state" shows.
func (c caption) Sign() string {
	signs := map[string]string{
		"completed": "✓", "waiting": "◆", "failed": "✕", "rejected": "✕", "running": "●", "retrying": "●", "skipped": "–", "pending": "○",
	}
	return signs[c.Status]
}

// A drawnBlock is a list of cells, placed from its own top left corner.
type drawnBlock struct {
	At, Size image.Point
	Label    string // of a branch
	Edges    []string
	Cells    []drawnCell
}

// A drawnCell is a box, or a group round the cells that it holds.
type drawnCell struct {
	*flow.Node
	caption
	At, Size image.Point
	Inner    []drawnBlock
}

// flowDrawings returns the graph for a wide screen and, unless that fits, for a phone. It returns none for a flow too large to draw.
func flowDrawings(g *flow.Graph, about func(*flow.Node) caption) []drawnBlock {
	edges := 0
	for _, n := range g.Nodes {
		edges += len(n.Needs)
	}
	if len(g.Nodes) > mostDrawnCells || edges > mostDrawnEdges {
		return nil
	}
	wide := drawBlock(g.Top, deskWidth, about)
	if wide.Size.X <= phoneWidth {
		return []drawnBlock{wide}
	}
	return []drawnBlock{wide, drawBlock(g.Top, phoneWidth, about)}
}

func drawBlock(b *flow.Block, width int, about func(*flow.Node) caption) (d drawnBlock) {
	var sizes []image.Point
	var edges []graphlayout.Edge
	for _, n := range b.Nodes {
		d.Cells = append(d.Cells, drawCell(n, width, about))
		sizes = append(sizes, d.Cells[n.Index].Size)
		for _, need := range n.Needs {
			edges = append(edges, graphlayout.Edge{From: need.Index, To: n.Index})
		}
	}
	placed := graphlayout.Arrange(sizes, edges, width)
	for i, box := range placed.Boxes {
		d.Cells[i].At = box.Min
	}
	for _, route := range placed.Routes {
		d.Edges = append(d.Edges, arrowAlong(route))
	}
	d.Size = placed.Size
	return d
}

func drawCell(n *flow.Node, width int, about func(*flow.Node) caption) drawnCell {
	c := drawnCell{Node: n, caption: about(n), Size: image.Pt(nodeWidth, nodeHeight)}
	var sizes []image.Point
	var above image.Point
	if n.Type == flow.Condition {
		above.Y = branchLabel
	}
	for _, b := range n.Blocks {
		if len(b.Nodes) > 0 {
			inner := drawBlock(b, width-2*groupPadding, about)
			if n.Type == flow.Condition {
				inner.Label = b.Key
			}
			c.Inner, sizes = append(c.Inner, inner), append(sizes, inner.Size.Add(above))
		}
	}
	if len(sizes) > 0 {
		placed := graphlayout.Arrange(sizes, nil, width-2*groupPadding)
		for i, box := range placed.Boxes {
			c.Inner[i].At = box.Min.Add(above).Add(image.Pt(groupPadding, nodeHeight+4))
		}
		c.Size = placed.Size.Add(image.Pt(2*groupPadding, nodeHeight+4+groupPadding))
	}
	return c
}

// arrowAlong writes a route as the data of an SVG path.
func arrowAlong(route []image.Point) string {
	const head = 7 // the straight end
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %dV%d", route[0].X, route[0].Y, route[1].Y)
	for i := 2; i < len(route); i += 2 {
		from, to := route[i-1], route[i]
		middle := (from.Y + to.Y - head) / 2
		fmt.Fprintf(&path, "C%d %d %d %d %d %dV%d", from.X, middle, to.X, middle, to.X, to.Y-head, route[i+1].Y)
	}
	return path.String() + "m-4-6l4 5 4-5"
}

// Title is cut to the box, since SVG text does not wrap.
func (c drawnCell) Title() string {
	if c.Name == "" {
		return textview.Shorten(c.ID, 23)
	}
	return textview.Shorten(textview.Visible(c.Name), 23)
}

// Right is where text that is set against the box's right side ends.
func (c drawnCell) Right() int { return c.Size.X - 12 }
