//go:build unix

package e2e

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

const askAlways = "[[rules]]\neffect = 'write'\ndecision = 'ask'"

// browse sends a form, or asks for a page if there is none, as a browser without script does. It follows redirects.
func (a api) browse(status int, path string, form url.Values) string {
	a.t.Helper()
	method := "GET "
	if form != nil {
		method = "POST "
	}
	text, _ := a.with("Accept", "text/html", "Content-Type", "application/x-www-form-urlencoded", "Referer",
		a.url+"/approvals").exchange(status, method+path, form.Encode())
	return text
}

func (p *project) lastTurn() string {
	return "/review/" + p.json(0, "log", "--turns").text("turns.0.turn")
}

func TestWebDeniesAllowsAndUndoesAnAgentsWork(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("sales.ipynb", "rate = 0.2\nprices = [90, 120, 150]", "print('tax', sum(prices) * rate)",
		"import matplotlib.pyplot as plt\nplt.figure(figsize=(4, 2))\nplt.bar(['north', 'south', 'west'], [p * rate for p in prices])\nplt.ylim(0, 80);")
	p.run(0, "run", "sales.ipynb")
	w, agent, replies := p.ui(), p.persona().connect(), make(chan string)
	try := func(tool string, args arguments, fails bool) string {
		go func() { replies <- agent.call(tool, args, fails).text }()
		return "#approval-" + p.asked().text("id")
	}
	edit := func(rate string, fails bool) string {
		return try("notebook_edit", arguments{"path": "sales.ipynb", "cell_id": "c0", "new_source": "rate = " + rate + "\nprices = [90, 120, 150]"}, fails)
	}
	w.open("/approvals")
	w.sees("main", "Nothing waits")

	card := edit("0.9", true)
	for _, text := range []string{"pat asks to edit sales.ipynb", "-rate = 0.2", "+rate = 0.9", "these go stale: cell 0 (c0) `rate = 0.9`, cell 1"} {
		w.sees(card, text)
	}
	w.fill(card+" [name=reason]", "no tax is that high")
	w.press("\r")
	contains(t, <-replies, "no tax is that high")

	w.click(edit("0.3", false) + " button.primary")
	<-replies
	contains(t, p.sources("sales.ipynb")[0], "rate = 0.3")

	card = edit("0.4", false)
	w.click(card + " summary")
	w.fill(card+" textarea", "rate = 0.5\nprices = [90, 120, 150]")
	w.click(card + " details button")
	contains(t, <-replies, "changed this call")
	equal(t, p.sources("sales.ipynb")[0], "rate = 0.5\nprices = [90, 120, 150]")

	w.click(try("cells_run", arguments{"path": "sales.ipynb", "stale": true}, false) + " [name=always]")
	contains(t, <-replies, "ran 3 cells")
	w.sees("#grants", "pat")

	card = edit("0.7 # as asked\u202e", true)
	run := w.api.execute(w.api.store(gatedFlow), "")
	w.sees(card, `as asked\u202e`)
	w.sees(".gate", "Flag [120]?")
	w.shots("approvals")
	p.run(0, "approvals", "deny", strings.TrimPrefix(card, "#approval-"))
	<-replies
	w.sees("#elsewhere", "pat asks to edit")
	w.click("#elsewhere")
	w.click(".gate [value=approve]")
	w.sees("main", "Nothing waits")
	w.api.reach(run, "completed")
	w.click("#grants button")
	w.until("the grant has gone", element("#grants")+" === null")

	w.open("/review")
	w.shots("review")
	w.click("#turn-list a")
	w.sees(".sides .side:first-child", "tax 72.0")
	w.sees(".sides .side:last-child", "tax 180.0")
	w.until("two different plots have loaded",
		`(([a, b]) => a.naturalWidth > 0 && b.naturalWidth > 0 && a.src !== b.src)(document.querySelectorAll(".sides img"))`)
	w.shots("turn")
	w.resize(390, 844)
	w.until("a phone shows each plot at its own width", `[...document.querySelectorAll(".side img")].map(i => i.width > 250).join() === "true,true"`)
	w.resize(1280, 900)
	w.click("[value=undo]")
	w.sees("#outcome", "is undone")
	contains(t, p.sources("sales.ipynb")[0], "rate = 0.2")
	contains(t, p.run(0, "eval", "sales.ipynb", "rate").output(), "0.2")

	w.open("/trail")
	w.sees("#chain", "chain intact")
	w.shots("trail")
	w.fill("[name=q]", "THAT high")
	w.click(".audit-search button")
	w.until("the denied call and the denial are found", `document.readyState === "complete" && document.querySelectorAll("#record-list > li").length === 2`)
	w.open("/trail/recall?q=rate")
	w.sees("main", "earlier version")
	w.shots("recall")
}

