package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// A Change is what a run did to one variable, from before its first cell to after its last.
type Change struct {
	Name string `json:"name"`
	Kind string `json:"kind"` // new, changed or deleted
	Text string `json:"text"`
}

func describeChanges(all []freshness.Change) []Change {
	var net []freshness.Change
	at := map[string]int{}
	for _, c := range all {
		if i, seen := at[c.Name]; seen {
			if net[i].New, net[i].After = c.New, c.After; c.How != probe.Changed {
				net[i].How = c.How
			}
		} else {
			at[c.Name], net = len(net), append(net, c)
		}
	}
	changes := []Change{}
	for _, c := range net {
		switch {
		case c.New.Type == "module" || c.Old.Name == "" && c.New.Name == "" || c.Before == c.After && c.After != "":
		case c.Old.Name == "":
			changes = append(changes, Change{c.Name, "new", kindOf(c.New)})
		case c.New.Name == "":
			changes = append(changes, Change{c.Name, "deleted", "deleted"})
		default:
			changes = append(changes, Change{c.Name, "changed", difference(c)})
		}
	}
	return changes
}

// kindOf gives a variable's type, shape and dtype.
func kindOf(v probe.Variable) string {
	if len(v.Shape) == 1 && v.Dtype == "" {
		return v.Type + " of " + shapeOf(v)
	}
	return strings.Join(slices.Compact(strings.Fields(v.Type+" "+shapeOf(v)+" "+v.Dtype)), " ") // a NumPy scalar's type is its dtype
}

func shapeOf(v probe.Variable) string {
	var sizes []string
	for _, n := range v.Shape {
		sizes = append(sizes, textview.Number(n))
	}
	return strings.Join(sizes, "×")
}

func difference(c freshness.Change) string {
	was, is := c.Old, c.New
	var facts []string
	switch table := (was.Columns != nil || is.Columns != nil) && len(is.Shape) > 0; {
	case was.Value != is.Value && was.Value != "" && is.Value != "":
		return was.Value + " → " + is.Value
	case was.Type != is.Type || was.Dtype != is.Dtype || len(was.Shape) != len(is.Shape):
		return kindOf(was) + " → " + kindOf(is)
	case table && was.Shape[0] != is.Shape[0]:
		facts = append(facts, fmt.Sprintf("%s → %s rows", textview.Number(was.Shape[0]), textview.Number(is.Shape[0])))
	case !table && len(is.Shape) == 1 && was.Shape[0] != is.Shape[0]:
		facts = append(facts, fmt.Sprintf("length %s → %s", shapeOf(was), shapeOf(is)))
	case !table && !slices.Equal(was.Shape, is.Shape):
		facts = append(facts, shapeOf(was)+" → "+shapeOf(is))
	}
	facts = slices.Concat(facts, columnsOnlyIn(is, was, "new"), columnsOnlyIn(was, is, "lost"))
	switch {
	case len(facts) > 0:
		return strings.Join(facts, ", ")
	case c.How == probe.Changed:
		return "changed in place"
	case c.After == "":
		return "made again"
	}
	return "has a new value"
}

func columnsOnlyIn(a, b probe.Variable, word string) []string {
	var names []string
	for _, column := range a.Columns {
		if !slices.Contains(b.Columns, column) {
			names = append(names, "`"+column+"`")
		}
	}
	switch len(names) {
	case 0:
		return nil
	case 1:
		return []string{word + " column " + names[0]}
	}
	return []string{word + " columns " + textview.List(names)}
}

func renderChanges(p *textview.Page, changes []Change) {
	const listed = 10
	var made, others []string
	shown := 0
	for _, c := range changes {
		switch {
		case c.Kind == "new":
			made = append(made, fmt.Sprintf("`%s` (%s)", c.Name, c.Text))
		case shown < listed:
			p.Line("`%s`: %s", c.Name, c.Text)
			shown++
		default:
			others = append(others, "`"+c.Name+"`")
		}
	}
	if len(others) > 0 {
		p.Line("also changed: %s", textview.List(others))
	}
	if len(made) > 0 {
		p.Line("new: %s", textview.List(made))
	}
}
