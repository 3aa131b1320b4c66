package flow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// expressions compiles a cell's expressions and templates, and checks what they refer to.
func (p *parser) expressions(n *Node) {
	for _, k := range keysOf(n.Type.config()) {
		t := n.tree.get("config").get(k.name)
		switch {
		case t == nil || t.value == nil || k.as == "literal" || k.as == "cells":
		case k.as == "jq":
			expr, err := p.compile(t.value.(string))
			if err != nil {
				p.refuse(t.line, fmt.Sprintf("%s of cell %s is not jq: %v", k.name, n.ID, err), "write it as in .cells.prices | add, with no {{ }} round it")
				continue
			}
			if n.exprs == nil {
				n.exprs = map[string]*Expr{}
			}
			n.exprs[k.name] = expr
			p.references(n, t.line, expr, k.name == "until")
		default:
			p.templates(n, t)
		}
	}
	if _, narrowed := n.Config["inputs"]; n.Type == Script && !narrowed {
		n.Reads.All = true
	}
}

func (p *parser) templates(n *Node, t *tree) {
	for _, item := range t.items {
		p.templates(n, item)
	}
	text, _ := t.value.(string)
	if !strings.Contains(text, "{{") {
		return
	}
	parsed, err := parseTemplate(text, p.compile)
	if err != nil {
		p.refuse(t.line, fmt.Sprintf("a template of cell %s is wrong: %v", n.ID, err),
			`write it as in {{ .vars.limit }}; {{ "{{" }} gives the braces themselves`)
		return
	}
	if n.templates == nil {
		n.templates = map[string]template{}
	}
	n.templates[text] = parsed
	for _, part := range parsed {
		if part.expr != nil {
			p.references(n, t.line, part.expr, false)
		}
	}
}

func (p *parser) compile(text string) (expr *Expr, err error) {
	if expr = p.exprs[text]; expr == nil {
		expr, err = compile(text)
		p.exprs[text] = expr
	}
	return expr, err
}

// references checks what an expression reads. One that comes after a turn of a loop also sees that turn.
func (p *parser) references(n *Node, line int, expr *Expr, afterTurn bool) {
	n.Reads.add(expr.Reads)
	for _, name := range expr.strangers {
		p.refuse(line, fmt.Sprintf("cell %s reads .%s, which is nothing", n.ID, name), "an expression starts from .vars, .cells or .item")
	}
	for _, name := range expr.Reads.Vars {
		if _, declared := p.graph.Variables[name]; !declared {
			p.refuse(line, fmt.Sprintf("cell %s reads .vars.%s, and there is no such variable", n.ID, name),
				"correct the name, or give it a default under variables")
		}
	}
	inLoop := afterTurn
	for outer := n.In.Parent; outer != nil; outer = outer.In.Parent {
		inLoop = inLoop || outer.Type == Loop
	}
	if expr.Reads.Item && !inLoop {
		p.refuse(line, fmt.Sprintf("cell %s reads .item, and is in no loop", n.ID), "read .vars or .cells")
	}
	for _, id := range expr.Reads.Cells {
		switch other := p.graph.byID[id]; {
		case other == nil:
			p.refuse(line, fmt.Sprintf("cell %s reads .cells.%s, and there is no such cell", n.ID, id),
				`correct the id; one with - in it is written .cells["my-cell"]`)
		case n.Sees(other) || afterTurn && other.In.Parent == n:
		case other.In != n.In && other.In.Parent != nil:
			p.refuse(line, fmt.Sprintf("cell %s reads .cells.%s, which is inside %s", n.ID, id, other.In.Parent.ID),
				"depend on the outer cell, and read its output")
		default:
			p.refuse(line, fmt.Sprintf("cell %s reads .cells.%s, and does not depend on it", n.ID, id),
				"add "+id+" to its depends_on, or to that of the cell that holds it")
		}
	}
}

// rules checks what holds between the keys of one config.
func (p *parser) rules(n *Node) {
	has := func(name string) bool { return n.Config[name] != nil }
	for _, pair := range [][2]string{{"text", "value"}, {"agent_id", "model"}, {"until", "max_parallel"}} {
		if has(pair[0]) && has(pair[1]) {
			p.refuse(n.Line, fmt.Sprintf("cell %s has both %s and %s", n.ID, pair[0], pair[1]), "keep one")
		}
	}
	if n.Type == Loop && !has("over") && !has("until") {
		p.refuse(n.Line, fmt.Sprintf("loop %s would never end", n.ID), "give over, a list to go through, or until, a test")
	}
	if has("schema") {
		if _, err := ResolveSchema(n.Config["schema"].(map[string]any)); err != nil {
			p.refuse(n.tree.get("config").get("schema").line, fmt.Sprintf("the schema of cell %s is wrong: %v", n.ID, err),
				"write it in JSON Schema, with no $ref to another file")
		}
	}
}

// ResolveSchema readies the schema of a cell's answer for use.
func ResolveSchema(schema map[string]any) (*jsonschema.Resolved, error) {
	var parsed jsonschema.Schema
	if err := Decode(Encode(schema), &parsed); err != nil {
		return nil, err
	}
	return parsed.Resolve(nil)
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
