package cells

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/llm"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Repairs is how often, in one attempt, an answer that does not fit its schema is sent back.
const Repairs = 2

func (p *Executor) prompt(ctx context.Context, caller op.Caller, task flow.Task) (flow.Outcome, error) {
	config, err := configOf[flow.PromptConfig](task)
	if err != nil {
		return flow.Outcome{}, err
	}
	return p.ask(ctx, caller, task, config.Asking, llm.Question{System: config.System, Text: config.Prompt, MaxTokens: config.MaxTokens})
}

func (p *Executor) ask(ctx context.Context, caller op.Caller, task flow.Task, config flow.Asking, q llm.Question) (flow.Outcome, error) {
	client, err := findClient(caller, config)
	if err != nil {
		return flow.Outcome{}, err
	}
	var evidence string
	if !q.Tools {
		evidence = client.Fingerprint()
	}
	if task.Holds(evidence) {
		return *task.Earlier, nil
	}
	q.Context, q.Effort, q.Version, q.Tell = config.Context, config.Effort, p.Version, task.Tell
	if config.Schema != nil {
		q.Text += "\n\nGive your answer as JSON alone. It must fit this JSON Schema:\n" + string(flow.Encode(config.Schema))
		q.Check, q.Repairs = func(answer string) error { return fits(config.Schema, jsonIn(answer)) }, Repairs
	}
	answer, err := client.Ask(ctx, q)
	outcome := flow.Outcome{Usage: answer.Usage, Log: strings.Join(answer.Log, "\n"), Evidence: evidence}
	if err != nil {
		return outcome, err
	}
	text := strings.TrimSpace(answer.Text)
	if inner := jsonIn(text); config.Schema != nil ||
		strings.HasPrefix(text, "```") && strings.HasSuffix(text, "```") && json.Valid([]byte(llm.Unfence(text))) {
		text = inner
	}
	outcome.Output = flow.OutputOf([]byte(text))
	return outcome, nil
}

// jsonIn finds the JSON in an answer, which a model may have put in a code fence or between words of its own.
func jsonIn(answer string) string {
	candidates := []string{answer, llm.Unfence(answer)}
	if start, end := strings.IndexAny(answer, "{["), strings.LastIndexAny(answer, "}]"); start >= 0 && end > start {
		candidates = append(candidates, answer[start:end+1])
	}
	for _, text := range candidates {
		if json.Valid([]byte(text)) {
			return text
		}
	}
	return answer
}

func fits(schema map[string]any, answer string) error {
	resolved, err := flow.ResolveSchema(schema)
	var value any
	if err == nil {
		err = json.Unmarshal([]byte(answer), &value)
	}
	if err == nil {
		err = resolved.Validate(value)
	}
	if err != nil {
		return fault.New(fault.Conflict, "the answer is not JSON that fits the schema: %.500s", err).Next("the prompt, the schema and the answer must agree")
	}
	return nil
}

func findClient(caller op.Caller, config flow.Asking) (*llm.Client, error) {
	if config.Model != "" && !llm.IsModel(config.Model) {
		return nil, fault.New(fault.Usage, "%q is not a model's name", config.Model).Next("write PROVIDER:MODEL, or name a persona with agent_id")
	}
	return llm.Find(caller, cmp.Or(config.Agent, config.Model))
}

// ClientOf returns whom a prompt or agent_delegate cell asks, or nil if only a run can tell.
func ClientOf(caller op.Caller, graph *flow.Graph, n *flow.Node) (*llm.Client, error) {
	config := flow.Settings[flow.Asking](n)
	if config.Agent == "" {
		config.Model = cmp.Or(config.Model, graph.Spec.Model)
	}
	if strings.Contains(config.Agent+config.Model, "{{") {
		return nil, nil
	}
	return findClient(caller, config)
}
