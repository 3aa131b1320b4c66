package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// HookArgument and a host's name are the arguments with which the program is that host's hook.
const HookArgument = "--steer-edits"

// A toolCall is what every host tells a hook before a tool is used.
type toolCall struct {
	Tool   string `json:"tool_name"`
	Input  any    `json:"tool_input"`
	Dir    string `json:"cwd"`
	Cursor string `json:"cursor_version"` // Cursor runs Claude Code's hooks too, and wants its own answer
}

// Hook turns a raw edit of a notebook away. About anything else, and input that it can't read, it has
// no opinion, which leaves the call to the host's own rules.
func Hook(host string, stdin io.Reader, stdout io.Writer) {
	var call toolCall
	text, _ := io.ReadAll(stdin)
	_ = json.Unmarshal(bytes.TrimPrefix(text, []byte(bom)), &call) // a field of another type leaves the rest
	if call.Cursor != "" {
		host = "cursor"
	}
	if path := call.notebook(); path != "" {
		_ = json.NewEncoder(stdout).Encode(denial(host, fmt.Sprintf("%s is a notebook, and a raw edit would leave outputs that don't match their code. "+
			`Use nbkeel's tools: notebook_read shows its cells, notebook_edit changes them or with action "new" makes the file, `+
			`and cells_run with stale=true runs what that made stale. `+
			"Without those tools, use the commands nbkeel read, edit, insert, new and run.", path)))
	} else if host == "cursor" { // it takes silence for a denial
		_, _ = io.WriteString(stdout, `{"permission":"allow"}`+"\n")
	}
}

func denial(host, reason string) map[string]any {
	switch host {
	case "cursor":
		return map[string]any{"permission": "deny", "user_message": reason, "agent_message": reason}
	case "gemini":
		return map[string]any{"decision": "deny", "reason": reason}
	}
	answer := map[string]any{
		"hookSpecificOutput": map[string]any{"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason},
	}
	if host == "vscode" { // for Copilot's own harness
		answer["permissionDecision"], answer["permissionDecisionReason"] = "deny", reason
	}
	return answer
}

// notebook returns the first one that the call would write, or "". VS Code asks about every tool.
func (c toolCall) notebook() string {
	const writers = "edit multiedit write notebookedit editnotebook strreplace apply_patch write_file replace " +
		"create_file createfile editfiles insert_edit_into_file replace_string_in_file multi_replace_string_in_file edit_notebook_file"
	if !slices.Contains(strings.Fields(writers), strings.ToLower(c.Tool)) {
		return ""
	}
	for _, path := range written("input", c.Input) {
		if strings.EqualFold(filepath.Ext(path), ".ipynb") && !strings.HasPrefix(path, "untitled:") && !c.isDamaged(path) {
			return path
		}
	}
	return ""
}

// written lists the files in a tool's input, or in the part of it that has this name.
func written(name string, value any) (paths []string) {
	switch value := value.(type) {
	case map[string]any:
		if value["command"] == "view" { // one of Copilot's editors also reads
			return nil
		}
		for name, member := range value {
			paths = append(paths, written(name, member)...)
		}
	case []any:
		for _, item := range value {
			paths = append(paths, written(name, item)...)
		}
	case string:
		switch name {
		case "path", "file_path", "filePath", "files", "notebook_path", "target_file", "target_notebook":
			return []string{value}
		case "command", "input", "patch":
			return patched(value)
		}
	}
	return paths
}

// patched lists the files that a patch of apply_patch adds or changes.
func patched(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		header, path, _ := strings.Cut(line, ": ")
		if header == "*** Add File" || header == "*** Update File" {
			paths = append(paths, strings.TrimSpace(path))
		}
	}
	return paths
}

// isDamaged reports whether a file is not JSON, as after a merge by lines. Only a raw edit can fix that.
func (c toolCall) isDamaged(path string) bool {
	if !filepath.IsAbs(path) {
		path = filepath.Join(cmp.Or(c.Dir, "."), path)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 64<<20 {
		return false
	}
	text, err := os.ReadFile(path)
	return err == nil && rawjson.Check(bytes.TrimPrefix(text, []byte(bom))) == nil
}
