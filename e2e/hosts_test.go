//go:build unix && hosts

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/agent/model/modeltest"
)

// A realHost is a project with a user who has the hosts' own programs. Those reach nothing but a scripted model: their
// telemetry and updates are off, and their proxy turns all else away.
type realHost struct {
	*project
	model *modeltest.Server
	user  string
}

// newRealHost has the model make the calls one by one.
func newRealHost(t *testing.T, calls ...modeltest.Call) *realHost {
	p := newProject(t)
	top := p.withUser("project")
	h := &realHost{project: p, user: filepath.Join(top, "user"), model: modeltest.Func(t, func(r modeltest.Request) modeltest.Turn {
		done := strings.Count(r.Body, `"Next."`)
		if done >= len(calls) || !strings.Contains(r.Body, "do the work") || !strings.Contains(r.Body, path.Base(calls[0].Name)) {
			return modeltest.Turn{Text: "All done."} // also to a host that asks for a title
		}
		return modeltest.Turn{Text: "Next.", Calls: calls[done : done+1]}
	})}
	wall := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(wall.Close)
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy", "ALL_PROXY"} {
		p.setenv(name + "=" + wall.URL)
	}
	base := strings.TrimSuffix(h.model.URL, "/v1")
	p.setenv("NO_PROXY=127.0.0.1,localhost", "no_proxy=127.0.0.1,localhost", "DO_NOT_TRACK=1",
		"PATH="+filepath.Dir(p.installed(top+"/bin/nbkeel"))+":"+os.Getenv("NBKEEL_HOSTS")+"/node_modules/.bin:"+p.getenv("PATH"),
		"ANTHROPIC_BASE_URL="+base, "ANTHROPIC_API_KEY=scripted", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CONFIG_DIR="+h.user+"/.claude",
		"GOOGLE_GEMINI_BASE_URL="+base, "GEMINI_API_KEY=scripted", "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_HOME="+h.user,
		"CODEX_HOME="+h.user+"/.codex", "SHOP_DB_PASSWORD=swordfish", "SHOP_REGION=north")
	p.write(h.user+"/.claude/settings.json", `{"enableAllProjectMcpServers": true}`)
	p.write(h.user+"/.gemini/settings.json", `{"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`)
	p.write(h.user+"/.codex/config.toml", fmt.Sprintf(`model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = {exporter = "none", trace_exporter = "none", metrics_exporter = "none"}
features = {apps = false, plugins = false, remote_plugin = false, daemon_auto_start = false, daemon_updates = false, in_app_updates = false}
model_providers.scripted = {name = "scripted", base_url = %q, wire_api = "responses"}
projects.%q.trust_level = "trusted"
`, h.model.URL, p.dir))
	p.notebook("a.ipynb", "import os\nprint(len(os.environ['SHOP_DB_PASSWORD']), os.getenv('SHOP_REGION'))")
	return h
}

func (h *realHost) prompt(host string) {
	h.t.Helper()
	argv := map[string][]string{
		"claude": {"claude", "--allowedTools", "mcp__nbkeel,Write", "-p"},
		"codex":  {"codex", "exec", "--skip-git-repo-check", "--sandbox", "workspace-write", "-c", `mcp_servers.nbkeel.default_tools_approval_mode="approve"`},
		"gemini": {"gemini", "--approval-mode", "yolo", "--model", "gemini-2.5-flash", "-p"},
	}[host]
	h.launch(h.program("env", append(argv, "do the work")...)).wait(0)
}

// told returns all that the model has been sent last.
func (h *realHost) told() (longest string) {
	for _, r := range h.model.Requests() {
		if len(r.Body) > len(longest) {
			longest = r.Body
		}
	}
	return longest
}

var toolPrefixes = map[string]string{"claude": "mcp__nbkeel__", "codex": "mcp__nbkeel/", "gemini": "mcp_nbkeel_"}

func TestRealHostsRunCellsWithTheUsersVariables(t *testing.T) {
	for host, prefix := range toolPrefixes {
		t.Run(host, func(t *testing.T) {
			input := `{"path": "a.ipynb"}`
			if host == "gemini" {
				input = `{"path": "a.ipynb", "wait_for_previous": true}`
			}
			h := newRealHost(t, modeltest.Call{Name: prefix + "cells_run", Input: input},
				modeltest.Call{Name: prefix + "notebook_edit", Input: `{"path": "a.ipynb", "cell_id": "c0", "new_source": "x = 1"}`})
			h.userSettings(askAlways)
			h.run(0, "setup", host)
			check(t, os.Rename(h.dir, h.dir+"-clone"))
			h.write(h.user+"/.codex/config.toml", strings.ReplaceAll(h.read(h.user+"/.codex/config.toml"), h.dir, h.dir+"-clone"))
			h.dir += "-clone"
			h.prompt(host)
			contains(t, h.told(), "9 north", "this waits for a person")
			equal(t, h.printed("a.ipynb", 0), "9 north\n")
			lacks(t, h.run(0, "log").output(), "denied")
			equal(t, len(h.json(0, "approvals", "list").at("approvals").list()), 1)
		})
	}
}