func TestWebAnswersNeedTheRoleAndTheWorkspace(t *testing.T) {
	p := newProject(t)
	p.write("risk/nbkeel.toml", "")
	p.write("sales/nbkeel.toml", "")
	p.notebook("risk/a.ipynb", "x = 1")
	p.userSettings(askAlways)
	server := p.serveAPI()
	member := func(role, workspace string) api { return server.as(p.newToken(role, "--workspace", workspace)) }
	operator, stranger := member("operator", "risk"), member("admin", "sales")
	edit := func() value {
		return operator.with("Nbkeel-Agent", "ann").call(200, "POST /ops/edit", `{"path": "a.ipynb", "cell": "c0", "source": "x = 42"}`)
	}
	request := "/approvals/" + edit().text("approval.id")
	lesser := []api{member("viewer", "risk"), member("editor", "risk")}
	for _, a := range lesser {
		page := a.browse(200, "/approvals", nil)
		contains(t, page, "x = 42")
		lacks(t, page, request)
		for _, answer := range []string{"/allow", "/edit", "/deny"} {
			a.browse(403, request+answer, url.Values{"source": {"x = 0"}})
		}
	}
	operator.with("Nbkeel-Agent", "ann").browse(403, request+"/allow", url.Values{})
	lacks(t, stranger.browse(200, "/approvals", nil), "x = 42")
	stranger.browse(404, request+"/allow", url.Values{})
	operator.browse(400, request+"/edit", url.Values{})
	contains(t, operator.browse(200, request+"/allow", url.Values{"always": {"1"}}), "Always allowed")
	contains(t, operator.browse(409, request+"/deny", url.Values{}), "answered elsewhere")
	edit()

	revoke := "/grants/" + p.json(0, "approvals", "list").text("grants.0.id") + "/revoke"
	turn := "/review/" + operator.call(200, "POST /ops/log", `{"turns": true}`).text("turns.0.turn")
	for _, a := range lesser {
		a.browse(403, revoke, url.Values{})
		lacks(t, a.browse(200, turn, nil), `name="do"`)
		for _, action := range []string{"keep", "undo", "undo-anyway", "undo-files", "verify"} {
			a.browse(403, turn, url.Values{"do": {action}})
		}
	}
	stranger.browse(404, revoke, url.Values{})
	stranger.browse(404, turn, url.Values{"do": {"undo"}})
	for _, page := range []string{"/review", "/trail", "/trail/recall?q=42"} {
		contains(t, operator.browse(200, page, nil), "a.ipynb")
		lacks(t, stranger.browse(200, page, nil), "a.ipynb")
		server.browse(401, page, nil)
	}
	stranger.browse(403, "/trail?path=../risk/a.ipynb", nil)
	equal(t, p.sources("risk/a.ipynb")[0], "x = 42")
}

