//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

// tabTo moves the focus to an element with the Tab key alone.
func (w *webTab) tabTo(selector string) {
	w.t.Helper()
	w.text(selector)
	for range 60 {
		if w.eval("document.activeElement === "+element(selector)).text("") == "true" {
			return
		}
		w.press(kb.Tab)
	}
	w.t.Fatalf("Tab does not reach %s", selector)
}

func (w *webTab) pressByKeys(selector string) {
	w.t.Helper()
	w.tabTo(selector)
	w.press(kb.Enter)
}

func (w *webTab) ctrlEnter() {
	w.t.Helper()
	w.keys("Ctrl", kb.Enter)
}

// secondClick is the second half of a double click, on an element that is ready for a first. It returns how many forms that sent.
func (w *webTab) secondClick(selector string) int {
	w.t.Helper()
	x, y := w.aim(selector)
	w.script(`window.sent = 0; addEventListener("submit", () => sent++, true)`)
	w.do(chromedp.MouseClickXY(float64(x), float64(y), chromedp.ClickCount(2)))
	return w.eval("window.sent").number("")
}

func TestWebPlansWhileYouAreAwayAndRevisesWhatWasSentBack(t *testing.T) {
	costly(t)
	p := newProject(t)
	turns := make(chan modeltest.Turn, 1)
	defer close(turns)
	model := modeltest.Func(t, func(modeltest.Request) modeltest.Turn { return <-turns })
	p.userSettings(fmt.Sprintf("[personas.keel]\nmodel = 'lab:m'\n[providers.lab]\nurl = %q\nretries = 0", model.URL))
	w := p.ui()
	w.open("/flows")
	w.fill("#plan [name=prompt]", "Greet <b>me</b>")
	w.fill("#plan [name=agent]", "lab:m")
	w.click("#plan button")
	eventually(t, "the planner is asked", func() bool { return len(model.Requests()) == 1 })
	w.open("/")
	w.open("/flows")
	w.sees(".plan", "Greet <b>me</b>")
	w.shots("flows-planning")
	turns <- modeltest.Turn{Status: 400, Text: "not today"}
	w.sees(".plan", "not today")
	w.shots("flows-unplanned")
	turns <- modeltest.Turn{Text: greeting("Hi")}
	w.click(".plan [value=again]")
	w.click(`#flows a[href^="/flows/nb_"]`)

	w.pressByKeys("#submit-flow")
	w.sees("#verdict", "Submitted")
	equal(t, w.secondClick("#approve-flow"), 0)
	w.tabTo("#review [name=note]")
	w.press("Be formal")
	w.expect("400")
	w.ctrlEnter()
	w.sees("#messages", "no key gives this answer")
	w.pressByKeys("#send-back")
	w.sees("#verdict", "Sent back")
	w.shots("flow-sent-back")
	w.gives("the same planner is offered", element("#revise [name=agent]")+".value", "lab:m")
	turns <- modeltest.Turn{Text: greeting("Good morning")}
	w.pressByKeys("#revise button")
	w.sees("#revision", "Good morning")
	contains(t, model.Requests()[2].Body, "Be formal", "text: Hi")
	w.sees("#verdict", "Revised for: Be formal")
	w.shots("flow-revised")

	w.pressByKeys("#edit")
	w.fill("#flow-editor textarea", "cells: [")
	w.expect("422")
	w.ctrlEnter()
	w.sees("#messages", "line 1")
	w.fill("#flow-editor textarea", greeting("Good day"))
	w.sees("#flow-line", "Line 4")
	w.shots("flow-edit")
	w.ctrlEnter()
	w.sees("#cell-say", "Good day")
	w.script(`fetch(document.getElementById("download").href).then(answer => window.saved = answer.headers.get("Content-Disposition"))`)
	w.until("it is saved by its name", `/greeting\.anb/.test(window.saved)`)
	p.write("downloaded.anb", w.api.pageAt(w.eval(element("#download")+`.getAttribute("href")`).text("")))
	contains(t, p.run(0, "flow", "run", "downloaded.anb").output(), "Good day")
	w.pressByKeys("#approve-flow")
	w.pressByKeys("#start button")
	w.sees(".result", "Good day")
	w.click("#about h1 a")
	w.click("#delete button")
	w.sees("#messages", "Deleted greeting")
}

