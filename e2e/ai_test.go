//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
	"github.com/nbkeel/nbkeel/jupyter"
)

const aiKey = "sk-cells-0a1b2c3d4e5f"

// withModels points every provider at a scripted server. Of its models, only local:priced has a price.
func (p *project) withModels(turns ...modeltest.Turn) *modeltest.Server {
	server := modeltest.New(p.t, turns...)
	p.setenv(server.Env()...)
	p.userSettings(fmt.Sprintf(`
[providers.local]
url = %q
key = "LOCAL_KEY"
retries = 0
prices.priced = {input = 2.0, output = 10.0}
[personas.sage]
command = [%q, %q]
`, server.URL, python, filepath.Join(repo, "e2e", "testdata", "bare_agent.py")))
	set := p.command("secret", "set", "LOCAL_KEY")
	set.Stdin = strings.NewReader(aiKey)
	p.launch(set).wait(0)
	return server
}

func saying(texts ...string) (turns []modeltest.Turn) {
	for _, text := range texts {
		turns = append(turns, modeltest.Turn{Text: text})
	}
	return turns
}

// messagesOf returns the texts of a request, after the system's.
func messagesOf(t *testing.T, r modeltest.Request) []string {
	return parse(t, r.Body).at("messages").each("content")[1:]
}

func TestAICellIsRecordedAndReplayed(t *testing.T) {
	p := newProject(t)
	server := p.withModels(saying("It is **four**.", "Nine.", "Nine, still.")...)
	p.notebook("nb.ipynb", "%load_ext jupyter_ai_magics", "n = 2", "%%ai local:priced\nSquare {n}.", "print('end')")
	ran := p.json(0, "run", "nb.ipynb").is("models.calls", "1").is("models.tokens", "110")
	equal(t, states(ran), "fresh fresh fresh fresh")
	equal(t, messagesOf(t, server.Requests()[0]), []string{"Square 2."})
	output := p.stored("nb.ipynb").at("cells.2.outputs").is("1", "").at("0").is("data.text/markdown", "It is **four**.")
	output.at("metadata.nbkeel.ai").is("v", "1").is("model", "local:priced").is("answer", "It is **four**.").
		is("usage", `{"cost_usd":"0.0003","tokens":110}`)

	contains(t, p.run(0, "log").output(), "110 tokens, $0.0003")
	contains(t, server.Requests()[0].Header.Get("Authorization"), aiKey)

	first := p.read("nb.ipynb")
	p.run(0, "kernel", "restart", "nb.ipynb")
	contains(t, p.run(0, "run", "nb.ipynb").output(), "1 recorded answer replayed at no cost")
	equal(t, p.read("nb.ipynb"), first)

	// A clone that another program has saved, on a machine with no settings and no key.
	clone := projectIn(t, t.TempDir(), t.Cleanup)
	resaved, err := json.Marshal(p.stored("nb.ipynb").raw)
	check(t, err)
	clone.write("nb.ipynb", string(resaved))
	clone.json(0, "verify", "nb.ipynb", "--cold").at("notebooks.0").is("verdict", "reproduced").is("models.replayed", "1").is("models.calls", "0")

	p.json(0, "edit", "nb.ipynb", "c1", "--source", "n = 3").is("stale", "c1c2")
	edited := p.read("nb.ipynb")
	report := p.json(1, "verify", "nb.ipynb", "--write").at("notebooks.0").is("verdict", "differs").is("cells.2.cause", "prompt").is("cells.3.verdict", "same")
	contains(t, report.text("cells.2.differences"), "the recorded answer is to another prompt")
	equal(t, p.read("nb.ipynb"), edited)

	contains(t, p.run(0, "run", "nb.ipynb", "--stale").output(), "Nine.", "1 model call: 110 tokens, $0.0003")
	p.json(0, "verify", "nb.ipynb").is("notebooks.0.models.calls", "0")
	p.json(1, "verify", "nb.ipynb", "--live", "--cold").at("notebooks.0").is("cells.2.cause", "model").is("models.calls", "1")
	equal(t, len(server.Requests()), 3)
}

