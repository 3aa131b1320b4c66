//go:build unix

package e2e

import (
	"fmt"
	"html"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

const onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="

func storedCell(id, kind, source string, outputs ...any) map[string]any {
	cell := map[string]any{"id": id, "cell_type": kind, "source": source, "metadata": map[string]any{}}
	if kind == "code" {
		cell["outputs"], cell["execution_count"] = append([]any{}, outputs...), nil
	}
	return cell
}

func displayOf(mediaType, content string) map[string]any {
	return map[string]any{"output_type": "display_data", "metadata": map[string]any{}, "data": map[string]any{mediaType: content}}
}

// visitPage asks as a browser without script does, but follows no redirect.
func (a api) visitPage(status int, route string, form url.Values) (string, http.Header) {
	a.t.Helper()
	a.client = &http.Client{Transport: a.client.Transport, Timeout: patience, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
	return a.with("Accept", "text/html", "Content-Type", "application/x-www-form-urlencoded").exchange(status, route, form.Encode())
}

func (a api) pageAt(path string) string {
	a.t.Helper()
	text, _ := a.visitPage(200, "GET "+path, nil)
	return text
}

func TestWebCatchesAndMendsAStaleCell(t *testing.T) {
	costly(t)
	p := newProject(t)
	p.notebook("a.ipynb", "rate = 2", "other = 1", "total = rate * 21", "print('total', total)")
	p.run(0, "run", "a.ipynb")
	w := p.ui()
	w.sees("#notebooks", "4 fresh")
	w.click("#notebooks a")
	w.sees("#variable-total", "42")

	w.until("the page has loaded", `document.readyState === "complete"`)
	w.press("jjj")
	const ties = `[...document.querySelectorAll(".nb-cell")].map(c => c.dataset.tie ?? "-").join(" ")`
	w.until("the cell's lineage is lit", ties+` === "needs - picked feeds"`)
	w.click("[data-variable=rate]")
	w.until("the variable's lineage is lit", ties+` === "needs - feeds feeds"`)

	// Another's edit neither disturbs the editor nor is overwritten unasked.
	w.click("#cell-c0 .nb-source")
	w.press("e")
	w.retype("rate = 3")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "rate = 5")
	w.sees("#conflict", "Somebody has changed this cell")
	w.editorHas("rate = 3")
	w.expect("409")
	w.click("#save")
	w.sees("#said", "Replace theirs")
	w.click("#overwrite")
	w.until("the editor closes", `!document.querySelector(".nb-editor")`)
	w.sees("#cell-c0", "rate = 3")
	w.sees("#cell-c3 header", "stale")
	w.sees("#cell-c2 .why", "rate")

	p.run(0, "eval", "a.ipynb", "rate = 9")
	w.sees("#ghosts", "rate")
	w.click("#cell-c2 [data-act=r]")
	w.sees("#task", "refused")
	w.click("#rebuild")
	w.sees("#variable-total", "63")
	w.click("#run-stale")
	w.sees("#cell-c3 .nb-outputs", "total 63")
	w.sees("#counts", "4 fresh")
	w.until("the run has ended", `!document.getElementById("interrupt")`)
	w.click("#undo")
	w.sees("#cell-c3 .nb-outputs", "total 42")

	w.click("#verify")
	w.sees("#cell-c3 .nb-verdict", "differs")
	w.shots("notebook-verified")
	w.click("#append")
	w.retype("print(rate + 100)")
	w.click("#save-run")
	w.sees(".nb-cell[data-index='4'] .nb-outputs", "103")

	w.open("/")
	w.sees("#runs", "differs")
	w.shots("home")
	w.click("#kernels button")
	w.sees("#lists", "None is running")
	w.expect("404")
	w.open("/nb/gone.ipynb")
	w.sees("h1", "Not found")
	w.shots("error")
}

func TestWebFollowsARunAcrossARestartOfTheServer(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "print('first', flush=True)\n"+hold("one")+"print('second', flush=True)\n"+hold("two"))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	w := p.newTab()
	w.api = p.serveAPI("--listen", free.Addr().String())
	w.expect("401")
	w.open("/nb/a.ipynb")
	w.fill("[name=token]", p.newToken("operator"))
	w.click("button.primary")
	w.sees("#cell-c0 header", "unrun")
	equal(t, len(p.json(0, "kernel", "list").at("kernels").list()), 0)

	run := p.start("run", "a.ipynb")
	w.sees("#cell-c0 .nb-outputs", "first")
	w.sees("#cell-c0 header", "running")
	w.expect("net::ERR_")
	w.api.server.signal(syscall.SIGTERM)
	w.api.server.status()
	w.sees("#offline", "out of date")
	p.release("one")
	p.serveAPI("--listen", free.Addr().String())
	w.sees("#cell-c0 .nb-outputs", "second")
	w.until("the warning goes", `!document.getElementById("offline")`)
	w.click("#interrupt")
	w.sees("#cell-c0 header", "KeyboardInterrupt")
	run.wait(1)
}

