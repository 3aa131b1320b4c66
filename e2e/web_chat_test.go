//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

func (p *project) keelOn(server *modeltest.Server, more string) {
	p.userSettings(fmt.Sprintf("[providers.local]\nurl = %q\nprices.m = {input = 100, output = 0}\n[personas.keel]\nmodel = 'local:m'\n%s", server.URL, more))
}

func editOfRate(text string) modeltest.Turn {
	return modeltest.Turn{
		Text: text, Calls: []modeltest.Call{{Name: "notebook_edit", Input: `{"path": "a.ipynb", "cell_id": "c0", "new_source": "rate = 0.22"}`}},
	}
}

// say sends a form of the chat about a notebook, and wants this status.
func (a api) say(status int, notebook string, form url.Values) value {
	a.t.Helper()
	return a.with("Content-Type", "application/x-www-form-urlencoded", "Nbkeel-Page", "1").call(status, "POST /chat/"+notebook, form.Encode())
}

// chatShows waits until the chat about a notebook has a text, and returns its HTML.
func (a api) chatShows(notebook, text string) (html string) {
	a.t.Helper()
	eventually(a.t, "the chat shows "+text, func() bool {
		body, err := io.ReadAll(a.send("GET /chat/"+notebook+"?part=1", nil).Body)
		check(a.t, err)
		html = string(body)
		return strings.Contains(html, text)
	})
	return html
}

func TestWebChatTakesATurnAndStopsAnother(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 0.2", "print(100 * rate)")
	const inert = `<script>window.ran = 1</script><img src="data:," onerror="window.ran = 1"> [more](javascript:window.ran=1)`
	server := modeltest.New(t, editOfRate("The rate is set in the first cell, so I'll change it there."),
		modeltest.Turn{Text: "The rate is now **22%**.\n\n```python\nrate = 0.22\n```\n\n" + inert},
		modeltest.Turn{Status: http.StatusUnauthorized, Text: "the key has expired"},
		modeltest.Turn{Text: strings.Repeat("Let me think about that.\n\n", 30) + "Still thinking, and not yet at the end of it", Hang: true})
	w := p.ui()
	w.open("/nb/a.ipynb")
	w.click("label:has(#side-chat)")
	p.keelOn(server, "")
	w.fill("#chat-text", "Raise the rate in @cell:c0 to 22%")
	w.press("\r")
	w.sees(".chat-tool", "running")
	w.sees("#chat .approval", "+rate = 0.22")
	w.sees(".chat-facts", "waits for an answer")
	w.shots("chat-approval")
	w.click("#chat .approval button.primary")
	w.sees("#chat-total", "220 tokens, $0.0200")
	w.sees(".chat-tool", "completed")
	w.sees(".chat-reply strong", "22%")
	w.sees(".chat-reply a[href='/review']", "Review")
	equal(t, p.sources("a.ipynb")[0], "rate = 0.22")
	contains(t, server.Requests()[0].Body, "attachment path", "rate = 0.2")
	lacks(t, server.Requests()[0].Body, "notebook_plan")
	w.eval(`[window.ran, document.querySelector("#chat :is(script, [onerror], [href^=javascript])")]`).is("", "[null,null]")

	w.fill("#chat-text", "Is that right?")
	w.click("#chat-send")
	w.sees("#chat .note.bad", "the key has expired")
	w.shots("chat")
	w.fill("#chat-text", "And for next year?")
	w.click("#chat-send")
	const atEnd = `(log => log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2)(document.getElementById("chat-log"))`
	w.sees("#chat-log", "Still thinking")
	w.until("the chat follows the reply", atEnd)
	w.open("/chat/a.ipynb") // the turn outlives the page
	w.until("the chat opens at its end", atEnd)
	w.shots("chat-page")
	w.script(`const log = document.getElementById("chat-log"); log.onscroll = () => window.atTop = log.scrollTop === 0; log.scrollTop = 0`)
	w.until("it has scrolled up", "window.atTop === true")
	contains(t, w.api.say(409, "a.ipynb", url.Values{"text": {"me too"}}).text("error.message"), "under way")
	w.api.say(200, "a.ipynb", url.Values{"stop": {"an earlier turn"}})
	w.script(`const chat = document.getElementById("chat");
		chat.addEventListener("nbkeel:shown", () => window.updated = true); chat.dataset.live += "&again"`)
	w.until("an update leaves it there", `window.updated === true && document.getElementById("chat-log").scrollTop === 0`)
	w.click("#chat-stop")
	w.sees(".chat-reply:last-of-type", "stopped")
	w.sees(".chat-reply:last-of-type", "Still thinking")

	w.click("#chat-new button")
	w.sees("#chat-log", "Ask about this notebook")
}

