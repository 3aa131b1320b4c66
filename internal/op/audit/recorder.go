package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A Describer is a result that has more to tell the log than its outcome.
type Describer interface {
	Describe(*Record)
}

// Recorder is the dispatcher's op.Log.
type Recorder struct{}

// Began logs an execution before it begins, as its process may not live to see the end.
func (Recorder) Began(r op.Request, action string) error {
	if r.Op.Effect != op.Execute || len(op.Paths(r.Input)) == 0 {
		return nil
	}
	return addCall(r, action, func(record *Record) { record.Result, record.Job = Started, r.Job })
}

// Ended logs what came of a call.
func (Recorder) Ended(r op.Request, action string, result op.Result, err error) error {
	return addCall(r, action, func(record *Record) {
		if err != nil {
			record.Result, record.Error = Failed, fault.From(err).Message
			if fault.Is(err, fault.Waiting) {
				record.Result = Waiting
			} else if fault.Is(err, fault.Refused) {
				if record.Result = Refused; action == "" {
					record.Decision = Denied
				}
			}
			return
		}
		record.Result = [...]string{op.Done: OK, op.Failed: Failed, op.Refused: Refused, op.Waiting: Waiting}[op.OutcomeOf(result)]
		if result, ok := result.(op.Spending); ok {
			record.Tokens, record.Cost = result.Spent()
		}
		if result, ok := result.(Describer); ok {
			result.Describe(record)
		}
	})
}

// addCall leaves out a person's reads. A call on several workspaces goes into the log of each, with its paths there.
func addCall(r op.Request, action string, finish func(*Record)) (err error) {
	c := &r.Caller
	if c.Agent == "" && r.Op.Effect == op.Read {
		return nil
	}
	whole := Record{
		Who: c.Who(), Person: c.Agent == "", Chat: c.Chat, Op: r.Op.Name, Effect: string(r.Op.Effect), Action: action,
		Decision: r.Permit.Decision, By: r.Permit.By, Approval: r.Permit.Approval,
	}
	if c.Agent != "" {
		whole.Token = c.Person
	}
	if !r.Op.PersonOnly || r.Op.LogsArguments {
		whole.Text = arguments(r.Input)
	}
	finish(&whole)
	paths := map[string][]string{}
	for _, path := range op.Strings(op.Paths(r.Input)) {
		if root := c.Workspace(path); !slices.Contains(paths[root], path) {
			paths[root] = append(paths[root], path)
		}
	}
	if len(paths) == 0 {
		paths[c.Workspace("")] = nil
	}
	for root := range paths {
		part := whole
		part.Paths = paths[root]
		part.Verdicts = slices.DeleteFunc(slices.Clone(whole.Verdicts), func(v Verdict) bool { return len(paths) > 1 && !workspace.Contains(root, v.Path) })
		err = cmp.Or(err, Add(root, part))
	}
	return err
}

// arguments writes an input, less its paths, as NAME=VALUE. Texts are not quoted, so that they read and search as typed.
func arguments(input any) string {
	var words []string
	for _, f := range op.Fields(reflect.TypeOf(input).Elem()) {
		if v := f.In(input); !v.IsZero() && f.Type != reflect.TypeFor[op.Path]() && f.Type != reflect.TypeFor[[]op.Path]() {
			var value any
			text, _ := json.Marshal(v.Interface())
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.UseNumber() // or 1000000 would be written as 1e+06
			_ = decoder.Decode(&value)
			words = flatten(words, f.Key, value)
		}
	}
	return strings.Join(words, " ")
}

func flatten(words []string, key string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			words = flatten(words, key, value[key])
		}
	case []any:
		for _, item := range value {
			words = flatten(words, key, item)
		}
	default:
		words = append(words, fmt.Sprintf("%s=%v", key, value))
	}
	return words
}
