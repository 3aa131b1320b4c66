//go:build unix

package e2e

import (
	"net/url"
	"strings"
	"testing"
)

func TestEverySurfaceShowsTheNetworkAndRefreshes(t *testing.T) {
	p, host := fetching(t)
	p.notebook("a.ipynb", fetch, "print('n is', n)")
	caveat := "rests on the network: " + host + ", as of "
	agent := p.connect()
	contains(t, agent.ok("cells_run", arguments{"path": "a.ipynb"}).text, caveat)
	contains(t, agent.ok("notebook_status", arguments{"path": "a.ipynb"}).text, caveat, "cells_run(refresh=true)")
	p.write("answer", "2")
	contains(t, agent.ok("cells_run", arguments{"path": "a.ipynb", "refresh": true}).text, "n is 2", caveat)

	server, _ := p.uiAPI()
	contains(t, server.pageAt("/nb/a.ipynb"), caveat, "Fetch again")
	p.write("answer", "3")
	server.visitPage(303, "POST /nb/a.ipynb", url.Values{"do": {"refresh"}})
	eventually(t, "the page has the new answer", func() bool { return strings.Contains(server.pageAt("/nb/a.ipynb"), "n is 3") })
}
