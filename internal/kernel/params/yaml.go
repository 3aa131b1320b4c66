package params

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

const maxDocument = 1 << 20

// parseYAML returns a document's top node, or nil if it has only comments. JSON is YAML too.
func parseYAML(text string) (*yaml.Node, error) {
	if len(text) > maxDocument {
		return nil, errors.New("it is over 1 MiB")
	}
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(fromJSON(text)))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for {
		var more any
		if err := decoder.Decode(&more); errors.Is(err, io.EOF) {
			break
		} else if err != nil || more != nil {
			return nil, errors.New("it has more than one document")
		}
	}
	// Decoding finds keys that stand twice, and aliases that are endless or too many.
	return document.Content[0], document.Decode(new(any))
}

// fromJSON rewrites the strings of a JSON text, whose escapes for a slash and for half a character YAML does not know.
func fromJSON(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllStringFunc(text, func(literal string) string {
		var value string
		_ = json.Unmarshal([]byte(literal), &value)
		return strconv.Quote(value)
	})
}

func (d dialect) readYAML(text string) (found []parameter, err error) {
	top, err := parseYAML(text)
	switch {
	case err != nil:
	case top == nil || top.Tag == "!!null": // as a failed export leaves
		err = errors.New("the file is empty; for no parameters, write {}")
	case top.Kind != yaml.MappingNode:
		err = errors.New("it is no mapping of names to values")
	default:
		for _, member := range members(top) {
			literal, failure := d.literalOf(member[1])
			found, err = append(found, parameter{member[0].Value, literal}), cmp.Or(err, failure)
		}
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "the parameters can't be read: %s", strings.TrimPrefix(err.Error(), "yaml: ")).
			Next(`write YAML or JSON, such as {"year": 2026, "regions": ["north"]}`)
	}
	return found, nil
}

func followed(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

// members lists a mapping's keys and values, with those that it merges and does not have itself.
func members(mapping *yaml.Node) (all [][2]*yaml.Node) {
	var merged []*yaml.Node
	has := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key, value := followed(pair[0]), followed(pair[1]); {
		case key.Tag != "!!merge":
			all, has[key.Value] = append(all, [2]*yaml.Node{key, value}), true
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	for _, other := range merged {
		for _, member := range members(followed(other)) {
			if !has[member[0].Value] {
				all, has[member[0].Value] = append(all, member), true
			}
		}
	}
	return all
}

func (d dialect) literalOf(n *yaml.Node) (_ string, err error) {
	if n = followed(n); n.Kind == yaml.ScalarNode {
		return d.scalar(n)
	}
	form, items := d.list, []string{}
	add := func(key string, value *yaml.Node) {
		literal, failure := d.literalOf(value)
		items, err = append(items, key+literal), cmp.Or(err, failure)
	}
	if n.Kind == yaml.MappingNode {
		form = d.mapping
		for _, member := range members(n) {
			key, failure := d.literalOf(member[0])
			if err = cmp.Or(err, failure); !strings.HasPrefix(key, `"`) { // as in papermill, a key is text
				key = d.quote(key)
			}
			add(key+form.afterKey, member[1])
		}
	} else {
		for _, item := range n.Content {
			add("", item)
		}
	}
	if form.opening == "" {
		return "", fmt.Errorf("line %d: this notebook's language takes no mapping", n.Line)
	}
	return form.opening + strings.Join(items, form.between) + form.closing, err
}

// scalar reads as papermill does: yes, no, on and off are truth values, and a date is text.
func (d dialect) scalar(n *yaml.Node) (string, error) {
	var value any
	if !strings.HasPrefix(n.Tag, "!!") {
		return "", fmt.Errorf("line %d: the tag %s is not known", n.Line, n.Tag)
	} else if err := n.Decode(&value); err != nil {
		return "", err
	}
	if plain := n.Style == 0; plain && regexp.MustCompile(`^-?[1-9]\d*$`).MatchString(n.Value) { // of any size
		return n.Value, nil
	} else if plain && regexp.MustCompile(`^(?:[Yy]es|YES|[Oo]n|ON|[Nn]o|NO|[Oo]ff|OFF)$`).MatchString(n.Value) {
		value = strings.EqualFold(n.Value, "yes") || strings.EqualFold(n.Value, "on")
	} else if plain && regexp.MustCompile(`^0\d*[89]\d*$`).MatchString(n.Value) { // no octal number, so a code
		value = n.Value
	}
	switch v := value.(type) {
	case nil:
		return d.none, nil
	case bool:
		return map[bool]string{true: d.yes, false: d.no}[v], nil
	case int, int64, uint64:
		return fmt.Sprint(v), nil
	case float64:
		text := strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(v, 'g', -1, 64)), "+")
		if !math.IsNaN(v) && !math.IsInf(v, 0) && !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return d.literal(text), nil
	}
	return d.quote(n.Value), nil
}
