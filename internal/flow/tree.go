package flow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A tree is a value of a file, with the line on which it starts.
type tree struct {
	line   int
	value  any     // all of it
	items  []*tree // of a list, or an object's values
	keys   []string
	starts []int // the lines of the keys
}

func (t *tree) get(key string) *tree {
	for i := 0; t != nil && i < len(t.keys); i++ {
		if t.keys[i] == key {
			return t.items[i]
		}
	}
	return nil
}

func (t *tree) put(key string, line int, item *tree) {
	t.value.(map[string]any)[key] = item.value
	t.keys, t.starts, t.items = append(t.keys, key), append(t.starts, line), append(t.items, item)
}

// A reader turns YAML or JSON into a tree.
type reader struct {
	room int // how many more bytes of values it may make, as aliases can multiply a small file
}

const deepest = 200

func readTree(text []byte) (*tree, error) {
	r := &reader{room: 1<<20 + 20*len(text)}
	if text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")); json.Valid(text) { // YAML lacks some of JSON's escapes
		j := jsonReader{text: text, line: 1, Decoder: json.NewDecoder(bytes.NewReader(text))}
		j.UseNumber()
		return r.read(j.node(), 0)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, next yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, &Problem{Line: 1, Message: "it is empty", Hint: "give it a name and cells"}
	} else if err != nil {
		return nil, syntaxProblem(err)
	}
	if err := decoder.Decode(&next); err == nil && next.Content[0].Tag != "!!null" {
		return nil, &Problem{Line: next.Line, Message: "a second document starts here", Hint: "keep one flow in a file"}
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxProblem(err)
	}
	return r.read(document.Content[0], 0)
}

func syntaxProblem(err error) *Problem {
	p := &Problem{
		Line: 1, Message: strings.TrimPrefix(err.Error(),
			"yaml: "), Hint: `indent with spaces, and put "quotes" round text that has ": " in it or starts with {{`,
	}
	if n, _ := fmt.Sscanf(p.Message, "line %d:", &p.Line); n == 1 {
		_, p.Message, _ = strings.Cut(p.Message, ": ")
	}
	p.Message = "it is not YAML or JSON: " + p.Message
	return p
}

func (r *reader) read(node *yaml.Node, depth int) (*tree, error) {
	if r.room -= 8 + len(node.Value); r.room < 0 || depth > deepest {
		return nil, &Problem{Line: node.Line, Message: "it is nested too deeply, or its aliases make it too large", Hint: "write it out more plainly"}
	}
	switch node.Kind {
	case yaml.AliasNode:
		return r.read(node.Alias, depth+1)
	case yaml.MappingNode:
		return r.object(node, depth)
	case yaml.SequenceNode:
		t, values := &tree{line: node.Line}, make([]any, len(node.Content))
		for i, child := range node.Content {
			item, err := r.read(child, depth+1)
			if err != nil {
				return nil, err
			}
			t.items, values[i] = append(t.items, item), item.value
		}
		t.value = values
		return t, nil
	}
	if node.Style == 0 && notFinite(node.Value) {
		return nil, &Problem{
			Line: node.Line, Message: node.Value + " is not a number that JSON can hold", Hint: `use null or a large number, or put "quotes" round it for text`,
		}
	}
	return &tree{line: node.Line, value: scalar(node)}, nil
}

// notFinite knows YAML's spellings and those of Python's json. Taken for text, they would compare wrongly in jq.
func notFinite(text string) bool {
	text = strings.TrimLeft(text, "+-")
	return text == "NaN" || text == "Infinity" || strings.EqualFold(text, ".inf") || strings.EqualFold(text, ".nan")
}

func (r *reader) object(node *yaml.Node, depth int) (*tree, error) {
	values := map[string]any{}
	t := &tree{line: node.Line, value: values}
	var merged []*tree
	for i := 0; i+1 < len(node.Content); i += 2 {
		name := node.Content[i]
		item, err := r.read(node.Content[i+1], depth+1)
		_, repeated := values[name.Value]
		switch {
		case err != nil:
			return nil, err
		case name.Kind != yaml.ScalarNode:
			return nil, &Problem{Line: name.Line, Message: "a key here is not text", Hint: `put "quotes" round text that starts with {{`}
		case repeated:
			return nil, &Problem{Line: name.Line, Message: name.Value + " is given twice", Hint: "keep one"}
		case name.Tag == "!!merge" && item.keys == nil:
			merged = item.items
		case name.Tag == "!!merge":
			merged = []*tree{item}
		default:
			t.put(name.Value, name.Line, item)
		}
	}
	for _, other := range merged {
		for i, name := range other.keys {
			if _, own := values[name]; !own {
				t.put(name, other.starts[i], other.items[i])
			}
		}
	}
	return t, nil
}

// scalar keeps dates, and numbers that JSON would not write so, such as 007, as the text that was typed.
func scalar(node *yaml.Node) any {
	switch node.Tag {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(node.Value, "true")
	case "!!int", "!!float":
		if number, ok := Value([]byte(node.Value)).(json.Number); ok && string(number) == node.Value {
			return number
		}
		var number float64
		if digits := strings.TrimLeft(node.Value, "+-"); !strings.HasPrefix(digits, "0") && node.Decode(&number) == nil &&
			!math.IsInf(number, 0) && !math.IsNaN(number) {
			return json.Number(Encode(number))
		}
	}
	return node.Value
}

// A jsonReader reads valid JSON into the nodes that YAML would give.
type jsonReader struct {
	*json.Decoder
	text         []byte
	offset, line int
}

func (j *jsonReader) node() *yaml.Node {
	token, _ := j.Token()
	end := int(j.InputOffset())
	j.line, j.offset = j.line+bytes.Count(j.text[j.offset:end], []byte("\n")), end
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: j.line, Tag: "!!null"}
	switch token := token.(type) {
	case json.Delim:
		if node.Kind = yaml.SequenceNode; token == '{' {
			node.Kind = yaml.MappingNode
		}
		for j.More() {
			node.Content = append(node.Content, j.node())
		}
		_, _ = j.Token()
	case string:
		if node.Tag, node.Value = "!!str", token; notFinite(token) {
			node.Style = yaml.DoubleQuotedStyle
		}
	case json.Number:
		node.Tag, node.Value = "!!float", string(token)
	case bool:
		node.Tag, node.Value = "!!bool", fmt.Sprint(token)
	}
	return node
}
