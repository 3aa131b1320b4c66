//go:build unix

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

// withModel makes lab:m the default. A usual turn takes 110 tokens and costs $0.12.
func (p *project) withModel(more string, turns ...modeltest.Turn) *modeltest.Server {
	server := modeltest.New(p.t, turns...)
	p.userSettings(fmt.Sprintf("[personas.keel]\nmodel = 'lab:m'\nsystem = 'Be plain.'\n[providers.lab]\nurl = %q\nretries = 0\n"+
		"prices.m = {input = 1000, output = 2000}\n%s", server.URL, more))
	return server
}

func (p *project) flowOf(name string, cells ...string) {
	p.write(name, "name: "+strings.TrimSuffix(name, ".anb")+"\ncells:\n- "+strings.Join(cells, "\n- ")+"\n")
}

func (p *project) agent(name string) *project {
	copied := *p
	copied.env = append(append([]string{}, p.env...), "NBKEEL_AGENT="+name)
	return &copied
}

func TestPromptCellRepairsAnAnswerAndPaysForFailures(t *testing.T) {
	p := newProject(t)
	p.flowOf("f.anb", `{id: about, type: context, config: {text: Prices are in euros.}}`,
		`{id: q, type: prompt, depends_on: [about], config: {prompt: How many, system: Count well., effort: 2, max_tokens: 77, `+
			`schema: {type: object, required: [n], properties: {n: {type: integer}}}}}`)
	p.setenv("PATH=" + t.TempDir())
	contains(t, p.run(2, "flow", "run", "f.anb").output(), "line 4", "[personas.keel]")

	wrong := modeltest.Turn{Text: `{"n": "two"}`}
	server := p.withModel("", wrong, modeltest.Turn{Text: "Here:\n```json\n{\"n\": 2}\n```"}, wrong,
		wrong, wrong, modeltest.Turn{Text: `{"n": 2}`, CutOff: true},
		modeltest.Turn{Text: "So far", Hang: true})
	p.json(0, "flow", "run", "f.anb").is("cells.1.output.n", "2").is("total_tokens", "220").is("total_cost", "0.24")
	contains(t, server.Requests()[0].Body, "Be plain.", "Count well.", "Prices are in euros.", "Effort: 2", "77")
	contains(t, server.Requests()[1].Body, "two", "integer", "can't be used")
	contains(t, p.json(1, "flow", "run", "f.anb").is("total_tokens", "330").text("failure.message"), "fits the schema")
	contains(t, p.json(1, "flow", "run", "f.anb").is("total_tokens", "110").text("failure.message"), "cut off")

	p.flowOf("slow.anb", `{id: q, type: prompt, config: {prompt: Tell me all about the prices, model: "lab:m"}}`)
	id := p.json(4, "flow", "run", "slow.anb", "--detach").text("run_id")
	eventually(t, "the model is asked", func() bool { return len(server.Requests()) == 7 })
	stopped := p.json(0, "flow", "cancel", id).is("cost_unknown", "")
	equal(t, stopped.number("total_tokens") > 0, true)
}

func TestDelegateIsGatedAndKeepsToItsPrincipalsRules(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 1")
	edit := func(source string) modeltest.Turn {
		return modeltest.Turn{
			Text: "Editing.", Calls: []modeltest.Call{
				{Name: "notebook_edit", Input: fmt.Sprintf(`{"path": "a.ipynb", "cell_id": "c0", "new_source": %q}`, source)},
			},
		}
	}
	server := p.withModel("[[rules]]\nagent = 'intern'\npath = 'a.ipynb'\ndecision = 'deny'", edit("rate = 2"),
		modeltest.Turn{Text: "It is 2."}, edit("rate = 3"), modeltest.Turn{Text: "No."})
	p.flowOf("f.anb", `{id: d, type: agent_delegate, config: {task: Double the rate}}`)
	run := p.start("flow", "run", "f.anb")
	id := p.asked().is("agent", "keel").text("id")
	eventually(t, "the run tells of it", func() bool { return strings.Contains(run.stderr.String(), id) })
	p.answer("apply", "allow")
	contains(t, run.wait(0).stdout.String(), "It is 2.", "220 tokens", "$0.24")
	lacks(t, run.stdout.String(), "Editing.")

	p.agent("intern").run(0, "flow", "run", "f.anb")
	contains(t, server.Requests()[3].Body, "a rule in the settings denies")
	contains(t, p.read("a.ipynb"), "rate = 2")
}