func TestWebApprovesOnlyTheTextThatWasOpenedAndOffersTheFix(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.withModel("", saying("Wet")...)
	const broken = "# Mine\r\nname: poems\r\nvariables: {topics: [rain]}\r\ncells:\r\n" +
		"- {id: each, type: loop, config: {over: .vars.topics, cells: [{id: poem, type: prompt, config: {prompt: 'On {{ .item }}'}}]}}\r\n" +
		"- {id: say, type: result, depends_on: [each], config: {text: '{{ .cells.each.first }}'}}\r\n"
	p.write("f.anb", broken)
	id := p.json(0, "flow", "review", "f.anb", "submit").text("id")
	w := p.ui()
	w.open("/flows/" + id)
	w.fill(`#start [name="var.topics"]`, "[1, 2, 3]")
	w.sees("#estimate", "3 times")
	w.fill(`#start [name="var.topics"]`, "[1,")
	w.sees("#estimate", "the variable topics can't be")

	p.write("f.anb", strings.Replace(broken, "On ", "About ", 1))
	w.sees("#cell-poem", "About")
	w.expect("409")
	w.click("#approve-flow")
	w.sees("#messages", "has changed since you opened")
	w.shots("flow-unread")
	w.click("#unread a")
	w.until("the page is opened anew", element("#unread")+" === null && "+element("#approve-flow")+" !== null")
	w.click("#approve-flow")
	w.click("#start button")
	w.sees("#failure", "cell say")

	p.write("f.anb", "cells: [")
	w.sees("#failure", "can't be used")
	p.write("f.anb", broken)
	w.click("#fix a")
	w.fill("#flow-editor textarea", strings.NewReplacer("\r", "", "On ", "About ", ".first", "[0]").Replace(broken))
	w.click("#flow-editor button")
	w.sees("#now", ".cells.each[0]")
	equal(t, p.read("f.anb"), strings.NewReplacer("On ", "About ", ".first", "[0]").Replace(broken))
	w.sees("#resume", "Resume with the old text")
	w.shots("run-fixed")
	w.pressByKeys("#fixed button")
	w.sees(".result", "Wet")
	lacks(t, w.text("#run"), "earlier text")
	w.open("/flows")
	w.sees("#flow-"+id, "draft")
}

func TestWebGivesOneAnswerToTheGateThatWasShown(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.flowOf("f.anb", `{id: list, type: note, config: {value: [1, 2]}}`, `{id: first, type: checkpoint, config: {gate_message: Begin}}`,
		`{id: second, type: checkpoint, depends_on: [list, first], config: {gate_message: Send, value: "{{ .cells.list }}"}}`,
		`{id: say, type: result, depends_on: [second], config: {text: "Sent {{ .cells.list }}"}}`)
	run := p.json(4, "flow", "run", "f.anb").text("run_id")
	w := p.ui()
	w.open("/runs/" + run)
	lacks(t, w.text(".gate"), "Edit")
	w.click(".gate [value=approve]")
	w.sees(".gate", "Send")
	equal(t, w.secondClick(".gate [value=approve]"), 0)

	w.pressByKeys(".gate .edit summary")
	w.sees(".gate .edit", "It goes to say")
	w.tabTo(".gate .edit [name=as]")
	w.expect("400")
	w.press(kb.Enter)
	w.sees("#messages", "no key gives this answer")
	w.press(kb.Escape)
	w.sees("#messages:empty", "")
	w.tabTo(".gate .edit [name=note]")
	w.press("I object")
	w.ctrlEnter()
	w.sees("#messages", "no key gives this answer")
	w.pressByKeys(".gate .edit summary")
	w.pressByKeys(".gate .reject summary")
	w.tabTo(".gate .reject textarea")
	w.press("Too few")
	w.ctrlEnter()
	w.sees("#failure", "rejected it at the gate second: Too few")
	lacks(t, w.text("#run"), "failed")
	w.shots("run-rejected")
	for _, page := range []string{"/", "/flows", "/flows/f.anb"} {
		contains(t, w.api.pageAt(page), `class="state rejected"`)
		lacks(t, w.api.pageAt(page), "failed")
	}

	w.pressByKeys("#resume button")
	w.sees(".gate", "Too few")
	w.click(".gate .edit summary")
	w.fill(".gate [name=value]", "[1, 2, 3]")
	w.shots("run-asked-again")
	w.pressByKeys(".gate [value=edit]")
	w.sees(".result", "Sent [1,2,3]")

	w.open("/runs/" + p.json(4, "flow", "run", "f.anb").text("run_id"))
	w.pressByKeys("#cancel button")
	w.sees("#about", "cancelled")
	w.open("/flows")
	contains(t, w.text("#recent"), "cancelled")
	lacks(t, w.text("#flows"), "failed")
}

