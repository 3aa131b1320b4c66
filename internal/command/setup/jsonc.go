package setup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

const (
	bom        = "\xef\xbb\xbf"
	whiteSpace = " \t\r\n"
)

// A node is a value in JSON that may have comments and trailing commas. Its edits return the whole
// text, with no other byte changed. A nil node is a value that is not there.
type node struct {
	text       string // the whole file
	parent     *node
	items      []*node
	name       string // if it is a member of an object
	from       int    // where its name starts, or else its value
	start, end int
	comma      int // where the comma after it is, or 0
}

// parseJSON reads a text that must hold an object.
func parseJSON(text string) (*node, error) {
	padded := text + "\n" // a comment on the last line needs its end
	if rest, marked := strings.CutPrefix(padded, bom); marked {
		padded = "   " + rest
	}
	value, err := hujson.Parse([]byte(padded))
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root := newNode(text, nil, value)
	return root, root.mustBe('{')
}

func newNode(text string, parent *node, v hujson.Value) *node {
	n := &node{text: text, parent: parent, from: v.StartOffset, start: v.StartOffset, end: v.EndOffset}
	if after := v.EndOffset + len(v.AfterExtra); after < len(text) && text[after] == ',' {
		n.comma = after
	}
	switch v := v.Value.(type) {
	case *hujson.Object:
		for _, member := range v.Members {
			item := newNode(text, n, member.Value)
			item.name, item.from = member.Name.Value.(hujson.Literal).String(), member.Name.StartOffset
			n.items = append(n.items, item)
		}
	case *hujson.Array:
		for _, element := range v.Elements {
			n.items = append(n.items, newNode(text, n, element))
		}
	}
	return n
}

func (n *node) is(opening byte) bool { return n != nil && n.text[n.start] == opening }

func (n *node) mustBe(opening byte) error {
	if n.is(opening) {
		return nil
	}
	kind := map[byte]string{'{': "an object", '[': "a list"}[opening]
	return fmt.Errorf("line %d: %s must be %s", n.line(), cmp.Or(n.name, "the whole"), kind)
}

func (n *node) line() int { return strings.Count(n.text[:n.from], "\n") + 1 }

func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.items
}

// get takes the last of a repeated name, as the hosts do.
func (n *node) get(name string) *node {
	for _, item := range slices.Backward(n.list()) {
		if item.name == name {
			return item
		}
	}
	return nil
}

// str returns a string's text, and "" for any other value.
func (n *node) str() string {
	if !n.is('"') {
		return ""
	}
	return hujson.Literal(n.text[n.start:n.end]).String()
}

func (n *node) strings() (all []string) {
	for _, item := range n.list() {
		all = append(all, item.str())
	}
	return all
}

// indent returns the white space with which the node's first line starts.
func (n *node) indent() string {
	line := n.text[strings.LastIndexByte(n.text[:n.from], '\n')+1 : n.from]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// spread reports whether the items of a container go on lines of their own.
func (n *node) spread() bool {
	if strings.Contains(n.text[n.start:n.end], "\n") {
		return true
	}
	return len(n.items) == 0 && (n.parent == nil || n.parent.spread())
}

// step returns the file's indent for one level.
func (n *node) step() string {
	if n.parent != nil {
		return n.parent.step()
	}
	if len(n.items) == 0 {
		return "  "
	}
	return cmp.Or(n.items[0].indent(), "  ")
}

func (n *node) encode(value any, spread bool, indent string) string {
	style := rawjson.Style{AfterColon: " ", AfterComma: " "}
	if spread {
		style = rawjson.Style{AfterColon: " ", Newline: newlineOf(n.text) + indent, Indent: n.step()}
	}
	return string(style.Encode(value, 0).Bytes())
}

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// replace gives the node another value.
func (n *node) replace(value any) string {
	return n.text[:n.start] + n.encode(value, strings.Contains(n.text[n.start:n.end], "\n"), n.indent()) + n.text[n.end:]
}

// add puts an item last in a container, below any comment there. A list's items have no name.
func (n *node) add(name string, value any) string {
	at := len(strings.TrimRight(n.text[:n.end-1], whiteSpace))
	before, after, indent := n.text[:at], n.text[at:], n.indent()+n.step()
	gap := " "
	if len(n.items) == 0 {
		gap = ""
	} else if last := n.items[len(n.items)-1]; last.comma != 0 {
		indent, after = last.indent(), ","+after
	} else {
		indent, before = last.indent(), n.text[:last.end]+","+n.text[last.end:at]
	}
	if n.spread() {
		if gap = newlineOf(n.text) + indent; !strings.Contains(n.text[n.start:n.end], "\n") {
			after = newlineOf(n.text) + n.indent() + n.text[n.end-1:]
		}
	}
	if name != "" {
		gap += n.encode(name, false, "") + ": "
	}
	return before + gap + n.encode(value, n.spread(), indent) + after
}

// remove takes an item out of its container. The comments round it stay.
func (n *node) remove() string {
	if n.alone() {
		return n.text[:n.parent.start+1] + n.text[n.parent.end-1:]
	}
	before, after := n.text[:n.from], n.text[n.end:]
	at := slices.Index(n.parent.items, n)
	if n.comma != 0 {
		after = n.text[n.end:n.comma] + n.text[n.comma+1:]
	} else if at > 0 {
		comma := n.parent.items[at-1].comma
		before = n.text[:comma] + n.text[comma+1:n.from]
	}
	// The line end above goes only if one follows, as it may be what ends a comment.
	trimmed, rest := strings.TrimRight(before, whiteSpace), strings.TrimLeft(after, " \t")
	if strings.HasPrefix(rest, "\n") || strings.HasPrefix(rest, "\r\n") || !strings.Contains(before[len(trimmed):], "\n") {
		return trimmed + after
	}
	return before + rest
}

// alone reports whether the container holds nothing else, not even a comment.
func (n *node) alone() bool {
	return strings.Trim(n.text[n.parent.start+1:n.from]+n.text[n.end:n.parent.end-1], whiteSpace+",") == ""
}
