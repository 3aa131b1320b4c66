//go:build unix

package e2e

import (
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

func TestWebPageKeepsTheTextOfAWithdrawnRequest(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.userSettings(askAlways)
	w := p.ui()
	ask := func(source string) string {
		return p.as("ann", 4, "edit", "a.ipynb", "c0", "--source", source, "--json").json().text("approval.id")
	}
	id := ask("x = 2")
	w.open("/approvals")
	w.click("#approval-" + id + " summary")
	w.fill("#approval-"+id+" textarea", "x = 3")
	p.run(0, "approvals", "deny", id)
	w.sees("[data-gone]", "no longer waits")
	w.press(" # mine")
	w.eval(element("[data-gone] textarea")+".value").is("", "x = 3 # mine")
	w.lacks("[data-gone] form button:enabled")

	// Another answer to the same request is no loss of text.
	card := "#approval-" + ask("x = 4")
	w.fill(card+" [name=reason]", "second thoughts")
	w.shots("approval-withdrawn")
	w.click(card + " button.primary")
	w.sees("#said", "You allowed")
	w.sees("main", "Nothing waits")
	w.click("[data-gone] .gone button")
	w.lacks("[data-gone], .approval")
}

func TestWebPageTakesADoubleClickForOne(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	server := modeltest.New(t, modeltest.Turn{Text: "Still thinking, and not yet at the end of it", Hang: true})
	p.keelOn(server, "")
	w := p.ui()
	w.open("/chat/a.ipynb")
	w.fill("#chat-text", "Hello")

	// A second click is at its worst when it comes just after Stop has taken the place of Send.
	w.script(`window.sent = [];
		addEventListener("submit", event => event.target.matches("[aria-busy]") && sent.push(event.target.id));
		addEventListener("nbkeel:shown", () => {
			const stop = document.getElementById("chat-stop");
			if (!stop || "reachable" in window) return;
			const {x, y, width, height} = stop.getBoundingClientRect();
			window.reachable = document.elementFromPoint(x + width / 2, y + height / 2) === stop;
			stop.dispatchEvent(new MouseEvent("click", {detail: 2, bubbles: true, cancelable: true}));
		})`)
	x, y := w.aim("#chat-send")
	w.clickAt(x, y, 2)
	w.sees("#chat-log", "Still thinking")
	w.eval(`[sent.join(), reachable, document.querySelectorAll(".chat-question").length]`).is("", `["chat-form",false,1]`)
	w.sees(".chat-facts", "at work")
	w.click("#chat-stop")
	w.sees(".chat-facts", "stopped")
}

func TestWebPageTakesWhatFollowsAnAnswerForAMessage(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 0.2")
	p.keelOn(modeltest.New(t, editOfRate("I'll change it."), modeltest.Turn{Text: "It is changed."}), "")
	w := p.ui()
	w.openNotebook()
	w.click("label:has(#side-chat)")
	w.fill("#chat-text", "Raise the rate")
	const asksToStay = `!dispatchEvent(new Event("beforeunload", {cancelable: true}))`
	w.eval(asksToStay).is("", "true")
	w.press("\r")
	w.click("#chat .approval button.primary")
	w.eval(asksToStay).is("", "false")
	w.press("run")
	w.sees("#chat-log", "It is changed.")
	w.press(" it")
	w.gives("the words are a message", element("#chat-text")+".value", "run it")
	equal(t, p.sources("a.ipynb"), []string{"rate = 0.22"})
}

func TestWebChatTakesAMessageWhileItsNotebookIsSlowToLoad(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 0.2")
	p.keelOn(modeltest.New(t, modeltest.Turn{Text: "The first answer."}, modeltest.Turn{Text: "The second answer."}), "")
	w := p.ui()
	w.openNotebook()
	w.click("label:has(#side-chat)")
	w.script(`const real = fetch;
		window.fetch = (url, options) => String(url).includes("/nb/") ? new Promise(() => {}) : real(url, options)`)
	for _, turn := range []string{"first", "second"} {
		w.fill("#chat-text", "My "+turn+" question")
		w.click("#chat-send")
		w.sees("#chat-log", "The "+turn+" answer.")
	}
}