func TestPersonaProcessGetsNoCredentialAndAPlannerChangesNothing(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print(len('${credentials.KEY}'))")
	p.notebook("b.ipynb", "pasted = 'twelve-chars'")
	p.write("agent.sh", fmt.Sprintf("env > env.txt\n%q run a.ipynb > ran.txt 2>&1 < /dev/null\n%[1]q read b.ipynb c0 > read.txt < /dev/null\nexec %q %q",
		binary, python, filepath.Join(repo, "e2e", "testdata", "bare_agent.py")))
	p.userSettings("personas.sam.command = ['sh', 'agent.sh']\n[[rules]]\ndecision = 'allow'")
	p.setenv("NBKEEL_SECRET_KEY=twelve-chars", "NBKEEL_TOKEN=the-persons-token")
	p.flowOf("f.anb", `{id: d, type: agent_delegate, config: {task: Run it, agent_id: sam}}`)
	p.run(0, "flow", "run", "f.anb")
	lacks(t, p.read("env.txt"), "twelve-chars", "the-persons-token")
	contains(t, p.read("env.txt"), "NBKEEL_FLOW_DEPTH=1")
	equal(t, p.printed("a.ipynb", 0), "12\n")
	contains(t, p.read("read.txt"), "pasted = '[redacted KEY]'")

	contains(t, p.run(2, "flow", "plan", "Anything", "--agent", "sam").output(), "no valid flow in 4 answers")
	contains(t, p.read("ran.txt"), "only asked a question")
}

func TestAnMCPServerGetsOnlyTheCredentialsThatItsSettingsName(t *testing.T) {
	p := newProject(t)
	p.write("server.sh", fmt.Sprintf("env >> env.txt\nexec %q %q", python, filepath.Join(repo, "e2e", "testdata", "mcp_server.py")))
	p.withModel("[mcp_servers.marks]\ncommand = ['sh', 'server.sh']\nenv = {MARK = 'marked', GIVEN = '${credentials.OWN}'}", modeltest.Turn{Text: "Done."})
	p.setenv("NBKEEL_SECRET_OWN=its-own-key", "NBKEEL_SECRET_OTHER=another-key", "NBKEEL_TOKEN=the-persons-token")
	p.flowOf("f.anb", `{id: mark, type: tool_call, config: {tool: marks/mark}}`, `{id: d, type: agent_delegate, config: {task: Rest}}`)
	p.run(0, "flow", "run", "f.anb")
	contains(t, p.read("env.txt"), "GIVEN=its-own-key")
	lacks(t, p.read("env.txt"), "another-key", "the-persons-token")
}

func TestAnInnerFlowGoesOnAfterTheOuterOneCrashed(t *testing.T) {
	p := newProject(t)
	server := p.withModel("", modeltest.Turn{Text: "once"})
	p.flowOf("inner.anb", `{id: q, type: prompt, config: {prompt: Say}}`, `{id: ok, type: checkpoint, depends_on: [q]}`)
	p.flowOf("outer.anb", `{id: sub, type: tool_call, config: {tool: flow run, arguments: {flow: inner.anb}}}`)
	outer, inner := p.start("flow", "run", "outer.anb"), ""
	eventually(t, "the inner run waits", func() bool {
		inner = p.json(0, "flow", "runs", "--status", "paused").text("runs.0.run_id")
		return inner != ""
	})
	outer.signal(syscall.SIGKILL)
	outer.wait(-1)
	p.run(0, "flow", "gate", inner, "ok", "approve")
	p.json(0, "flow", "run", "outer.anb").is("cells.0.output.run_id", inner)
	equal(t, len(server.Requests()), 1)
}

