package op

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// Accounting is a result that has more to tell the trail than its outcome.
type Accounting interface {
	Account(*audit.Record)
}

// Spending is a result that may have used a model. A nil cost is unknown.
type Spending interface {
	Spent() (tokens int, cost *float64)
}

// Workspace returns the root of the workspace in whose trail a call on that file or folder stands. For
// "" it is that of the caller's folder.
func (c *Caller) Workspace(path string) string {
	dir := cmp.Or(path, c.Dir)
	if info, err := os.Stat(dir); path != "" && (err != nil || !info.IsDir()) {
		dir = filepath.Dir(path)
	}
	return workspace.RootOf(cmp.Or(c.Root, dir))
}

// recordStart puts an execution in the trail before it begins, as its process may not live to see the end.
func (r Request) recordStart() {
	if r.Op.Effect == Execute && len(Paths(r.Input)) > 0 {
		_ = r.record(func(record *audit.Record) { record.Result, record.Job = audit.Started, r.Caller.Job }) // the end warns of it
	}
}

// recordEnd puts what came of a call in the trail, and warns in the answer or the error if it can't.
func (r Request) recordEnd(answer *Answer, err *error) {
	failure := r.record(func(record *audit.Record) {
		if *err != nil {
			record.Result, record.Error = audit.Failed, fault.From(*err).Message
			if fault.Is(*err, fault.Refused) {
				record.Result = audit.Refused
			} else if fault.Is(*err, fault.Waiting) {
				record.Result = audit.Waiting
			}
			return
		}
		record.Result = [...]string{Done: audit.OK, Failed: audit.Failed, Refused: audit.Refused, Waiting: audit.Waiting}[OutcomeOf(answer.Result)]
		if result, ok := answer.Result.(Spending); ok {
			record.Tokens, record.Cost = result.Spent()
		}
		if result, ok := answer.Result.(Accounting); ok {
			result.Account(record)
		}
	})
	switch {
	case failure == nil:
	case *err == nil:
		answer.Warnings = append(answer.Warnings, fault.From(failure).Text())
	default:
		warned := *fault.From(*err)
		warned.Hint += "\nwarning: " + fault.From(failure).Text()
		*err = &warned
	}
}

// turnAway records an agent's call that gets no further than the gate: it waits, or has failed.
func (r Request) turnAway(waiting Result, err error) (Answer, error) {
	answer := Answer{Result: waiting}
	if fault.Is(err, fault.Refused) {
		r.Caller.Permit.Decision = audit.Denied
	}
	r.recordEnd(&answer, &err)
	return answer, err
}

// record leaves out a person's reads. A call on several workspaces goes into the trail of each, with its paths there.
func (r Request) record(finish func(*audit.Record)) (err error) {
	c := &r.Caller
	if c.Foreseeing || c.Agent == "" && r.Op.Effect == Read {
		return nil
	}
	whole := audit.Record{
		Who: c.Who(), Person: c.Agent == "", Chat: c.Chat, Op: r.Op.Name, Effect: string(r.Op.Effect), Action: c.action.ID,
		Decision: c.Permit.Decision, By: c.Permit.By, Approval: c.Permit.Approval,
	}
	if c.Agent != "" {
		whole.Token = c.Person
	}
	if !r.Op.PersonOnly || r.Op.Quotable {
		whole.Text = arguments(r.Input)
	}
	finish(&whole)
	paths := map[string][]string{}
	for _, path := range Strings(Paths(r.Input)) {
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
		part.Verdicts = slices.DeleteFunc(slices.Clone(whole.Verdicts), func(v audit.Verdict) bool { return len(paths) > 1 && !workspace.Contains(root, v.Path) })
		err = cmp.Or(err, audit.Add(root, part))
	}
	return err
}

// arguments writes an input, less its paths, as NAME=VALUE. Texts are not quoted, so that they read and search as typed.
func arguments(input any) string {
	var words []string
	for _, f := range Fields(reflect.TypeOf(input).Elem()) {
		if v := f.In(input); !v.IsZero() && f.Type != reflect.TypeFor[Path]() && f.Type != reflect.TypeFor[[]Path]() {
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
