package editorserver

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/op"
)

// arguments are an operation's, by their JSON names.
type arguments map[string]any

func (a arguments) with(name string) arguments {
	more := maps.Clone(a)
	more[name] = true
	return more
}

// The ways on that a question offers.
const (
	runNeeded = "Run what it needs"
	runAnyway = "Run anyway"
	goOn      = "Go on"
)

// do carries out a person's command, and reports whether those queued behind it should go on.
func (s *server) do(ctx context.Context, m message) bool {
	name, args, err := operationFor(m)
	if err != nil {
		s.tell(ctx, failure, fault.From(err).Text())
		return false
	}
	return s.perform(ctx, name, m.Path, args)
}

func operationFor(m message) (name string, args arguments, err error) {
	switch args = (arguments{"path": m.Path}); m.Action {
	case "run":
		args["cells"], err = cellsOf(m)
		return "run", args, err
	case "runNeeded":
		args["cells"], err = cellsOf(m)
		return "run", args.with("stale"), err
	case "runStale":
		return "run", args.with("stale"), isThisWindows(m)
	case "undo":
		return "undo", args, isThisWindows(m)
	case "verify":
		return "verify", arguments{"paths": []string{m.Path}}, isThisWindows(m)
	case "interrupt":
		return "kernel interrupt", args, nil
	case "restart":
		args["python"] = m.Python
		return "kernel restart", args, nil
	}
	return "", nil, fault.New(fault.Usage, "there is no action %q", m.Action).Next("update nbkeel")
}

func cellsOf(m message) (refs []string, err error) {
	if len(m.Cells) == 0 { // which would mean all
		return nil, cmp.Or(isThisWindows(m), error(fault.New(fault.Usage, "no code cell is selected").Next("select one")))
	}
	for _, id := range m.Cells {
		refs = append(refs, "id:"+id)
	}
	return refs, isThisWindows(m)
}

func (s *server) call(ctx context.Context, name, file string, args arguments) (op.Answer, error) {
	input, err := s.dispatcher.Registry.Get(name).InputFrom(args)
	if err != nil {
		return op.Answer{}, err
	}
	return s.dispatcher.Do(ctx, s.request(name, file, input))
}

func (s *server) perform(ctx context.Context, name, file string, args arguments) bool {
	answer, err := s.call(ctx, name, file, args)
	if err != nil {
		s.tell(ctx, failure, fault.From(err).Text())
		return false
	}
	for _, text := range answer.Warnings {
		s.tell(ctx, warning, text)
	}
	if q, ways := waysOn(answer.Result, args); len(ways) > 0 {
		way, chosen := ways[s.ask(ctx, q)]
		return chosen && s.perform(ctx, name, file, way)
	}
	done := op.OutcomeOf(answer.Result) == op.Done
	switch ran, isRun := answer.Result.(*run.Ran); {
	case isRun:
		s.tellOfRun(ctx, ran)
	case !done:
		s.tell(ctx, failure, textOf(answer.Result))
	case name != "kernel interrupt":
		s.tell(ctx, information, textOf(answer.Result))
	}
	return done
}

// waysOn returns the question for a result that is a refusal, and the arguments for each choice.
func waysOn(result op.Result, args arguments) (question, map[string]arguments) {
	q, ways := question{Modal: true}, map[string]arguments{}
	offer := func(choice, argument string) {
		q.Choices, ways[choice] = append(q.Choices, choice), args.with(argument)
	}
	ran, isRun := result.(*run.Ran)
	if isRun && ran.Status == run.Refused && len(ran.Objections) > 0 && args["stale"] == nil {
		q.Text = "This would not give what a clean run gives."
		offer(runNeeded, "stale")
		offer(runAnyway, "force")
	}
	if asking, ok := result.(op.Question); ok && asking.Asks() != "" && args["yes"] == nil {
		q.Text = asking.Asks()
		offer(goOn, "yes")
	}
	if isRun && ran.Error != nil {
		q.Detail = ran.Error.Message
	} else if len(ways) > 0 {
		q.Detail = textOf(result)
	}
	return q, ways
}

// tellOfRun tells what the cells' outputs do not show.
func (s *server) tellOfRun(ctx context.Context, ran *run.Ran) {
	if len(ran.Warnings) > 0 {
		s.tell(ctx, warning, strings.Join(ran.Warnings, "\n"))
	}
	if ran.Error != nil && !ran.OutputsTellWhy() {
		s.tell(ctx, failure, ran.Error.Text())
	}
}

func textOf(result op.Result) string {
	page := &textview.Page{}
	result.Render(page)
	return strings.TrimSpace(page.String())
}
