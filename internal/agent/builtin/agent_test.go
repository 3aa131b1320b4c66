package builtin

import (
	"fmt"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

const ended = acp.StopReasonEndTurn

var done = modeltest.Turn{Text: "All done."}

func TestATurnWithTools(t *testing.T) {
	c := start(t, calls("echo", `{"text":"forty-two","path":"a.ipynb"}`, "plot_it", ""), done, modeltest.Turn{Text: "Yes.", Uncounted: true})
	r, usage := c.turn(ended, "<echo a.ipynb><completed><plot_it><completed>All done.",
		acp.ResourceBlock(acp.EmbeddedResourceResource{TextResourceContents: &acp.TextResourceContents{Uri: "file:///notes.md", Text: "my notes"}}),
		acp.ImageBlock("R0lG", "image/gif"), acp.ResourceLinkBlock("b", "file:///b.csv"))
	c.sent("Read before you edit.", "Answer in French.", "my notes", `"data":"R0lG"`, "file:///b.csv",
		`"text":"forty-two"`, `"data":"UE5H"`, `image/svg+xml\" can't be shown`)
	if r.Usage.TotalTokens != 220 || !strings.HasPrefix(usage.String(), "220 tokens, $0.0003 at the list prices of ") {
		t.Errorf("got %+v and %v", r.Usage, usage)
	}
	r, usage = c.turn(ended, "Yes.")
	c.sent("forty-two", "All done.")
	if r.Usage != nil || usage.String() != "tokens unknown, cost unknown" {
		t.Errorf("got %+v and %v", r.Usage, usage)
	}
}

func TestAWaitingCallIsRepeatedWithoutTheModel(t *testing.T) {
	c := start(t, calls("gated", ""), done)
	c.turn(ended, "<gated><completed>All done.")
	if body := c.sent(`"text":"written"`); strings.Contains(body, waitingText) {
		t.Errorf("the model heard of the wait: %s", body)
	}
}

func TestOutputThatOnlyLooksLikeWaitingIsNotRepeated(t *testing.T) {
	c := start(t, calls("echo", fmt.Sprintf(`{"text":"%s, as approval 1234"}`, waitingText)), done)
	c.turn(ended, "<echo><completed>All done.")
}

func TestBadCallsGoBackToTheModel(t *testing.T) {
	cut := calls("crash", "")
	cut.CutOff = true
	c := start(t, calls("nothing", "", "crash", `{"a":`), cut, done)
	c.turn(acp.StopReasonMaxTokens, "<nothing><failed><crash><failed>")
	c.turn(ended, "All done.")
	c.sent("there is no tool called", "must be a JSON object", "your reply was cut off")
}

func TestTheLoopIsBounded(t *testing.T) {
	c := connect(t, modeltest.Func(t, func(modeltest.Request) modeltest.Turn { return calls("again", "") }))
	if err := c.open(); err != nil {
		t.Fatal(err)
	}
	c.turn(acp.StopReasonMaxTurnRequests, strings.Repeat("<again><failed>", maxRequests))
}

func TestCancellingLeavesAChatThatGoesOn(t *testing.T) {
	c := start(t, calls("hang", "", "crash", ""), modeltest.Turn{Text: "I think", Hang: true}, done)
	c.stopAt = "<hang>"
	c.turn(acp.StopReasonCancelled, "<hang><failed>")
	c.stopAt = "think"
	if _, usage := c.turn(acp.StopReasonCancelled, "I think"); !usage.Uncounted || usage.Cost != nil {
		t.Errorf("a reply that was broken off took %v", usage)
	}
	c.turn(ended, "All done.")
	c.sent("may or may not have taken effect", "not done: the user stopped the turn", "I think")
}

func TestAModelsFailureIsExplainedAndLeavesNoTrace(t *testing.T) {
	c := start(t, modeltest.Turn{Status: 400, Text: "prompt is too long"}, done)
	if _, err := c.try(acp.TextBlock("war and peace")); err == nil || !strings.Contains(err.Error(), "prompt is too long") ||
		!strings.Contains(err.Error(), "start a new chat") {
		t.Errorf("got %v", err)
	}
	c.turn(ended, "All done.")
	if body := c.sent(); strings.Contains(body, "war and peace") {
		t.Errorf("the refused prompt was sent again: %s", body)
	}
}

func TestAServerThatDiesIsStartedAgain(t *testing.T) {
	c := start(t, calls("crash", "", "echo", `{"text":"back"}`), done)
	c.turn(ended, "<crash><failed><echo><completed>All done.")
	c.sent("was lost during this call", `{"text":"back","type":"text"}`)
}

func TestSeveralServers(t *testing.T) {
	c := connect(t, modeltest.New(t, calls("my_web_echo", `{"text":"far"}`), done))
	if err := c.open(stdio("nbkeel", "broken")); err == nil || !strings.Contains(err.Error(), "no token was given") {
		t.Errorf("got %v", err)
	}
	if err := c.open(stdio("nbkeel", "tools"), stdio("github", "broken"), stdio("my web", "tools")); err != nil {
		t.Fatal(err)
	}
	c.turn(ended, "(the MCP server github did not start: no token was given; its tools are left out)\n\n<my_web_echo><completed>All done.")
	c.sent(`"name":"echo"`, `{"text":"far","type":"text"}`)
}

func TestLongToolNamesStayApart(t *testing.T) {
	b, long := &toolbox{byName: map[string]tool{}}, strings.Repeat("x", 70)
	b.add(long+"a", tool{Tool: &mcp.Tool{}})
	b.add(long+"b", tool{Tool: &mcp.Tool{}})
	if first, second := b.offered[0].Name, b.offered[1].Name; first == second || max(len(first), len(second)) > 64 {
		t.Errorf("got %s and %s", first, second)
	}
}

func TestALongHistoryLosesItsOldestResults(t *testing.T) {
	history := []model.Message{{Text: "the task"}}
	for range 5 {
		history = append(history, model.Message{ToolResults: []model.ToolResult{{Text: strings.Repeat("x", 90_000)}}})
	}
	shorten(history)
	var kept []bool
	for _, m := range history[1:] {
		kept = append(kept, len(m.ToolResults[0].Text) == 90_000)
	}
	if got := fmt.Sprint(history[0].Text, kept); got != "the task[false false false true true]" {
		t.Error(got)
	}
}
