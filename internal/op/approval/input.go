package approval

import (
	"context"
	"slices"

	"github.com/nbkeel/nbkeel/internal/op"
)

// This package knows no operation's input by its type. One that its Spec and its Path fields don't describe
// well enough has some of these methods.
type (
	// effecter has an effect that depends on its arguments.
	effecter interface{ Effect() op.Effect }
	// toucher names files in fields that are not of type Path. They are as the caller wrote them.
	toucher interface{ Touches() []op.Path }
	// composite amounts to several operations, whose rules hold for it too.
	composite interface{ Parts() []string }
	// replacer may replace a part of one cell. Whole returns the input that sets all of its text instead, or nil.
	replacer interface{ Whole(cell, source string) any }
	// previewer shows a person what it would do. It fails if the call would.
	previewer interface {
		Preview(context.Context, *Preview) error
	}
)

// proposalOf has what the rules go by.
func proposalOf(r *op.Request) Proposal {
	p := Proposal{Tool: r.Op.Name, Effect: r.Op.Effect, EditsCells: r.Op.EditsCells, Paths: op.Strings(op.Paths(r.Input))}
	if in, ok := r.Input.(effecter); ok {
		p.Effect = in.Effect()
	}
	if in, ok := r.Input.(composite); ok {
		p.parts = in.Parts()
	}
	if in, ok := r.Input.(toucher); ok {
		for _, name := range in.Touches() {
			if path, err := r.Caller.Resolve(name); err == nil && name != "" {
				p.Paths = append(p.Paths, string(path))
			}
		}
	}
	if len(p.Paths) == 0 && slices.ContainsFunc(op.Fields(r.Op.Input), func(f op.Field) bool { return f.Key == "paths" }) {
		p.Paths = []string{r.Caller.Dir}
	}
	return p
}
