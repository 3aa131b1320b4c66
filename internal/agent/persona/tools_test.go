package persona

import "testing"

func TestOnlyCallsOfOurServersGoUnasked(t *testing.T) {
	for _, c := range []struct {
		call toolUpdate
		want bool
	}{
		{toolUpdate{Title: "mcp__nbkeel__notebook_edit"}, true},
		{toolUpdate{Title: "nbkeel_cells_run", Kind: "other"}, true},
		{toolUpdate{Title: "Tool: nbkeel/kernel_eval"}, true},
		{toolUpdate{Title: "search (nbkeel-my-docs MCP Server)"}, true},
		{toolUpdate{Name: "mcp__nbkeel-my-docs__search", Title: "Search"}, true},
		{toolUpdate{Name: "Task", Title: "mcp__nbkeel__notebook_edit"}, false},
		{toolUpdate{Title: "nbkeel_cells_run", Kind: "execute"}, false},
		{toolUpdate{Title: "nbkeel_cells_run && make clean"}, false},
		{toolUpdate{Title: "nbkeel_extras_send"}, false},
		{toolUpdate{Title: "mcp__my-docs__search"}, false},
		{toolUpdate{Title: "mcp__nbkeel-other__search"}, false},
		{toolUpdate{Title: "notebook_edit"}, false},
	} {
		if got := gatedLater(c.call, []string{"my docs"}); got != c.want {
			t.Errorf("%q, named %q, of kind %q: got %v", c.call.Title, c.call.Name, c.call.Kind, got)
		}
	}
}
