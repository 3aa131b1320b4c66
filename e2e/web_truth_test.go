//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

func TestWebStopReachesAJobOfAnEarlierTurn(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", hold("first"), "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"+hold("stubborn"))
	p.write("nbkeel.toml", "[limits]\ncall_seconds = 0.3\n")
	run := func(cell string) modeltest.Turn {
		return modeltest.Turn{Calls: []modeltest.Call{{Name: "cells_run", Input: `{"path": "a.ipynb", "cells": ["` + cell + `"]}`}}}
	}
	thinks := modeltest.Turn{Text: "Let me think about that, and about much more besides", Hang: true}
	p.keelOn(modeltest.New(t, run("c0"), modeltest.Turn{Text: "It is under way."}, thinks, run("c0"), modeltest.Turn{Text: "Once more."},
		run("c1"), thinks), "[[rules]]\ndecision = 'allow'")
	w := p.ui()
	send := func(text string) {
		w.until("a message can be sent", element("#chat-send")+" !== null")
		w.api.say(200, "a.ipynb", url.Values{"text": {text}})
	}
	idle := func() bool { return p.json(0, "kernel", "list").text("kernels.0.state") == "idle" }
	w.open("/chat/a.ipynb")
	send("run it")
	p.await("first")
	w.sees("#chat-busy", "still running in a.ipynb")
	send("and now?")
	w.sees(".chat-reply:last-of-type", "Let me think")
	w.click("#chat-stop")
	eventually(t, "the job of the first turn ends", idle)
	w.sees(".chat-reply:last-of-type", "stopped")

	send("again")
	w.sees("#chat-log", "Once more.")
	w.shots("chat-busy")
	w.click("#chat-busy button")
	eventually(t, "the button ends the job", idle)
	w.until("the notice has gone", element("#chat-busy")+" === null")

	send("the other one")
	p.await("stubborn")
	w.sees(".chat-reply:last-of-type", "Let me think")
	w.click("#chat-stop")
	w.sees(".chat-reply:last-of-type", "stopped")
	w.sees("#chat-busy", "still running")
	p.release("stubborn")
	w.until("the notice goes with the code", element("#chat-busy")+" === null")
}

func TestWebChatTakesCorrectedSettingsAndListsEarlierChats(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.notebook("b.ipynb", "x = 1")
	server := modeltest.New(t, modeltest.Turn{Status: http.StatusNotFound, Text: "no such model"}, modeltest.Turn{Text: "First answer."},
		modeltest.Turn{Text: "Second answer."}, modeltest.Turn{Text: "Third answer."})
	settings := func(model string) {
		p.write("nbkeel.toml", fmt.Sprintf("[providers.local]\nurl = %q\n[personas.keel]\nmodel = 'local:%s'\n", server.URL, model))
		p.run(0, "trust", "--yes")
	}
	settings("wrong")
	w := p.ui()
	w.open("/chat/a.ipynb")
	send := func(text, answer string) {
		w.until("a message can be sent", element("#chat-send")+" !== null")
		w.fill("#chat-text", text)
		w.click("#chat-send")
		w.sees("#chat-log", answer)
	}
	send("about outliers", "no such model")
	settings("right")
	send("again", "First answer.")
	contains(t, server.Requests()[1].Body, `"right"`)
	w.click("#chat-new button")
	w.sees("#chat-log", "Ask about this notebook")
	send("about taxes", "Second answer.")

	w.click("#chat-others summary")
	w.sees("#chat-others", "about outliers")
	w.shots("chat-others")
	w.click("#chat-others a")
	w.sees("#chat-log", "First answer.")
	w.click("#chat-resume button")
	send("and more", "Third answer.")
	contains(t, server.Requests()[3].Body, "about outliers")
	lacks(t, server.Requests()[3].Body, "about taxes")

	file := regexp.MustCompile(`\?chat=([\w.-]+)`).FindStringSubmatch(w.api.chatShows("a.ipynb", "about taxes"))[1]
	lacks(t, w.api.browse(200, "/chat/b.ipynb?chat="+file, nil), "about taxes")
	w.api.say(404, "b.ipynb", url.Values{"resume": {"1"}, "chat": {file}})
}