func TestAIPromptsAndFormats(t *testing.T) {
	p := newProject(t)
	server := p.withModels(saying("```json\n{\"a\": 1}\n```", "```python\nx = 1\n```", "x^2", "<b>hi</b>", "Divide by one.", "By zero.")...)
	p.notebook("nb.ipynb", "row = {'k': 1.234}\nkey = '"+aiKey+"'[:]\n6 * 7",
		"%ai alias quick local:free",
		"%%ai quick -f json\n{row[k]:.1f} {{row}} {nobody} {\"a\": {\"b\": 1}} {key}",
		"assert _.data == {'a': 1}",
		"%%ai -f code local:free\n{Out[1]} of {In[2]}",
		"%%ai local:priced --format=math\nSquare.", "%%ai local:priced -f html\nGreet.", "len(row) / 0")
	contains(t, p.run(1, "run", "nb.ipynb").output(), "4 model calls: 440 tokens, cost unknown")
	equal(t, messagesOf(t, server.Requests()[0]), []string{`1.2 {row} {nobody} {"a": {"b": 1}} [redacted LOCAL_KEY]`})
	contains(t, messagesOf(t, server.Requests()[1])[0], "42 of ", "alias quick")
	p.stored("nb.ipynb").at("cells").is("2.outputs.0.data.application/json.a", "1").is("2.outputs.0.metadata.nbkeel.ai.model", "local:free").
		is("2.outputs.0.metadata.nbkeel.ai.usage.cost_usd", "").is("4.outputs.0.data.text/plain", "x = 1").
		is("5.outputs.0.data.text/latex", "$$x^2$$").is("6.outputs.0.data.text/html", "<b>hi</b>")
	p.json(0, "edit", "nb.ipynb", "c1", "--source", "%ai alias quick local:other").is("stale", "c1c2")

	contains(t, p.run(0, "eval", "nb.ipynb", "%ai fix quick").output(), "Divide by one.")
	contains(t, messagesOf(t, server.Requests()[4])[0], "len(row) / 0", "ZeroDivisionError")
	p.run(0, "eval", "nb.ipynb", "%%ai quick\n{Err[8]}")
	contains(t, messagesOf(t, server.Requests()[5])[0], "ZeroDivisionError")
	contains(t, p.run(0, "eval", "nb.ipynb", "%ai list").output(), "local:MODEL", "@sage", "alias quick: local:free")
	contains(t, p.run(0, "eval", "nb.ipynb", "%%ai @sage\nGreet {row}.").output(), "heard: ", "Greet {'k': 1.234}.", "tokens unknown, cost unknown")
	contains(t, p.run(1, "eval", "nb.ipynb", "%%ai quik\nGreet.").output(), "quik is no alias or persona")
	contains(t, p.run(1, "eval", "nb.ipynb", "%%ai quick\n{row[gone]}").output(), "{row[gone]} in the prompt can't be filled in")
}

func TestAIConversationIsRebuiltWithoutCalls(t *testing.T) {
	p := newProject(t)
	server := p.withModels(saying("One.", "Two.", "Three.", "Four.")...)
	p.write("nbkeel.toml", "[checkpoints]\ncount = 0\n")
	p.notebook("nb.ipynb", "%config AiMagics.max_history = 2", "%%ai local:free\nFirst.", "%%ai local:free\nSecond.", "%ai reset", "%%ai local:free\nThird.")
	p.run(0, "run", "nb.ipynb", "c0", "c1", "c2")
	equal(t, messagesOf(t, server.Requests()[1]), []string{"First.", "One.", "Second."})
	equal(t, states(p.json(0, "run", "nb.ipynb", "c3", "c4")), "fresh fresh")
	equal(t, messagesOf(t, server.Requests()[2]), []string{"Third."})
	whole := p.read("nb.ipynb")
	contains(t, p.run(0, "undo", "nb.ipynb").output(), "replay of 3 steps")
	p.run(0, "eval", "nb.ipynb", "%%ai local:free\nFourth.")
	equal(t, messagesOf(t, server.Requests()[3]), []string{"First.", "One.", "Second.", "Two.", "Fourth."})
	p.write("nb.ipynb", whole)
	p.json(0, "run", "nb.ipynb").is("models.calls", "0").is("models.replayed", "3").is("not_fresh", "0")
	p.json(0, "edit", "nb.ipynb", "c1", "--source", "%%ai local:free\nFirst of all.").is("stale", "c1c2")
}

func TestAICallsThatFailOrAreStopped(t *testing.T) {
	p := newProject(t)
	server := p.withModels(modeltest.Turn{Status: 401, Text: "bad key " + aiKey}, modeltest.Turn{Hang: true},
		modeltest.Turn{Text: "Yes."}, modeltest.Turn{Text: "No."}, modeltest.Turn{Hang: true})
	p.notebook("nb.ipynb", "%%ai local:priced\nWell?")
	p.json(0, "verify", "nb.ipynb", "--cold").is("notebooks.0.cells.0.verdict", "skipped")
	failed := p.json(1, "run", "nb.ipynb").is("cells.0.state", "unknown")
	contains(t, failed.text("error.hint"), "LOCAL_KEY")
	lacks(t, failed.text("")+p.read("nb.ipynb"), aiKey)

	run := p.start("run", "nb.ipynb", "--json")
	eventually(t, "the model is asked", func() bool { return len(server.Requests()) == 2 })
	run.signal(os.Interrupt)
	run.wait(1).json().is("status", "interrupted").is("models.calls", "1").is("models.cost", "")

	p.run(0, "run", "nb.ipynb")
	contains(t, p.run(0, "run", "nb.ipynb", "c0").output(), "No.")
	p.json(1, "run", "nb.ipynb", "c0", "--timeout", "500ms").is("status", "timeout")
}

func TestAICellRunByHand(t *testing.T) {
	p := newLabProject(t, plainLab)
	server := p.withModels(saying("Hello, Ada.")...)
	p.notebook("nb.ipynb", "who = 'Ada'", "%%ai local:priced\nGreet {who}.")
	b := p.tab("python3")
	p.settled()
	ask := func() *jupyter.Call {
		m := jupyter.Execute{Code: "%%ai local:priced\nGreet {who}.", CellID: "c1", History: true}.Message()
		m.Header.Username = "ada"
		return b.client.Go(m)
	}
	b.run("c0", "who = 'Ada'")
	b.finish(ask())
	b.run("", "assert _ == 'Hello, Ada.'")
	equal(t, messagesOf(t, server.Requests()[0]), []string{"Greet Ada."})

	p.run(0, "daemon", "stop")
	reply, err := ask().Wait(t.Context())
	check(t, err)
	contains(t, reply.ErrorValue, "it is not connected to this kernel")
}
