package setup

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func answer(host, input string) string {
	var out strings.Builder
	Hook(host, strings.NewReader(input), &out)
	return out.String()
}

func TestHookTurnsOnlyRawEditsOfNotebooksAway(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"a.ipynb": bom + `{"cells": [NaN]}`, "damaged.ipynb": "<<<<<<< ours\n{"} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ host, input, want string }{
		{"claude", `{"tool_name": "Edit", "tool_input": {"file_path": "a.ipynb"}}`, `"permissionDecision":"deny"`},
		{"claude", `{"tool_name": "NotebookEdit", "tool_input": {"notebook_path": "C:\\x\\NEW.IPYNB"}, "cwd": 1}`, `"permissionDecision":"deny"`},
		{"claude", `{"tool_name": "Write", "tool_input": {"file_path": "a.ipynb"}, "cursor_version": "3"}`, `"permission":"deny"`},
		{"codex", `{"tool_name": "apply_patch", "tool_input": {"command": "*** Begin Patch\r\n*** Add File: b.py\r\n+1\r\n*** Update File: a.ipynb\r\n"}}`,
			`"permissionDecision":"deny"`},
		{"cursor", bom + `{"tool_name": "Write", "tool_input": {"file_path": "a.ipynb"}}`, `"permission":"deny"`},
		{"gemini", `{"tool_name": "replace", "tool_input": {"file_path": "a.ipynb"}}`, `"decision":"deny"`},
		{"vscode", `{"tool_name": "multi_replace_string_in_file", "tool_input": {"replacements": [{"filePath": "b.py"}, {"filePath": "a.ipynb"}]}}`,
			`"permissionDecision":"deny"`},
		{"vscode", `{"tool_name": "Edit", "tool_input": "*** Begin Patch\n*** Add File: new.ipynb\n"}`, `"permissionDecision":"deny"`},

		{"claude", `{"tool_name": "Write", "tool_input": {"file_path": "a.ipynb.md", "content": "a.ipynb"}}`, ""},
		{"claude", `{"tool_name": "Edit", "tool_input": {"file_path": "damaged.ipynb"}}`, ""},
		{"codex", `{"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: b.md\n+*** Add File: a.ipynb\n *** Add File: a.ipynb\n*** ` +
			`Delete File: a.ipynb"}}`, ""},
		{"vscode", `{"tool_name": "read_file", "tool_input": {"filePath": "a.ipynb"}}`, ""},
		{"vscode", `{"tool_name": "mcp_nbkeel_notebook_edit", "tool_input": {"path": "a.ipynb"}}`, ""},
		{"vscode", `{"tool_name": "notebook_edit", "tool_input": {"path": "a.ipynb"}}`, ""},
		{"vscode", `{"tool_name": "Edit", "tool_input": {"command": "view", "path": "a.ipynb"}}`, ""},
		{"vscode", `{"tool_name": "edit_notebook_file", "tool_input": {"filePath": "untitled:Untitled-1.ipynb"}}`, ""},
		{"gemini", `{"tool_name": "replace", "tool_input": {"file_path": "a.ipynb"`, ""},
		{"claude", "", ""},
	} {
		got := answer(c.host, c.input)
		if !strings.Contains(got, c.want) || (c.want == "") != (got == "") || got != "" && !strings.Contains(got, "notebook_edit") {
			t.Errorf("%s: %s gives %q", c.host, c.input, got)
		}
	}
	if got := answer("cursor", "["); got != `{"permission":"allow"}`+"\n" {
		t.Errorf("Cursor gets %q", got)
	}
}

func FuzzHook(f *testing.F) {
	f.Add(`{"tool_name": "Edit", "tool_input": {"files": ["a\".ipynb"], "patch": "*** Add File: b"}}`)
	f.Fuzz(func(t *testing.T, input string) {
		if got := answer("claude", input); got != "" && (!json.Valid([]byte(got)) || !json.Valid([]byte(strings.TrimPrefix(input, bom)))) {
			t.Errorf("it answers %q", got)
		}
	})
}
