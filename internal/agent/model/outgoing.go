package model

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/secret"
)

// redacted returns a copy of the request without secrets, whose messages and results may be changed.
func redacted(r Request) Request {
	r.System, r.Messages, r.Tools = secret.Redact(r.System), slices.Clone(r.Messages), slices.Clone(r.Tools)
	for i := range r.Tools {
		t := &r.Tools[i]
		if len(t.Schema) == 0 {
			t.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		t.Description, t.Schema = secret.Redact(t.Description), secret.Current().RedactJSON(t.Schema)
	}
	for i := range r.Messages {
		m := &r.Messages[i]
		if m.Role == "" {
			m.Role = User
		}
		m.Text, m.ToolCalls, m.ToolResults = secret.Redact(m.Text), slices.Clone(m.ToolCalls), slices.Clone(m.ToolResults)
		for j, call := range m.ToolCalls {
			m.ToolCalls[j].Input = secret.Current().RedactJSON(call.Input)
		}
		for j, result := range m.ToolResults {
			m.ToolResults[j].Text = secret.Redact(result.Text)
		}
	}
	return r
}

func hasPictures(r Request) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool {
		return len(m.Pictures) > 0 || slices.ContainsFunc(m.ToolResults, func(t ToolResult) bool { return len(t.Pictures) > 0 })
	})
}

// withoutPictures puts a note in each picture's place, so that the model doesn't think it has seen one.
func withoutPictures(r Request) Request {
	const note = "\n[a picture is left out here, as this model did not accept it]"
	for i := range r.Messages {
		m := &r.Messages[i]
		m.Text, m.Pictures = m.Text+strings.Repeat(note, len(m.Pictures)), nil
		for j := range m.ToolResults {
			t := &m.ToolResults[j]
			t.Text, t.Pictures = t.Text+strings.Repeat(note, len(t.Pictures)), nil
		}
	}
	return r
}

// newCall makes a call that every provider will take back, whatever this one has sent.
func newCall(id, name, input string) ToolCall {
	if id == "" {
		id = "call_" + rand.Text()
	}
	call := ToolCall{ID: id, Name: name, Input: json.RawMessage("{}")}
	switch input = strings.TrimSpace(input); {
	case strings.HasPrefix(input, "{") && json.Valid([]byte(input)):
		call.Input = json.RawMessage(input)
	case input != "null":
		call.Malformed = input
	}
	return call
}