func TestToolCells(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 1", "print(rate)")
	p.userSettings(fmt.Sprintf("[mcp_servers.marks]\ncommand = [%q, %q]\nenv.MARK = 'marked'\n[[rules]]\ntool = 'apply'\ndecision = 'ask'",
		python, filepath.Join(repo, "e2e", "testdata", "mcp_server.py")))
	call := func(id, config string) string { return "{id: " + id + ", type: tool_call, config: {" + config + "}}" }
	p.flowOf("bad.anb", call("a", "tool: marks/mark"), call("b", "tool: marks/erase"), call("c", "tool: dance"), call("d", "tool: approvals_list"),
		call("e", "tool: run, arguments: {path: a.ipynb, detach: true}"), call("f",
			"tool: notebook_read, arguments: {path: a.ipynb, colour: red}"), call("g", "tool: status"))
	contains(t, p.run(2, "flow", "run", "bad.anb").output(), `no tool "erase"`, `no tool "dance"`,
		"only a person", `"detach"`, `"colour"`, "needs the argument path")
	equal(t, p.exists("marked"), false)

	p.flowOf("f.anb", call("mark", "tool: marks/mark"), call("first", "tool: cells_run, arguments: {path: a.ipynb}"),
		call("edit", "tool: notebook_edit, arguments: {path: a.ipynb, cell_id: c0, new_source: 'rate = {{ 1 + 1 }}'}"),
		call("look", "tool: verify, may_fail: true, arguments: {path: a.ipynb}"), call("fail", "tool: eval, arguments: {path: a.ipynb, code: 1/0}"))
	running := p.start("flow", "run", "f.anb", "--json")
	p.answer("apply", "allow")
	run := running.wait(1).json().is("cells.0.output", "marked").is("cells.2.output.changed", "true")
	equal(t, run.at("cells").each("status"), []string{"completed", "completed", "completed", "completed", "failed"})
	contains(t, run.text("failure.message"), "ZeroDivisionError")

	p.notebook("a.ipynb", hold("slow"))
	p.flowOf("slow.anb", call("run", "tool: run, may_fail: true, arguments: {path: a.ipynb}"))
	id := p.json(4, "flow", "run", "slow.anb", "--detach").text("run_id")
	p.await("slow")
	p.json(0, "flow", "cancel", id).is("status", "failed")
	contains(t, p.read("a.ipynb"), "KeyboardInterrupt")
}

func TestFlowThatStartsItselfIsStopped(t *testing.T) {
	p := newProject(t)
	p.flowOf("self.anb", `{id: again, type: tool_call, config: {tool: flow_run, arguments: {flow: self.anb}}}`)
	contains(t, p.run(1, "flow", "run", "self.anb").output(), "the limit is 8")
}

