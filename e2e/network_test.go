package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// fetching is a project with a server that answers with the file "answer".
func fetching(t *testing.T) (p *project, host string) {
	p = newProject(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		text, _ := os.ReadFile(p.path("answer"))
		_, _ = w.Write(text)
	}))
	t.Cleanup(server.Close)
	p.setenv("SERVER="+server.URL, "no_proxy=*")
	p.write("answer", "1")
	return p, strings.TrimPrefix(server.URL, "http://")
}

const fetch = "import math, os, urllib.request\nn = int(urllib.request.urlopen(os.environ['SERVER']).read())"

func TestOutputsSayThatTheyRestOnTheNetwork(t *testing.T) {
	p, host := fetching(t)
	p.notebook("a.ipynb", fetch, "print(n + 1)", "print(math.pi)")
	caveat := "rests on the network: " + host + ", as of "
	contains(t, p.run(0, "run", "a.ipynb").output(), caveat)
	contains(t, p.run(0, "status", "a.ipynb").output(), "cells 0, 1: fresh, but "+caveat, "--refresh")
	contains(t, p.run(0, "read", "a.ipynb").output(), caveat)
	contains(t, p.run(0, "read", "a.ipynb", "c1").output(), caveat)
	p.json(0, "status", "a.ipynb").is("cells.1.state", "fresh").is("cells.1.network.cells.0",
		"c0").is("cells.1.network.hosts.0", host).is("cells.2.network", "")
	lacks(t, p.read("a.ipynb"), host)
	p.run(0, "verify", "a.ipynb", "--cold", "--html", "report.html")
	contains(t, p.read("report.html"), caveat)

	elsewhere := projectIn(t, t.TempDir(), t.Cleanup)
	elsewhere.write("a.ipynb", p.read("a.ipynb"))
	said := elsewhere.run(0, "read", "a.ipynb", "c1").output()
	contains(t, said, "rests on the network")
	lacks(t, said, host, "as of")
}

func (p *project) refreshes(want string, flags ...string) {
	p.t.Helper()
	ran := p.json(0, append([]string{"run", "a.ipynb", "--refresh"}, flags...)...).is("not_fresh", "0")
	equal(p.t, strings.Join(ran.at("ran").each(""), " "), want)
}

func TestRefreshRunsWhatFollowsFromAChangedAnswer(t *testing.T) {
	p, _ := fetching(t)
	p.notebook("a.ipynb", fetch, "big = n > 5", "print(big)", "print(n)", "print(math.pi)")
	p.run(0, "run", "a.ipynb")
	equal(t, p.json(0, "run", "a.ipynb", "--refresh", "--dry-run").at("plan.cells").each("id"), []string{"c0", "c1", "c2", "c3"})
	p.refreshes("c0")
	p.refreshes("c0", "c2")
	p.refreshes("", "c4")
	p.write("answer", "2")
	p.refreshes("c0 c1 c3")
	equal(t, p.printed("a.ipynb", 3), "2\n")

	// A new kernel has no old values to compare with.
	p.run(0, "kernel", "stop", "a.ipynb")
	p.write("answer", "7")
	p.refreshes("c0 c1 c2 c3")
	equal(t, p.printed("a.ipynb", 2), "True\n")
	p.run(2, "run", "a.ipynb", "--refresh", "--force")
}

func TestRefreshFollowsValuesThatCannotBeCompared(t *testing.T) {
	p, _ := fetching(t)
	p.notebook("a.ipynb", "import sqlite3\ndb = sqlite3.connect(':memory:')\ndb.execute('create table t(n)');",
		fetch+"\ndb.execute('insert into t values (?)', [n])\ndel n",
		"rows = (row for row in db.execute('select n from t').fetchall())", "print(list(rows))")
	p.run(0, "run", "a.ipynb")
	p.write("answer", "2")
	p.refreshes("c0 c1 c2 c3", "--yes")
	equal(t, p.printed("a.ipynb", 3), "[(2,)]\n")
}

func TestRefreshUsesAConnectionThatAnEarlierCellOpened(t *testing.T) {
	p, host := fetching(t)
	p.notebook("a.ipynb", "import http.client\nlink = http.client.HTTPConnection('"+host+"')\nlink.connect()",
		"link.request('GET', '/')\nn = int(link.getresponse().read())", "print(n)")
	contains(t, p.json(0, "run", "a.ipynb").text("cells.1.network.cells"), "c0", "c1")
	p.write("answer", "2")
	p.refreshes("c0 c1 c2")
	equal(t, p.printed("a.ipynb", 2), "2\n")
}

func TestRefreshAsksBeforeItSendsAgain(t *testing.T) {
	p, _ := fetching(t)
	p.notebook("a.ipynb", fetch, "import requests\nsent = requests.post(os.environ['SERVER'], 'a').ok")
	p.run(0, "run", "a.ipynb")
	contains(t, p.run(3, "run", "a.ipynb", "--refresh").output(), "cell 1 (c1) repeats an outside effect")
	p.refreshes("c0", "c0")
	p.refreshes("c0 c1", "--yes")
}

func TestAFetchInANewKernelOutdatesItsReaders(t *testing.T) {
	p, _ := fetching(t)
	p.notebook("a.ipynb", fetch, "print(n)")
	p.run(0, "run", "a.ipynb")
	p.run(0, "kernel", "stop", "a.ipynb")
	p.write("answer", "2")
	equal(t, p.json(0, "run", "a.ipynb", "c0").at("stale").each(""), []string{"c1"})
}
