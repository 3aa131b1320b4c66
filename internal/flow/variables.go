package flow

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// Bind returns the flow's variables with the given ones in place of their defaults. Text takes the type of
// the default, since jq would compare it with a number and not complain.
func (f *Flow) Bind(given map[string]any) (map[string]any, error) {
	vars := map[string]any{}
	maps.Copy(vars, f.Variables)
	for _, name := range sortedKeys(given) {
		usual, declared := f.Variables[name]
		if !declared && len(f.Variables) > 0 {
			return nil, fault.New(fault.Usage, "the flow has no variable %q", name).Next("its variables are %s", strings.Join(sortedKeys(f.Variables), ", "))
		}
		value := Value(Encode(given[name]))
		if text, ok := value.(string); ok && usual != nil && !is[string](usual) {
			if is[bool](usual) {
				text = strings.ToLower(text)
			}
			if json.Valid([]byte(text)) {
				value = Value([]byte(text))
			}
		}
		if usual != nil && kindOf(value) != kindOf(usual) {
			return nil, fault.New(fault.Usage, "the variable %s can't be %.80s", name, Encode(given[name])).
				Next("give %s, as its default is: %.80s", kindOf(usual), Encode(usual))
		}
		vars[name] = value
	}
	return vars, nil
}

func kindOf(value any) string {
	switch value.(type) {
	case string:
		return "text"
	case json.Number:
		return "a number"
	case bool:
		return "true or false"
	case []any:
		return "a JSON list"
	case map[string]any:
		return "a JSON object"
	}
	return "null"
}
