// Package flow owns the .anb format: its model, its parser and checks, its expressions and its schema.
// It does no I/O.
package flow

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Format is the version of .anb that this program reads and writes.
const Format = 1

// A Flow is a graph of typed cells. Its values are what Decode gives.
type Flow struct {
	Format      int            `json:"format,omitempty" help:"the version of the format: 1"`
	Name        string         `json:"name" help:"what the flow is called"`
	Description string         `json:"description,omitempty" help:"what it is for"`
	Tags        []string       `json:"tags,omitempty" help:"words to find it by"`
	Variables   map[string]any `json:"variables,omitempty" help:"each variable's default, which also gives its type"`
	Budget      Budget         `json:"budget,omitzero" help:"what a run may spend"`
	Spec        Spec           `json:"spec,omitzero" help:"its goal and defaults"`
	Metadata    map[string]any `json:"metadata,omitempty" help:"anything of your own"`
	Cells       []Cell         `json:"cells" help:"the cells"`
}

// A Spec holds a flow's goal and defaults.
type Spec struct {
	Goal        string `json:"goal,omitempty" help:"what a run should bring about"`
	Mode        string `json:"execution_mode,omitempty" enum:"sequential,parallel" help:"whether cells that don't depend on each other run at once (default: sequential)"`
	MaxParallel int    `json:"max_parallel,omitempty" help:"how many scripts and calls may be under way at once (default: 8)"`
	Model       string `json:"model,omitempty" help:"the PROVIDER:MODEL of prompt cells that name none"`
}

// The modes of a run.
const (
	Sequential = "sequential"
	Parallel   = "parallel"
)

// A Cell is one step. The keys of its Config depend on its Type.
type Cell struct {
	ID        string         `json:"id" help:"letters, digits, _ and -; no two in a flow are the same"`
	Type      Type           `json:"type" help:"what kind of step it is"`
	Name      string         `json:"name,omitempty" help:"a title for people"`
	DependsOn []string       `json:"depends_on,omitempty" help:"the cells that must end first; it may read those and all that they depend on"`
	Config    map[string]any `json:"config,omitempty" help:"its settings"`
}

// A Type is a kind of cell. A new one goes into Types, those of the methods below that fit it, and config.go.
// A task counts as having effects outside the run, unless scheduler/reuse.go and cells/rules.go know better.
type Type string

// The types.
const (
	Context       Type = "context"
	Plan          Type = "plan"
	Note          Type = "note"
	Result        Type = "result"
	Prompt        Type = "prompt"
	ToolCall      Type = "tool_call"
	AgentDelegate Type = "agent_delegate"
	ServiceCall   Type = "service_call"
	Script        Type = "script"
	Transform     Type = "transform"
	Checkpoint    Type = "checkpoint" // a gate, at which a person is asked
	ParallelBlock Type = "parallel_block"
	Loop          Type = "loop"
	Condition     Type = "condition"
)

// Types lists every type.
func Types() []Type {
	return []Type{Context, Plan, Note, Result, Prompt, ToolCall, AgentDelegate, ServiceCall, Script, Transform, Checkpoint, ParallelBlock, Loop, Condition}
}

// IsTask reports whether cells of the type do I/O, and so are handed out as a Task.
func (t Type) IsTask() bool {
	return slices.Contains([]Type{Prompt, ToolCall, AgentDelegate, ServiceCall, Script}, t)
}

// Asks reports whether cells of the type ask a model or a persona, and so cost money.
func (t Type) Asks() bool { return t == Prompt || t == AgentDelegate }

// IsContent reports whether cells of the type only hold text or data, for people to read.
func (t Type) IsContent() bool { return t == Context || t == Plan || t == Note || t == Result }

// QuestionKey names the part of the type's config that is written for a model or a person, or is "".
func (t Type) QuestionKey() string {
	return map[Type]string{Prompt: "prompt", AgentDelegate: "task", Checkpoint: "gate_message"}[t]
}

// Decode reads JSON with its numbers as json.Number, so that no digit is lost.
func Decode(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Value decodes JSON that is known to be valid. Empty text gives nil.
func Value(text []byte) (value any) {
	_ = Decode(text, &value)
	return value
}

// Encode writes a value as compact JSON, with sorted keys. What JSON can't hold is null.
func Encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return json.RawMessage("null")
	}
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// Pretty writes a value as JSON for people, with a line for each element.
func Pretty(value any) string {
	var text bytes.Buffer
	_ = json.Indent(&text, Encode(value), "", "  ")
	return text.String()
}

// OutputOf makes a cell's output of text: a value if it is JSON, and otherwise a string less its last line end.
func OutputOf(text []byte) json.RawMessage {
	if json.Valid(text) {
		return Encode(Value(text))
	}
	return Encode(string(bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r"))))
}

// Text is a value as it reads in a sentence: a string as it is, and any other as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return string(Encode(value))
}