func TestWebEditsOnlyFlowsAndOnlyAsTheyWereShown(t *testing.T) {
	p := newProject(t)
	p.write("risk/f.anb", greeting("first"))
	p.write("risk/private.txt", "not a flow")
	check(t, os.Symlink("private.txt", p.path("risk/link.anb")))
	server := p.serveAPI()
	token := func(role, workspace string) api {
		return server.as(p.newToken(role, "--workspace", workspace, "--name", role+workspace))
	}
	editor, viewer, other := token("editor", "risk"), token("viewer", "risk"), token("admin", "sales")
	const page = "/flows/edit?flow=f.anb"
	form := []string{"flow", "f.anb", "hash", editor.hidden(page, "hash"), "text", greeting("second")}
	viewer.visitPage(403, "GET "+page, nil)
	viewer.submit(403, "/flows/edit", form...)
	other.submit(404, "/flows/edit", form...)
	id := path.Base(editor.submit(200, "/flows/edit", form...))
	editor.submit(409, "/flows/edit", append(form[:4:4], "text", greeting("third"))...)
	equal(t, viewer.pageAt("/flows/download?flow="+id), greeting("second"))
	other.visitPage(404, "GET /flows/download?flow="+id, nil)
	editor.submit(403, "/flows/revise", "flow", id, "sum", editor.call(200, "GET /notebooks/"+id, "").text("hash"), "prompt", "Anything")
	viewer.submit(403, "/flows/delete", "flow", id)

	p.write("risk/broken.anb", "name: mine\ncells: [")
	broken, _ := editor.visitPage(422, "GET /flows/broken.anb", nil)
	contains(t, broken, "it is not YAML", "name: mine\ncells: [</textarea>")

	for _, name := range []string{"private.txt", "link.anb"} {
		viewer.visitPage(404, "GET /flows/download?flow="+name, nil)
	}
	named := editor.call(200, "POST /ops/flow/save", fmt.Sprintf(`{"flow": "private.txt", "source": %q}`, greeting("mine"))).text("id")
	editor.submit(200, "/flows/edit", "flow", named, "hash", editor.hidden("/flows/edit?flow="+named, "hash"), "text", greeting("other"))
	contains(t, viewer.pageAt("/flows/download?flow="+named), "other")
	equal(t, p.read("risk/private.txt"), "not a flow")
}

func TestWebRunsTheExampleByKeysAlone(t *testing.T) {
	costly(t)
	w := exampleFlows(t).ui()
	w.open("/flows")
	w.pressByKeys(`a[href="/flows/data-quality.anb"]`)
	w.text("#start")
	w.shots("example-flow")
	w.pressByKeys("#start button")
	w.sees(".gate", "has no region")
	w.shots("example-gate")
	w.pressByKeys(".gate [value=approve]")
	w.sees(".result", "22 of 24 orders")
	w.pressByKeys("#mark button")
	w.sees("#about", "baseline")
	w.pressByKeys("#replay summary")
	w.tabTo(`#replay [name="var.times_median"]`)
	w.press("20" + kb.Enter)
	w.sees(".gate", "has no region")
	w.pressByKeys(".gate [value=approve]")
	w.sees(".result", "23 of 24 orders")
	w.pressByKeys("[data-cell=outliers]")
	w.sees("#trace", "statistics.median")
	w.pressByKeys("#compare")
	w.sees("#variables", "10 → 20")
	w.shots("example-diff")
}

func TestWebStopsAPlanForItsSenderAlone(t *testing.T) {
	p := newProject(t)
	model := p.withModel("", modeltest.Turn{Text: "name", Hang: true})
	server := p.serveAPI()
	sender, other := server.as(p.newToken("operator", "--name", "sender")), server.as(p.newToken("operator", "--name", "other"))
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		form := strings.NewReader("prompt=Greet")
		_ = sender.with("Nbkeel-Page", "1", "Content-Type", "application/x-www-form-urlencoded").send("POST /flows", form).Body.Close()
	}()
	eventually(t, "the planner is asked", func() bool { return len(model.Requests()) == 1 })
	stop := regexp.MustCompile(`/flows/plans/\w+`).FindString(sender.pageAt("/flows"))
	lacks(t, other.pageAt("/flows"), "Greet")
	other.submit(404, stop, "do", "drop")
	sender.submit(200, stop, "do", "drop")
	<-answered
	contains(t, sender.pageAt("/flows"), "No flows yet")
}
