package flow

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// YAML writes the flow as a person would, in a form that Parse reads back the same.
func (f Flow) YAML() []byte { return YAML(f) }

// YAML writes any part of a flow in the same way.
func YAML(value any) []byte {
	text := Encode(value)
	j := jsonReader{text: text, Decoder: json.NewDecoder(bytes.NewReader(text))}
	j.UseNumber()
	root := j.node()
	tidy(root)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(root)
	return out.Bytes()
}

// tidy puts a cell's keys in their usual order, which inner cells have lost, and short lists on one line.
func tidy(node *yaml.Node) {
	plain := true
	for _, child := range node.Content {
		tidy(child)
		plain = plain && child.Kind == yaml.ScalarNode && len(child.Value) < 30 && !strings.Contains(child.Value, "\n")
	}
	switch {
	case node.Tag == "!!float" || node.Tag == "!!null":
		if node.Tag = ""; node.Kind == yaml.ScalarNode && node.Value == "" {
			node.Value = "null"
		}
	case node.Value == "<<" || strings.Contains(node.Value, "\n") && strings.ContainsAny(node.Value[:1], " \t\n"): // the library writes these wrongly
		node.Style = yaml.DoubleQuotedStyle
	case textview.Visible(node.Value) != node.Value: // in quotes, what a terminal is shown in its place means the same
		node.Style = yaml.DoubleQuotedStyle
	}
	if node.Kind == yaml.SequenceNode && plain {
		node.Style = yaml.FlowStyle
	}
	if node.Kind == yaml.MappingNode {
		rank := func(pair []*yaml.Node) int {
			return -slices.Index([]string{"depends_on", "name", "type", "id", "format"}, pair[0].Value)
		}
		node.Content = slices.Concat(slices.SortedStableFunc(slices.Chunk(node.Content, 2), func(a, b []*yaml.Node) int { return rank(a) - rank(b) })...)
	}
}