func TestWebShowsAnAgentsWordsAsText(t *testing.T) {
	const script, key = `<img src=x onerror="alert(1)">`, "sk-4f9a81c7e2d05b36"
	p, name := newProject(t), script+".ipynb"
	printed := map[string]any{"output_type": "stream", "name": "stdout", "text": "key " + key}
	p.notebookOf(name, map[string]any{
		"id": "c0", "cell_type": "code", "metadata": map[string]any{}, "source": "x = 1", "execution_count": 1, "outputs": []any{printed},
	})
	p.piped([]string{key}, "secret", "set", "KEY").wait(0)
	p.userSettings(askAlways)
	a, _ := p.uiAPI()
	edit := []string{"edit", name, "c0", "--source", "</textarea>" + script + " # al\u200bice\u2066", "--json"}
	ask := func() string { return "/approvals/" + p.as(script, 4, edit...).json().text("approval.id") }
	request := ask()
	pages := []string{a.browse(200, "/approvals", nil)}
	contains(t, pages[0], `al\u200bice\u2066`, "They are spelt out")
	a.browse(200, request+"/deny", url.Values{"reason": {script}})
	p.as(script, 3, edit...)
	pages = append(pages, a.browse(200, ask()+"/allow", url.Values{"always": {"1"}}))
	p.as(script, 0, edit...)
	query := url.QueryEscape(script)
	for _, path := range []string{"/review", p.lastTurn(), "/trail", "/trail?q=" + query + "&op=" + query, "/trail/recall?q=" + query} {
		pages = append(pages, a.browse(200, path, nil))
	}
	for _, page := range pages {
		contains(t, page, "&lt;img src=x")
		lacks(t, page, "<img src=x", key)
	}
	contains(t, pages[3], "key [redacted KEY]")
}

func TestWebSettlesTheTurnThatWasShown(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1", "y = 1")
	a, _ := p.uiAPI()
	p.as("ann", 0, "edit", "a.ipynb", "c0", "--source", "x = 2")
	shown := p.lastTurn()
	p.as("ann", 0, "edit", "a.ipynb", "c1", "--source", "y = 2")
	contains(t, a.browse(200, shown, nil), "has done more since")
	contains(t, a.browse(200, shown+"?whole", nil), "2 cells changed")
	contains(t, a.browse(200, shown, url.Values{"do": {"keep"}}), ">kept<", ">to review<")

	p.as("ann", 0, "run", "a.ipynb")
	p.run(0, "eval", "a.ipynb", "precious = 42")
	rest := p.lastTurn()
	contains(t, a.browse(200, rest, url.Values{"do": {"verify"}}), "state reproduced")
	contains(t, a.browse(200, rest, url.Values{"do": {"undo"}}), "needs consent", `value="undo-anyway"`, `value="undo-files"`)
	equal(t, p.sources("a.ipynb"), []string{"x = 2", "y = 2"})
	contains(t, a.browse(200, rest, url.Values{"do": {"undo-anyway"}}), "is undone")
	equal(t, p.sources("a.ipynb"), []string{"x = 2", "y = 1"})
	a.browse(409, rest, url.Values{"do": {"keep"}})
	a.browse(400, rest, url.Values{})
	for _, none := range []string{"/review/0", "/review/last", "/review/9999"} {
		a.browse(404, none, nil)
	}
}

func TestWebAuditLogIsPagedFilteredAndChecked(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.notebook("b.ipynb", "x = 1")
	a, _ := p.uiAPI()
	contains(t, a.browse(200, "/trail", nil), "Nothing has been done")
	for i := range 52 {
		a.call(200, "POST /ops/edit", fmt.Sprintf(`{"path": "a.ipynb", "cell": "c0", "source": "x = %d"}`, i+2))
	}
	p.as("ann", 0, "insert", "b.ipynb", "--source", "y = 1")
	p.as("ann", 3, "trust")
	listed := func(query string) (numbers []string) {
		for _, match := range regexp.MustCompile(`id="record-(\d+)"`).FindAllStringSubmatch(a.browse(200, "/trail?"+query, nil), -1) {
			numbers = append(numbers, match[1])
		}
		return numbers
	}
	equal(t, len(listed("")), 50)
	contains(t, a.browse(200, "/trail?op=edit", nil), `href="/trail?before=3&amp;op=edit"`, "54 records")
	for query, want := range map[string]string{
		"before=3&op=edit": "2 1", "who=ann": "54 53", "path=b.ipynb": "53", "result=denied": "54", "q=B.IPYNB+ann": "53", "q=nowhere": "",
	} {
		equal(t, strings.Join(listed(query), " "), want)
	}
	a.browse(400, "/trail?before=soon", nil)

	file := p.json(0, "log").text("file") // the server has read it, and its size stays the same
	p.write(file, strings.Replace(p.read(file), `"who":"ann"`, `"who":"bob"`, 1))
	contains(t, a.browse(200, "/trail?who=bob", nil), "The chain is broken", "record 53, on line 53, was altered", `id="record-53"`)
}