func TestWebRunsNoScriptOfANotebookAndLoadsItsCellsOnScrolling(t *testing.T) {
	p := newProject(t)
	const (
		script = `<script>top.document.title = top.ran = "ran"</script><img src="data:image/png;base64,` + onePixel + `" onload="top.ran = 1">`
		svg    = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.ran = 1"><script>top.ran = 1</script></svg>`
		name   = `<img src=x onerror=top.ran=1>"'#?.ipynb`
	)
	cells := []any{
		storedCell("text", "markdown", script+"\n\n[link](javascript:top.ran=1) ![beside](logo.svg)"),
		storedCell(`"><script>top.ran=1</script>`, "code", "</textarea>"+script, displayOf("text/html", script), displayOf("image/svg+xml", svg),
			displayOf("application/javascript", "top.ran = 1"), displayOf("text/html",
				"<style>b {color: red}</style><b>framed</b>"), displayOf("image/png", onePixel)),
	}
	for i := range 400 {
		cells = append(cells, storedCell(fmt.Sprint("c", i), "code", fmt.Sprint("x = ", i)))
	}
	p.notebookOf(name, cells...)
	p.write("logo.svg", svg)
	w := p.ui()
	w.click("#notebooks a")
	w.sees(".nb-head h1", name)
	w.until("the pictures load", `(all => all.length === 5 && all.every(i => i.naturalWidth > 0))([...document.querySelectorAll("#cells img")])`)
	w.click(".nb-cell[data-index='1'] [data-act=e]")
	w.until("the editor has the text", `document.querySelector("[name=source]").value.startsWith("</textarea><script>")`)
	w.click("#cancel")
	w.until("the editor closes", `!document.querySelector(".nb-editor")`)
	w.eval(`String(window.ran) + document.querySelectorAll("main script, main [onload], main [onerror], main [href^=javascript]").length`).is("", "undefined0")

	// A tab in the background gets no scroll events of its own.
	w.until("scrolling loads more, and lets go of the first", `(scrollTo(0, 1e9), dispatchEvent(new Event("scroll")), !document.getElementById("cell-text"))`)
	w.script(`location.hash = "cell-c350"`)
	w.until("a link finds a cell that is not loaded", `document.activeElement.id === "cell-c350" && !!document.getElementById("cell-c340") &&
		(top => top > 0 && top < innerHeight)(document.activeElement.getBoundingClientRect().top)`)
}

func TestWebRendersTheCorpus(t *testing.T) {
	corpus := os.Getenv("NBKEEL_CORPUS")
	if corpus == "" {
		t.Skip("NBKEEL_CORPUS is not set")
	}
	p := newProject(t)
	server, next := p.serveAPI("--public-read", "--rate", "0"), regexp.MustCompile(`id="later" href="([^"]+)"`)
	paths, _ := filepath.Glob(filepath.Join(corpus, "*", "*.ipynb"))
	if len(paths) == 0 {
		t.Fatalf("there is no notebook in %s", corpus)
	}
	for i, path := range paths {
		if i%5 != 0 && !playsAll() {
			continue
		}
		name := fmt.Sprint(i, ".ipynb")
		p.write(name, p.read(path))
		read := p.start("read", name, "--json")
		if read.status() != 0 {
			text, _ := server.visitPage(422, "GET /nb/"+name, nil)
			contains(t, text, html.EscapeString("can't be read"))
			continue
		}
		shown := 0
		for link := []string{"", "/nb/" + name}; link != nil; {
			text := server.pageAt(html.UnescapeString(link[1]))
			shown, link = shown+strings.Count(text, `<section class="nb-cell `), next.FindStringSubmatch(text)
		}
		if want := read.json().number("total_cells"); shown != want {
			t.Errorf("%s shows %d of its %d cells", path, shown, want)
		}
	}
}