func TestRealHostsHooksSteerAndNeverBlock(t *testing.T) {
	for host, tool := range map[string]string{"claude": "Write", "gemini": "write_file"} {
		for _, installed := range []bool{true, false} {
			t.Run(fmt.Sprint(host, installed), func(t *testing.T) {
				write := func(name string) modeltest.Call {
					return modeltest.Call{Name: tool, Input: `{"file_path": "` + name + `", "content": "{}"}`}
				}
				h := newRealHost(t, write("b.ipynb"), write("b.txt"))
				if h.run(0, "setup", host); !installed {
					check(t, os.Remove(h.user+"/../bin/nbkeel"))
				}
				h.prompt(host)
				equal(t, []bool{h.exists("b.ipynb"), h.exists("b.txt")}, []bool{!installed, true})
			})
		}
	}
}

func TestRealHostCodexIsToldOfItsSandbox(t *testing.T) {
	shell := func(line string) modeltest.Call {
		return modeltest.Call{Name: "exec_command", Input: `{"cmd": "` + line + `", "login": false}`}
	}
	h := newRealHost(t, shell("nbkeel read a.ipynb"), shell("nbkeel edit a.ipynb c0 --source 6*7"), shell("nbkeel run a.ipynb"))
	h.write(h.user+"/.codex/config.toml", h.read(h.user+"/.codex/config.toml")+
		"sandbox_workspace_write = {exclude_slash_tmp = true, exclude_tmpdir_env_var = true}\n")
	h.run(0, "setup", "codex")
	h.prompt("codex")
	contains(t, h.told(), "1 cell, 1 unrun", "Codex's sandbox keeps", "cells_run")
	lacks(t, h.told(), "set NBKEEL_HOME")
	lacks(t, h.sources("a.ipynb")[0], "6*7")
}

func TestRealHostCodexAsAPersonaIsAskedForOnce(t *testing.T) {
	h := newRealHost(t, modeltest.Call{Name: "mcp__nbkeel/notebook_edit", Input: `{"path": "a.ipynb", "cell_id": "c0", "new_source": "x = 1"}`},
		modeltest.Call{Name: "exec_command", Input: `{"cmd": "touch unasked", "login": false}`},
		modeltest.Call{Name: "exec_command", Input: `{"cmd": "touch asked", "login": false, "sandbox_permissions": "require_escalated", "justification": "x"}`})
	chat := h.start("chat", "a.ipynb", "--persona", "codex", "-m", "do the work")
	h.run(0, "approvals", "allow", h.asked().is("tool", "apply").text("id"))
	eventually(t, "the edit is made", func() bool { return h.sources("a.ipynb")[0] == "x = 1" })
	h.run(0, "approvals", "allow", h.asked().is("tool", "shell").text("id"))
	chat.wait(0)
	equal(t, []bool{h.exists("unasked"), h.exists("asked")}, []bool{false, true})
}

func TestRealHostsFindTheProjectsProgramFromASubfolder(t *testing.T) {
	inVenv := func(t *testing.T, host string, calls ...modeltest.Call) *realHost {
		h := newRealHost(t, calls...)
		check(t, os.Remove(h.user+"/../bin/nbkeel"))
		h.notebook("sub/b.ipynb", "print(6 * 7)")
		h.launch(h.program(h.installed(h.path(".venv/bin/nbkeel")), "setup", host)).wait(0)
		return h
	}
	t.Run("hook", func(t *testing.T) {
		h := inVenv(t, "claude", modeltest.Call{Name: "Bash", Input: `{"command": "cd sub"}`},
			modeltest.Call{Name: "Write", Input: `{"file_path": "c.ipynb", "content": "{}"}`},
			modeltest.Call{Name: "Write", Input: `{"file_path": "c.txt", "content": "{}"}`})
		h.prompt("claude")
		equal(t, []bool{h.exists("sub/c.ipynb"), h.exists("sub/c.txt")}, []bool{false, true})
	})
	for _, host := range []string{"codex", "claude"} {
		t.Run(host, func(t *testing.T) {
			h := inVenv(t, host, modeltest.Call{Name: toolPrefixes[host] + "cells_run", Input: `{"path": "sub/b.ipynb"}`})
			h.launch(h.program("git", "init", "-q")).wait(0)
			h.dir += "/sub"
			h.prompt(host)
			equal(t, h.printed("b.ipynb", 0), "42\n")
		})
	}
}
