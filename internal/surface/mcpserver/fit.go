package mcpserver

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
)

// leastTokens is the least that a value is cut to, and more than any ID or status takes.
const leastTokens = 24

// fit writes an object as JSON within a budget of tokens, where 0 is none. It cuts the values in the
// object's lists first, then the lists' middles, and last the object's other values.
func fit(fields map[string]any, budget int) string {
	text := string(flow.Encode(fields))
	c := cut{field: max(budget/4, leastTokens), detail: budget, items: math.MaxInt}
	for more := budget > 0; more && textview.Tokens(text) > budget; {
		more = c.tighten(fields)
		text = string(flow.Encode(c.apply(fields)))
	}
	return text
}

// A cut is the most tokens for a field, the most for a value in a list's item, and the most items for a list.
type cut struct{ field, detail, items int }

// tighten reports false if there is nothing more to give.
func (c *cut) tighten(fields map[string]any) bool {
	longest := 0
	for _, value := range fields {
		list, _ := value.([]any)
		longest = max(longest, min(len(list), c.items))
	}
	switch {
	case c.detail > leastTokens:
		c.detail = max(c.detail/2, leastTokens)
	case longest > 4:
		c.items = longest * 2 / 3
	case c.field > leastTokens:
		c.field = max(c.field/2, leastTokens)
	case longest > 0:
		c.items = longest - 1
	default:
		return false
	}
	return true
}

func (c *cut) apply(fields map[string]any) map[string]any {
	shorter := map[string]any{"clipped": "[… left out] marks each cut; nbkeel flow status, trace and get show it all"}
	for key, value := range fields {
		if list, ok := value.([]any); ok {
			shorter[key] = c.list(list)
		} else {
			shorter[key] = clip(value, c.field)
		}
	}
	return shorter
}

func (c *cut) list(items []any) []any {
	if extra, head := len(items)-c.items, c.items/2; extra > 0 {
		items = slices.Concat(items[:head], []any{fmt.Sprintf("[… %s left out]", textview.Count(extra, "item"))}, items[head+extra:])
	}
	shorter := make([]any, len(items))
	for i, item := range items {
		object, ok := item.(map[string]any)
		if !ok {
			shorter[i] = clip(item, c.detail)
			continue
		}
		object = maps.Clone(object)
		for key, value := range object {
			object[key] = clip(value, c.detail)
		}
		shorter[i] = object
	}
	return shorter
}

// clip returns a value that fits as it is, and any other as the two ends of its text.
func clip(value any, tokens int) any {
	if text := flow.Text(value); textview.Tokens(text) > tokens {
		return textview.Clip(text, tokens, "")
	}
	return value
}