func TestWebEditsTheWholeCellOfAReplacement(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import math", "# the tax\nrate = 0.2\nbase = 100", "print(base * rate)")
	w, agent, replies := p.ui(), p.persona().connect(), make(chan string)
	go func() {
		replies <- agent.call("notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c1", "old_source": "0.2", "new_source": "0.3"}, false).text
	}()
	card := "#approval-" + p.asked().text("id")
	w.open("/approvals")
	w.sees(card, "@@ cell 1 (c1), code: source | # the tax")
	w.click(card + " summary")
	w.eval(element(card+" textarea")+".value").is("", "# the tax\nrate = 0.3\nbase = 100")
	w.fill(card+" textarea", "# the tax\nrate = 0.35\nbase = 100")
	w.click(card + " details button")
	<-replies
	equal(t, p.sources("a.ipynb")[1], "# the tax\nrate = 0.35\nbase = 100")

	p.userSettings(askAlways)
	edit := []string{"edit", "a.ipynb", "1", "--old", "100", "--new", "200", "--json"}
	id := p.as("ann", 4, edit...).json().text("approval.id")
	contains(t, p.run(0, "approvals", "list").output(), "@@ cell 1 (c1)")
	p.run(0, "approvals", "allow", id, "--source", "base = 300")
	p.as("ann", 0, edit...)
	equal(t, p.sources("a.ipynb")[1], "base = 300")
}

func TestWebReviewTellsWhatIsTrueNow(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 0.2", "import random\nprint(rate, random.random())", "print(rate)")
	p.run(0, "run", "a.ipynb")
	a, _ := p.uiAPI()
	p.as("ann", 0, "edit", "a.ipynb", "c0", "--source", "rate = 0.3")
	p.as("ann", 0, "run", "a.ipynb", "--stale")
	turn := p.lastTurn()
	p.run(0, "run", "a.ipynb", "c0", "c1", "c2")
	contains(t, a.browse(200, turn, url.Values{"do": {"undo"}}), "is undone")
	equal(t, p.sources("a.ipynb")[0]+" "+p.printed("a.ipynb", 2), "rate = 0.2 0.2\n")
	equal(t, states(p.json(0, "status", "a.ipynb")), "fresh stale fresh")
	contains(t, p.run(0, "eval", "a.ipynb", "rate").output(), "0.2")
	contains(t, a.browse(200, "/review", nil), ">undone<")

	p.run(0, "redo", "a.ipynb")
	check(t, os.Rename(p.path("a.ipynb"), p.path("b.ipynb")))
	for _, page := range []string{"/review", turn} {
		contains(t, a.browse(200, page, nil), ">to review<", "b.ipynb")
	}
	check(t, os.Remove(p.path("b.ipynb")))
	a.browse(404, turn, url.Values{"do": {"undo"}})
	lacks(t, a.browse(200, "/review", nil), ">undone<")
}

func TestWebReviewShowsNoStateThatACellNeverHad(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print(1)")
	a, _ := p.uiAPI()
	p.as("ann", 0, "edit", "a.ipynb", "c0", "--source", "print(2)")
	turn := p.lastTurn()
	p.run(0, "run", "a.ipynb")
	lacks(t, a.browse(200, turn, nil), `class="state stale"`)
	lacks(t, a.browse(200, turn, url.Values{"do": {"undo"}}), `class="state fresh"`)
}

func TestWebFindsACellsRecordsAndShowsAHitWhole(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1", "y = 1")
	a, _ := p.uiAPI()
	p.run(0, "edit", "a.ipynb", "1", "--source", "outlier = 1\n"+strings.Repeat("pass\n", 30)+"the_end = 1")
	p.run(0, "edit", "a.ipynb", "0", "--source", "x = 2")
	p.run(0, "delete", "a.ipynb", "1")
	equal(t, p.json(0, "log", "a.ipynb", "--cell", "c1").at("records").each("op"), []string{"delete", "edit"})
	page := a.browse(200, "/trail?path=a.ipynb&cell=0", nil)
	contains(t, page, "x = 2")
	lacks(t, page, "outlier")
	contains(t, a.browse(200, "/trail?cell=0", nil), "Pick the notebook too")
	p.run(2, "log", "a.ipynb", "--cell", "nowhere")
	contains(t, a.browse(200, "/trail/recall?q=outlier", nil), "Show all of it", "the_end")
}