func TestPlanIsRepairedStoredAndEstimated(t *testing.T) {
	p := newProject(t)
	const good = "name: poems\nvariables: {topics: [rain, snow]}\nbudget: {usd: 1}\ncells:\n" +
		"- {id: each, type: loop, config: {over: .vars.topics, cells: [{id: poem, type: prompt, config: {prompt: 'On {{ .item }}', max_tokens: 50}}]}}\n"
	server := p.withModel("", modeltest.Turn{Text: strings.Replace(good, "loop", "spiral", 1)},
		modeltest.Turn{Text: good + "- {id: t, type: tool_call, config: {tool: publish}}"}, modeltest.Turn{Text: "Sure:\n```yaml\n" + good + "```\nEnjoy."},
		modeltest.Turn{Text: good}, modeltest.Turn{Text: "a"}, modeltest.Turn{Text: "b"})
	planned := p.json(0, "flow", "plan", "Write poems", "--agent", "lab:m", "--effort", "7", "--context", "It is winter", "-o", "poems.anb")
	planned.is("status", "draft").is("spec.model", "lab:m").is("planning.repairs", "2").is("planning.tokens", "330")
	contains(t, server.Requests()[0].Body, "Write poems", "Effort: 7", "It is winter", "gate_message", "verify(")
	contains(t, server.Requests()[2].Body, "line 5", "spiral", "line 6", "publish")
	contains(t, p.run(3, "flow", "plan", "Again", "-o", "poems.anb").output(), "there already")
	contains(t, p.run(0, "flow", "plan", "Again", "--agent", "atlas").output(), "no persona atlas, so keel plans", "agent_id: keel")

	guess := p.json(0, "flow", "estimate", "poems.anb").is("cells.0.times.high", "2").is("cells.0.measured", "false").is("verdict", "may_exceed")
	equal(t, guess.number("tokens.low") < 220 && guess.number("tokens.high") > 220, true)
	run := p.json(0, "flow", "run", "poems.anb").is("notebook_id", planned.text("id"))
	p.json(0, "flow", "estimate", planned.text("id")).is("cost.low", "0.24").is("cost.high",
		"0.24").is("verdict", "within").is("measured_in", run.text("run_id"))
	contains(t, p.run(0, "flow", "estimate", "poems.anb", "--var", "topics=[1,2,3,4,5,6,7,8,9,10]").output(), "1,100 tokens, $1.2000", "over its budget of $1")

	p.flowOf("vague.anb", `{id: d, type: agent_delegate, config: {task: List, model: '{{ "lab:" + "other" }}'}}`,
		`{id: each, type: loop, depends_on: [d], config: {over: .cells.d, cells: [{id: q, type: prompt, config: {prompt: Say}}]}}`)
	contains(t, p.run(0, "flow", "estimate", "vague.anb").output(), "how much the persona of d", "the price of lab:other", "how many turns each")
}

func TestAgentsFlowIsShownBoundAndHeldToRulesAndBudgets(t *testing.T) {
	p := newProject(t)
	const text = "name: f\nvariables: {n: 1}\nbudget: {usd: 1}\ncells: [{id: say, type: result, config: {text: first}}]"
	p.write("f.anb", text)
	running := p.persona().start("flow", "run", "f.anb", "--var", "n=7", "--json")
	asked := p.asked()
	contains(t, asked.text("shown"), "text: first", `"n":"7"`)
	p.write("f.anb", strings.Replace(text, "first", "second", 1))
	p.settle(asked, "allow")
	contains(t, p.answer("flow run", "allow").text("shown"), "text: second")
	run := running.wait(0).json()
	running = p.persona().start("flow", "replay", run.text("run_id"))
	contains(t, p.answer("flow replay", "allow").text("shown"), "text: second", `{"n":7}`)
	running.wait(0)

	intern := p.agent("intern")
	p.write("rich.anb", strings.Replace(text, "usd: 1", "usd: 9", 1))
	for _, args := range [][]string{
		{"run", "f.anb", "--budget", "2"}, {"replay", run.text("run_id"), "--file", "rich.anb"}, {"save", "rich.anb", "--id", run.text("notebook_id")},
	} {
		contains(t, intern.run(3, append([]string{"flow"}, args...)...).output(), "only a person can loosen the budget of $1")
	}
	intern.run(0, "flow", "run", "f.anb", "--budget", "0.5")

	p.userSettings("[[rules]]\npath = 'f.anb'\ndecision = 'deny'\n[[rules]]\ntool = 'fetch'\ndecision = 'deny'\n[services.api]\nurl = '" +
		modeltest.New(t).URL + "'")
	for _, args := range [][]string{{"run", "f.anb"}, {"get", run.text("notebook_id")}, {"replay", run.text("run_id")}} {
		contains(t, intern.run(3, append([]string{"flow"}, args...)...).output(), "a rule in the settings denies")
	}
	p.flowOf("out.anb", `{id: get, type: service_call, config: {service: api}}`)
	contains(t, intern.run(1, "flow", "run", "out.anb").output(), "denies intern this fetch")
}
