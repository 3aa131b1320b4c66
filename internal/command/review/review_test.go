package review

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

type billed struct{ op.Message }

func (*billed) Spent() (int, *float64) { return 100, new(0.5) }

func TestAChatsTurnIsShownWithItsCost(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	root := t.TempDir()
	d := &op.Dispatcher{Log: audit.Recorder{}, Approve: func(context.Context, *op.Request) (op.Result, error) { return nil, nil }}
	d.Registry = append(Ops(d),
		op.Define(op.Spec{Name: "ask", Effect: op.Execute}, func(context.Context, *op.Call, *struct{}) (*billed, error) { return &billed{}, nil }))
	do := func(name string, caller op.Caller) string {
		caller.Dir = root
		request := d.Request(name, d.Registry.Get(name).NewInput(), caller)
		answer, err := d.Do(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		page, _ := request.Render(answer, false)
		return page.String()
	}
	add := func(records ...audit.Record) {
		for _, r := range records {
			if r.Who, r.Chat = "pat", "c"; audit.Add(root, r) != nil {
				t.Fatal("the audit log can't be written")
			}
		}
	}
	add(audit.Record{Op: audit.Prompt, Text: "first"}, audit.Record{Op: "shell", Effect: "outside", Text: "ls"}, audit.Record{Op: audit.Reply, Tokens: 7},
		audit.Record{Op: audit.Prompt, Text: "tidy up"})
	do("ask", op.Caller{Agent: "pat", Chat: "c"})
	if _, err := d.Peek(t.Context(), d.Request("ask", &struct{}{}, op.Caller{Dir: root, Agent: "pat", Chat: "c"})); err != nil {
		t.Fatal(err)
	}
	add(audit.Record{Op: "shell", Effect: "outside", Text: "rm -r data\x1b[2K", Decision: audit.Denied, Error: "we need it"},
		audit.Record{Op: audit.Reply, Text: "done", Tokens: 20, Cost: new(0.25)},
		audit.Record{Op: audit.Prompt, Text: "thanks"}, audit.Record{Op: audit.Reply, Cost: new(0.0)})

	for name, parts := range map[string][]string{
		"review": {"2 calls", "prompt: tidy up", "reply: done", "denied:\n  shell rm -r data\\x1b[2K\n    → we need it", "spent: 120 tokens, $0.7500"},
		"log":    {"9 records; 127 tokens, $0.7500, and an unknown cost for 1 record", "pat reply: 7 tokens, cost unknown"},
	} {
		text := do(name, op.Caller{})
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%q is not in:\n%s", part, text)
			}
		}
	}
}

func TestMoment(t *testing.T) {
	now := time.Date(2026, 1, 10, 12, 0, 0, 0, time.Local)
	for text, want := range map[string]string{
		"90m": "2026-01-10 10:30:00", "3d": "2026-01-07 12:00:00", "2026-01-02": "2026-01-02 00:00:00", "2026-01-02 14:05": "2026-01-02 14:05:00",
	} {
		if got, err := moment(text, now); err != nil || got.Format(time.DateTime) != want {
			t.Errorf("%s is %v, %v", text, got, err)
		}
	}
}