func TestWebSendsOnlyTheFirstScreen(t *testing.T) {
	p := newProject(t)
	stream := map[string]any{"output_type": "stream", "name": "stdout", "text": strings.Repeat("a line\n", 200_000) + "the end\n"}
	cells := []any{storedCell("big", "code", "big()", displayOf("image/png", onePixel[:44]+strings.Repeat("A", 4<<20)), stream)}
	for i := range 1999 {
		cells = append(cells, storedCell(fmt.Sprint("c", i), "code", fmt.Sprint("x = ", i)))
	}
	p.notebookOf("a.ipynb", cells...)
	server, _ := p.uiAPI()
	first := server.pageAt("/nb/a.ipynb")
	if len(first) > 100_000 {
		t.Errorf("the first screen has %d bytes", len(first))
	}
	contains(t, first, "1999 unrun", "the end", `loading="lazy"`, `href="/nb/a.ipynb?from=30"`)
	lacks(t, first, `id="cell-c29"`)
	contains(t, server.pageAt("/nb/a.ipynb?at=c1500"), `id="cell-c1500"`, `id="earlier"`)
	equal(t, len(server.pageAt("/output/a.ipynb?cell=big&index=0&as=picture")), 33+3<<20)
	equal(t, server.pageAt("/output/a.ipynb?cell=big&index=1&as=page") == stream["text"], true)
	contains(t, server.pageAt("/"), "not checked yet")
	contains(t, server.pageAt("/?check=all"), "1999 unrun")
}

func TestWebNoticesAChangedDataFile(t *testing.T) {
	p := newProject(t)
	p.write("data.txt", "1")
	p.notebook("a.ipynb", "print(open('data.txt').read())")
	p.run(0, "run", "a.ipynb")
	server, _ := p.uiAPI()
	poll := server.with("Nbkeel-Page", "1")
	var tag string
	eventually(t, "an unchanged notebook is not sent again", func() bool {
		time.Sleep(100 * time.Millisecond)
		response := poll.with("If-None-Match", tag).send("GET /nb/a.ipynb", nil)
		tag = response.Header.Get("ETag")
		return response.StatusCode == http.StatusNotModified
	})
	contains(t, server.pageAt("/?check=all"), "1 fresh")

	before, err := os.Stat(p.path("data.txt"))
	check(t, err)
	p.write("data.txt", "2")
	check(t, os.Chtimes(p.path("data.txt"), before.ModTime(), before.ModTime()))
	contains(t, poll.with("If-None-Match", tag).pageAt("/nb/a.ipynb"), "1 stale", "data.txt")
	contains(t, server.pageAt("/?check=all"), "1 stale")
}

func TestWebHomeReadsTheAuditLogAgainOnlyWhenThatHasChanged(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb")
	p.run(0, "verify", "a.ipynb")
	a, _ := p.uiAPI()
	poll := a.with("Nbkeel-Page", "1")
	contains(t, poll.pageAt("/"), "state reproduced")

	// A change that leaves the size and the time as they were shows whether the file is read.
	file := p.json(0, "log").text("file")
	before, err := os.Stat(file)
	check(t, err)
	p.write(file, strings.ReplaceAll(p.read(file), "reproduced", "incomplete"))
	check(t, os.Chtimes(file, before.ModTime(), before.ModTime()))
	lacks(t, poll.pageAt("/"), "state incomplete")
	lacks(t, poll.with("Nbkeel-Agent", "ann").pageAt("/"), "state reproduced", "state incomplete")
	contains(t, poll.pageAt("/"), "state incomplete") // the agent's refusal has made it longer
}

func TestWebFormsLoseNothingWithoutScript(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	p.write("broken.ipynb", "{")
	server, _ := p.uiAPI()
	contains(t, server.pageAt("/?check=all"), "can't be read")
	rev := p.json(0, "read", "a.ipynb").text("cells.0.rev")
	contains(t, server.pageAt("/nb/a.ipynb?edit=c0"), `name="rev" value="`+rev+`"`, "x = 1</textarea>")
	save := func(status int, source string) string {
		text, _ := server.visitPage(status, "POST /nb/a.ipynb", url.Values{"do": {"save"}, "edit": {"c0"}, "rev": {rev}, "source": {source}})
		return text
	}
	save(303, "x = 2\r\ny = 2")
	contains(t, save(409, "x = 3"), "x = 3</textarea>", "Replace theirs")
	server.visitPage(409, "POST /nb/a.ipynb", url.Values{"do": {"undo"}, "saved": {"an older file"}})
	p.json(0, "read", "a.ipynb", "c0").is("cells.0.source", "x = 2\ny = 2")
}

