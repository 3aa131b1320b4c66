package approval

import (
	"bytes"
	"encoding/json"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// objectIn returns nil for text that is no JSON object. It keeps every digit of a number, which may be an ID.
func objectIn(text []byte) (object map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); !json.Valid(text) || decoder.Decode(&object) != nil {
		return nil
	}
	return object
}

// textIn finds the one piece of code or text in a call's input, and the object that holds it.
func textIn(input map[string]any) (holder map[string]any, key string) {
	if edits, _ := input["edits"].([]any); len(edits) == 1 {
		input, _ = edits[0].(map[string]any)
	}
	if input["old"] != nil || input["old_source"] != nil { // the new text means nothing without the old
		return nil, ""
	}
	for _, key := range []string{"new_source", "source", "code", "command", "content"} {
		if _, ok := input[key].(string); ok {
			return input, key
		}
	}
	return nil, ""
}

func (a *Approval) editedInput() map[string]any {
	if a.Whole != nil {
		return objectIn(a.Whole)
	}
	return objectIn(a.Input)
}

// Text returns what a person would edit: the cell's whole new source or the code if the call has one, and else its whole input.
func (a *Approval) Text() string {
	input := a.editedInput()
	if holder, key := textIn(input); holder != nil {
		return holder[key].(string)
	}
	text, _ := json.MarshalIndent(input, "", "  ")
	return string(text)
}

// HasText reports whether Text is a source or code.
func (a *Approval) HasText() bool {
	holder, _ := textIn(a.editedInput())
	return holder != nil
}

// WithText returns the call's input with a person's edit of Text in it.
func (a *Approval) WithText(text string) (json.RawMessage, error) {
	input := a.editedInput()
	if holder, key := textIn(input); holder != nil {
		holder[key] = text
	} else if input = objectIn([]byte(text)); input == nil {
		return nil, fault.New(fault.Usage, "approval %s has no single source to replace", a.ID).
			Next("give its whole input as a JSON object; nbkeel approvals list --json shows it")
	}
	return json.Marshal(input)
}
