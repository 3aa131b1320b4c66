package export

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// longestSetting is the most bytes of a setting that is shown with its templates filled in.
const longestSetting = 300

// section adds one cell of the flow. One in a loop is there once: a table of its turns, and one of them in full.
func (b *book) section(n *flow.Node, traces []scheduler.Trace) {
	t, which, turns := scheduler.Trace{}, "", ""
	if len(traces) > 0 {
		t = traces[max(slices.IndexFunc(traces, needsAttention), 0)]
	}
	state := textview.Join(t.State(), inline(t.Facts()))
	if len(traces) > 1 {
		state, which, turns = "", "In full, `"+t.ID+"`:", turnTable(traces)
	}
	b.markdown(heading(n), join(" · ", place(n), state), turns, which, settings(n, t), question(n, t))
	switch {
	case n.Type == flow.Script:
		b.code(program(n), streams(t))
	case t.Status == scheduler.Completed && n.Type.IsContent():
		b.markdown(shown(flow.Value(t.Output), true))
	case n.Type.IsContent() && n.Config["text"] != nil:
		b.markdown(shown(n.Config["text"], true))
	case t.Status == scheduler.Completed && len(n.Blocks) == 0 && t.Action != scheduler.Approve:
		b.markdown("**Output**", shown(flow.Value(t.Output), n.Type.Asks()))
	}
	if t.Failure != nil && n.Type != flow.Script && t.Action != scheduler.Reject {
		b.markdown("**Failure**", fence("text", clip(t.Failure.Text())))
	}
}

func needsAttention(t scheduler.Trace) bool {
	return t.Status == scheduler.RunFailed || t.Status == scheduler.Waiting
}

func heading(n *flow.Node) string {
	level := 2
	for outer := n.In.Parent; outer != nil && level < 6; outer = outer.In.Parent {
		level++
	}
	return strings.Repeat("#", level) + " " + inline(cmp.Or(n.Name, n.ID))
}

func place(n *flow.Node) string {
	text := string(n.Type) + " `" + n.ID + "`"
	if outer := n.In.Parent; outer != nil && outer.Type == flow.Condition {
		text += ", in the *" + n.In.Key + "* of `" + outer.ID + "`"
	} else if outer != nil {
		text += ", in `" + outer.ID + "`"
	}
	if len(n.DependsOn) > 0 {
		text += ", after `" + strings.Join(n.DependsOn, "`, `") + "`"
	}
	return text
}

// config is a cell's as the run filled it in, or else as it is written.
func config(n *flow.Node, t scheduler.Trace) object {
	if filled, ok := flow.Value(t.Inputs).(object); ok {
		return filled
	}
	return maps.Clone(n.Config)
}

// settings shows the keys of a config that have no place of their own.
func settings(n *flow.Node, t scheduler.Trace) string {
	rest := config(n, t)
	for _, key := range []string{"text", "code", "cells", "then", "else", n.Type.QuestionKey()} {
		delete(rest, key)
	}
	if n.Type == flow.Checkpoint || n.Type.IsContent() && t.Status == scheduler.Completed {
		delete(rest, "value")
	}
	for key, value := range rest {
		if written, ok := n.Config[key]; ok && len(flow.Encode(value)) > longestSetting {
			rest[key] = written // the data is in the cell that made it
		}
	}
	if len(rest) == 0 {
		return ""
	}
	return fence("yaml", clip(string(flow.YAML(rest))))
}

// question quotes what a cell asks, and for a gate what it is about and any reason for the answer.
func question(n *flow.Node, t scheduler.Trace) string {
	all := config(n, t)
	var quoted []string
	if text, ok := all[n.Type.QuestionKey()].(string); ok {
		for line := range strings.Lines(clip(text)) {
			quoted = append(quoted, "> "+inline(line)+"  ")
		}
	}
	about := ""
	if value := all["value"]; n.Type == flow.Checkpoint && value != nil {
		about = shown(value, false)
	}
	return join("\n\n", strings.Join(quoted, "\n"), about, labelled("Note", inline(t.Note)))
}

// turnTable keeps, of many turns, those that failed or wait, and then the first.
func turnTable(traces []scheduler.Trace) string {
	urgent := len(slices.DeleteFunc(slices.Clone(traces), func(t scheduler.Trace) bool { return !needsAttention(t) }))
	var rows [][]string
	for i, t := range traces {
		if len(rows) == mostRows || !needsAttention(t) && i >= mostRows-urgent {
			continue
		}
		output := ""
		if t.Failure != nil {
			output = brief(t.Failure.Message)
		} else if t.Output != nil {
			output = brief(flow.Value(t.Output))
		}
		rows = append(rows, []string{"`" + t.ID + "`", textview.Join(t.State(), inline(t.Facts())), output})
	}
	return table([]string{"Turn", "Status", "Output"}, rows, len(traces))
}

func program(n *flow.Node) string {
	script := flow.Settings[flow.ScriptConfig](n)
	magic := map[string]string{"shell": "%%sh\n", "sh": "%%sh\n", "bash": "%%bash\n"}[script.Language]
	return magic + strings.TrimRight(script.Code, "\n")
}

// streams are a script's outputs, as a kernel would have given them.
func streams(t scheduler.Trace) (outputs []object) {
	stream := func(name, text string) {
		outputs = append(outputs, object{"output_type": "stream", "name": name, "text": lines(strings.TrimSuffix(text, "\n") + "\n")})
	}
	if len(t.Tries) > 0 && t.Tries[len(t.Tries)-1].Log != "" {
		stream("stderr", clip(t.Tries[len(t.Tries)-1].Log))
	}
	value := flow.Value(t.Output)
	text, isText := value.(string)
	switch rows := records(value); {
	case t.Failure != nil:
		outputs = append(outputs, object{
			"output_type": "error", "ename": t.Failure.Code, "evalue": t.Failure.Message, "traceback": strings.Split(clip(t.Failure.Text()), "\n"),
		})
	case rows != "":
		outputs = append(outputs, object{
			"output_type": "display_data", "metadata": object{}, "data": object{"text/markdown": lines(rows), "text/plain": lines(data(value))},
		})
	case isText:
		stream("stdout", clip(text))
	case t.Output != nil:
		stream("stdout", data(value))
	}
	return outputs
}