func TestWebChatKeepsToRolesAndWorkspaces(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "ours = 1")
	p.notebook("acme/a.ipynb", "rate = 0.2")
	p.setenv("NBKEEL_SECRET_KEY=hunter2hunter2")
	server := modeltest.New(t, modeltest.Turn{Calls: []modeltest.Call{{Name: "notebook_read", Input: `{"path": "../a.ipynb"}`}}},
		editOfRate(""), modeltest.Turn{Text: "Done with hunter2hunter2."}, modeltest.Turn{Text: "Hello, Bo."})
	p.keelOn(server, "flows = true")
	nobody := p.serveAPI("--public-read")
	acme := func(role, name string) api { return nobody.as(p.newToken(role, "--name", name, "--workspace", "acme")) }
	ann, bo, editor, owner := acme("operator", "ann"), acme("operator", "bo"), acme("editor", "ed"), nobody.as(p.newToken("operator"))
	hello := url.Values{"text": {"my key is hunter2hunter2"}}

	for _, refused := range []api{nobody, editor, ann.with("Nbkeel-Agent", "claude")} {
		for _, form := range []url.Values{hello, {"new": {"1"}}, {"stop": {"x"}}} {
			refused.say(403, "a.ipynb", form)
		}
	}
	ann.say(403, "..%2Fa.ipynb", hello)
	ann.say(403, "a.ipynb", url.Values{"text": {"see @file:../a.ipynb"}})
	ann.say(404, "b.ipynb", hello)
	ann.say(404, "a.ipynb", url.Values{"text": {"hi"}, "persona": {"nemo"}})
	ann.say(400, "a.ipynb", url.Values{"text": {" "}})

	ann.say(200, "a.ipynb", hello)
	lacks(t, editor.chatShows("a.ipynb", "asks to"), "<form", "hunter2")
	owner.call(200, "POST /ops/approvals/list", "{}").is("approvals", "[]")
	ann.call(200, "POST /ops/approvals/allow", fmt.Sprintf(`{"id": %q}`, ann.call(200, "POST /ops/approvals/list", "{}").text("approvals.0.id")))
	lacks(t, bo.chatShows("a.ipynb", "chat-send"), "hunter2")
	bo.say(200, "a.ipynb", url.Values{"text": {"hello"}})
	ann.chatShows("a.ipynb", "Hello, Bo.")

	equal(t, p.sources("acme/a.ipynb"), []string{"rate = 0.22"})
	contains(t, server.Requests()[1].Body, "outside the workspace", "about the notebook a.ipynb", "notebook_plan")
	lacks(t, server.Requests()[1].Body, "ours = 1", "hunter2")
	lacks(t, owner.browse(403, "/chat/acme/a.ipynb", nil), "my key")
	lacks(t, nobody.browse(403, "/chat/acme/a.ipynb", nil), "my key")
	var trail []string
	for line := range strings.Lines(p.run(0, "log", "--export").stdout.String()) {
		r := parse(t, line)
		trail = append(trail, r.text("who")+" "+r.text("op")+" "+r.text("by"))
	}
	contains(t, strings.Join(trail, "\n"), "keel prompt ann", "keel apply ann", "keel prompt bo")
}

func TestWebChatEndsWithItsServer(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.notebook("b.ipynb", "x = 1")
	p.personas("")
	a, _ := p.uiAPI()
	var pids []int
	for _, notebook := range []string{"a.ipynb", "b.ipynb"} {
		a.say(200, notebook, url.Values{"text": {"wait"}, "persona": {"bea"}})
		pid, err := strconv.Atoi(regexp.MustCompile(`answer from (\d+)`).FindStringSubmatch(a.chatShows(notebook, "half an answer"))[1])
		check(t, err)
		pids = append(pids, pid)
	}
	turn := regexp.MustCompile(`name="stop" value="(\w+)"`).FindStringSubmatch(a.chatShows("a.ipynb", "chat-stop"))[1]
	a.say(200, "a.ipynb", url.Values{"stop": {turn}})
	a.chatShows("a.ipynb", "chat-send")
	a.chatShows("b.ipynb", "chat-stop")
	a.server.signal(syscall.SIGTERM)
	a.server.wait(0)
	gone(t, pids...)

	again, _ := p.uiAPI()
	contains(t, again.chatShows("b.ipynb", "half an answer"), "stopped", `value="bea" selected`)
}