func TestWebKeepsToTheWorkspace(t *testing.T) {
	p := newProject(t)
	outside := t.TempDir()
	p.notebook(filepath.Join(outside, "b.ipynb"), "private = 1")
	p.write(filepath.Join(outside, "b.svg"), "<svg/>")
	check(t, os.Symlink(outside, p.path("link")))
	p.notebook("a.ipynb", "x = 1")
	p.write("in.svg", "<svg/>")
	p.write("page.png", "<html><script></script>")
	server, _ := p.uiAPI()
	up, err := filepath.Rel(p.path("."), outside)
	check(t, err)
	for _, folder := range []string{"link", up, outside} {
		for _, route := range []string{
			"/nb/%s%%2Fb.ipynb", "/lineage/%s%%2Fb.ipynb?cell=c0", "/output/%s%%2Fb.ipynb?cell=c0&as=source", "/output/a.ipynb?as=picture&picture=%s/b.svg",
		} {
			server.visitPage(403, "GET "+fmt.Sprintf(route, url.PathEscape(folder)), nil)
		}
	}
	server.visitPage(404, "GET /output/a.ipynb?as=picture&picture=page.png", nil)
	server.visitPage(404, "GET /output/a.ipynb?as=page&picture=a.ipynb", nil)
	_, header := server.visitPage(200, "GET /output/a.ipynb?as=picture&picture=in.svg", nil)
	equal(t, header.Get("Content-Type"), "image/svg+xml")
	contains(t, header.Get("Content-Security-Policy"), "sandbox;", "default-src 'none'")
	lacks(t, server.pageAt("/"), "b.ipynb")
}

func TestWebSignsInAndHoldsToRoles(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "x = 1")
	server := p.serveAPI("--rate", "0")
	own := server.with("Origin", server.url)
	signIn := func(token, next string) (*http.Cookie, string) {
		_, header := own.visitPage(303, "POST /signin", url.Values{"token": {token}, "next": {next}})
		cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
		check(t, err)
		return cookie, header.Get("Location")
	}
	asked, _ := server.visitPage(401, "GET /nb/a.ipynb", nil)
	contains(t, asked, `name="next" value="/nb/a.ipynb"`)
	own.visitPage(401, "POST /signin", url.Values{"token": {"nbk_wrong"}})
	token := p.newToken("editor")
	cookie, target := signIn(token, "/nb/a.ipynb")
	equal(t, target, "/nb/a.ipynb")
	equal(t, cookie.HttpOnly && cookie.SameSite == http.SameSiteLaxMode, true)
	for _, next := range []string{
		"https://elsewhere.invalid/", "//elsewhere.invalid", "///elsewhere.invalid", `/\elsewhere.invalid`, "/\t/elsewhere.invalid", "javascript:1",
	} {
		_, target := signIn(token, next)
		equal(t, target, "/")
	}

	add, before := url.Values{"do": {"add"}, "source": {"y = 2"}}, p.read("a.ipynb")
	browser, viewer := server.with("Cookie", cookie.Name+"="+cookie.Value), server.as(p.newToken("viewer"))
	contains(t, browser.pageAt("/nb/a.ipynb"), ">Edit<")
	lacks(t, browser.pageAt("/nb/a.ipynb"), "Run all", ">Run<")
	lacks(t, viewer.pageAt("/nb/a.ipynb?edit=c0"), "Run all", ">Run<", ">Edit<", "Add a cell", "<textarea")
	for _, action := range strings.Fields("run stale force verify undo redo interrupt stop") {
		browser.with("Origin", server.url).visitPage(403, "POST /nb/a.ipynb", url.Values{"do": {action}})
	}
	for _, refused := range []api{viewer, own, browser, browser.with("Origin", "http://elsewhere.invalid"), browser.with("Origin", "null")} {
		refused.visitPage(403, "POST /nb/a.ipynb", add)
	}
	equal(t, p.read("a.ipynb"), before)
	browser.with("Origin", server.url).visitPage(303, "POST /nb/a.ipynb", add)
	server.as(token).visitPage(303, "POST /nb/a.ipynb", add)
	equal(t, len(p.stored("a.ipynb").at("cells").list()), 3)

	browser.visitPage(403, "POST /signout", nil)
	_, header := browser.with("Origin", server.url).visitPage(303, "POST /signout", nil)
	contains(t, header.Get("Set-Cookie"), cookie.Name+"=;", "Max-Age=0")
	equal(t, header.Get("Location"), "/signin")
}
