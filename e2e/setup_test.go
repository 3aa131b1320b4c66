//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/pelletier/go-toml/v2"
)

// A host says where another program looks for nbkeel's server and its hook.
type host struct{ name, servers, server, hooks, hook, skills, denial string }

func hosts() []host {
	const nested, deny = "hooks.PreToolUse.0.hooks.0.command", "hookSpecificOutput.permissionDecision"
	return []host{
		{"claude", ".mcp.json", "mcpServers.nbkeel", ".claude/settings.local.json", nested, ".claude", deny},
		{"codex", ".codex/config.toml", "mcp_servers.nbkeel", ".codex/hooks.json", nested, ".agents", deny},
		{"cursor", ".cursor/mcp.json", "mcpServers.nbkeel", ".cursor/hooks.json", "hooks.preToolUse.0.command", ".cursor", "permission"},
		{"vscode", ".vscode/mcp.json", "servers.nbkeel", ".github/hooks/nbkeel.json", "hooks.PreToolUse.0.bash", ".github", "permissionDecision"},
		{"gemini", ".gemini/settings.json", "mcpServers.nbkeel", ".gemini/settings.json", "hooks.BeforeTool.0.hooks.0.command", ".gemini", "decision"},
		{"jupyter-ai", ".jupyter/mcp_settings.json", "mcp_servers.0", "", "", ".agents", ""},
	}
}

// withUser gives the project a user of its own, in the folder user, and moves it to the folder of this name.
func (p *project) withUser(name string) (top string) {
	top = p.dir
	p.write("user/.profile", "")
	p.write(name+"/nbkeel.toml", "")
	p.dir = p.path(name)
	p.setenv("HOME="+filepath.Join(top, "user"), "GIT_CONFIG_NOSYSTEM=1")
	for _, variable := range []string{"XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"} {
		p.setenv(variable + "=")
	}
	return top
}

// tree describes all that is under a folder.
func tree(t testing.TB, top string) map[string]string {
	all := map[string]string{}
	check(t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		text, _ := os.ReadFile(path)
		all[strings.TrimPrefix(path, top)] = fmt.Sprint(info.Mode(), " ", string(text))
		return err
	}))
	return all
}

// installed puts the program at another path too.
func (p *project) installed(path string) string {
	check(p.t, os.MkdirAll(filepath.Dir(path), 0o777))
	if os.Link(binary, path) != nil {
		p.launch(p.program("cp", binary, path)).wait(0)
	}
	return path
}

func TestHostsCanRunWhatSetupWrote(t *testing.T) {
	p := newProject(t)
	top := p.withUser(`données "d'été"; $(false)`)
	program := p.installed(filepath.Join(top, `it's "é" $(false) \`, "nbkeel"))
	p.notebook("a.ipynb", "total = 41")
	p.write("sub/x", "")
	without := p.getenv("PATH")
	p.setenv("PATH=" + filepath.Dir(program) + ":" + without)
	for _, h := range hosts() {
		setup := p.program(program, "setup", h.name)
		setup.Dir = p.path("sub")
		p.launch(setup).wait(0)
		contains(t, p.read(h.skills+"/skills/nbkeel/SKILL.md"), "name: nbkeel", "cells_run")
		settings := p.read(h.servers)
		if h.name == "codex" {
			var data any
			check(t, toml.Unmarshal([]byte(settings), &data))
			text, _ := json.Marshal(data)
			settings = string(text)
		}
		server := parse(t, settings).at(h.server).is("command", "nbkeel")
		lacks(t, settings, top)
		args := server.at("args").each("")
		args[2] = strings.ReplaceAll(args[2], "${workspaceFolder}", p.dir)
		start := p.program(program, args...)
		start.Dir = p.path("sub")
		contains(t, p.connectTo(start).ok("notebook_read", arguments{"path": "a.ipynb"}).text, "total = 41")
		if h.hooks == "" {
			continue
		}
		ask := func(input string) *process {
			hook := p.program("sh", "-c", p.stored(h.hooks).text(h.hook))
			hook.Stdin = strings.NewReader(input)
			return p.launch(hook).wait(0)
		}
		denied := ask(`{"tool_name": "Write", "tool_input": {"file_path": "a.ipynb"}}`)
		contains(t, denied.json().is(h.denial, "deny").text(""), "notebook_edit")
		lacks(t, ask(`{"tool_name": "Write", "tool_input": {"file_path": "a.py"}}`).output()+ask("\xff{").output(), "deny")
		if h.name == "gemini" || h.name == "vscode" { // they take a hook that fails for a denial
			p.launch(p.program("env", "PATH="+without, "sh", "-c", p.stored(h.hooks).text(h.hook))).wait(0)
		}
	}
	contains(t, p.run(0, "trust").output(), "no settings that need trust")
}

func TestSetupNamesTheVariablesThatAHostHoldsBack(t *testing.T) {
	p := newProject(t)
	p.withUser("project")
	p.notebook("a.ipynb", "os.environ['DB_URL']")
	for host, file := range map[string]string{"codex": ".codex/config.toml", "gemini": ".gemini/settings.json"} {
		contains(t, p.run(0, "setup", host).output(), "DB_URL", "on your PATH")
		p.run(0, "setup", host, "--env", "HF_TOKEN")
		p.json(0, "setup", host).is("changed", "[]")
		contains(t, p.read(file), `"DB_URL"`, `"HF_TOKEN"`)
		lacks(t, p.run(2, "setup", host, "--env", "KEY=swordfish").output(), "swordfish")
	}
}

func TestSetupFindsAProgramInTheProjectFromItsSubfoldersOnly(t *testing.T) {
	p := newProject(t)
	top := p.withUser("it's a project")
	p.write("sub/deep/notes.txt", "")
	inside := p.installed(p.path("my env/bin/nbkeel"))
	for _, host := range []string{"claude", "codex", "jupyter-ai"} {
		p.run(0, "setup", host)
		contains(t, p.launch(p.program(inside, "setup", host)).wait(0).output(), "now has")
		contains(t, p.launch(p.program(inside, "setup", host)).wait(0).output(), "already has")
	}
	lacks(t, p.read(".mcp.json")+p.read(".claude/settings.local.json")+p.read(".codex/config.toml"), top)
	lacks(t, p.launch(p.program(inside, "doctor")).wait(0).output(), "nbkeel setup claude", "nbkeel setup codex")

	hook := func(code int) string {
		cmd := p.program("sh", "-c", p.stored(".codex/hooks.json").text("hooks.PreToolUse.0.hooks.0.command"))
		cmd.Dir, cmd.Stdin = p.path("sub/deep"), strings.NewReader(`{"tool_name": "Write", "tool_input": {"file_path": "a.ipynb"}}`)
		return p.launch(cmd).wait(code).output()
	}
	contains(t, hook(0), "a.ipynb is a notebook")
	check(t, os.Rename(p.path(".codex/config.toml"), p.path("aside.toml"))) // the hook can be had without the server
	contains(t, hook(0), "a.ipynb is a notebook")
	check(t, os.Rename(p.path("aside.toml"), p.path(".codex/config.toml")))
	check(t, os.Rename(p.path("my env"), filepath.Join(top, "my env")))
	lacks(t, hook(127), "is a notebook")

	for _, host := range []string{"claude", "codex"} {
		p.run(0, "setup", host)
	}
	p.stored(".mcp.json").is("mcpServers.nbkeel.command", "nbkeel").is("mcpServers.nbkeel.args.0", "mcp")
	lacks(t, p.read(".claude/settings.local.json")+p.read(".codex/config.toml")+p.read(".codex/hooks.json"), "my env", "grep")
	p.run(0, "setup", "jupyter-ai", "--remove")
	equal(t, p.exists(".jupyter/mcp_settings.json"), false)
}

func TestToolsWorkInTheFolderThatTheHostHasOpen(t *testing.T) {
	p := newProject(t)
	p.notebook("open here/a.ipynb", "total = 41")
	p.notebook("b.ipynb", "other = 1")
	client := mcp.NewClient(&mcp.Implementation{Name: "editor", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: p.command("mcp", "--root", "@host")}, nil)
	check(t, err)
	defer session.Close()
	read := func(more arguments) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "notebook_read", Arguments: more})
		check(t, err)
		return result.Content[0].(*mcp.TextContent).Text
	}
	contains(t, read(arguments{"path": "b.ipynb"}), "no folder open")
	//nolint:staticcheck // as in the server
	client.AddRoots(&mcp.Root{URI: (&url.URL{Scheme: "file", Path: p.path("open here")}).String()})
	contains(t, read(arguments{"path": "a.ipynb", "wait_for_previous": true}), "total = 41")
	contains(t, read(arguments{"path": "a.ipynb", "cels": []string{"0"}}), "cels")
	contains(t, read(arguments{"path": "../b.ipynb"}), "outside the workspace")
}

func TestSetupRemovesAllThatItAdded(t *testing.T) {
	p := newProject(t)
	top := p.withUser("project")
	roundTrip := func(args ...string) {
		t.Helper()
		before := tree(t, top)
		lacks(t, p.json(0, args...).text("changed"), "[]")
		after := tree(t, top)
		p.json(0, args...).is("changed", "[]")
		equal(t, tree(t, top), after)
		p.run(0, append(args, "--remove")...)
		equal(t, tree(t, top), before)
		p.json(0, append(args, "--remove")...).is("changed", "[]")
	}
	for _, h := range hosts() {
		if roundTrip("setup", h.name); h.name != "jupyter-ai" {
			roundTrip("setup", h.name, "--global")
		}
	}
	contains(t, p.run(2, "setup", "jupyter-ai", "--global").output(), "without --global")

	p.write("../user/dotfiles/mcp.json", "\ufeff{\r\n\t// mine\r\n\t\"servers\": { },\r\n}")
	check(t, os.Mkdir(p.path(".vscode"), 0o750))
	check(t, os.Symlink("../../user/dotfiles/mcp.json", p.path(".vscode/mcp.json")))
	check(t, os.Chmod(p.path(".vscode/mcp.json"), 0o600))
	check(t, os.Mkdir(p.path(".claude"), 0o777))
	p.write(".mcp.json", "")
	p.write(".codex/config.toml", "# mine\r\nmodel = 'x' # too")
	p.write(".cursor/mcp.json", "{}")
	p.write(".gemini/settings.json", `{"hooks":{"BeforeTool":[{"matcher":"x","hooks":[]}]},"mcpServers":{"z":{"command":"z"}}}`)
	p.write(".jupyter/mcp_settings.json", "{\n    \"mcp_servers\": []\n}\n")
	for _, h := range hosts() {
		roundTrip("setup", h.name)
	}
}

func TestSetupKeepsWhatIsNotItsOwn(t *testing.T) {
	p := newProject(t)
	top := p.withUser("project")

	p.write(".gemini/settings.json", "{\n  \"mcpServers\": {}\n}\n")
	p.run(0, "setup", "gemini")
	p.write(".gemini/settings.json", strings.Replace(p.read(".gemini/settings.json"), "{\n", "{\n  \"later\": 1,\n", 1))
	p.write(".gemini/skills/nbkeel/SKILL.md", "my own words")
	contains(t, p.run(0, "setup", "gemini", "--remove").output(), "SKILL.md is left as it is")
	equal(t, p.read(".gemini/settings.json")+p.read(".gemini/skills/nbkeel/SKILL.md"), "{\n  \"later\": 1,\n  \"mcpServers\": {}\n}\nmy own words")

	before := tree(t, top)
	p.run(0, "setup", "codex")
	p.run(0, "setup", "jupyter-ai")
	p.run(0, "setup", "codex", "--remove")
	equal(t, p.exists(".agents/skills/nbkeel/SKILL.md"), true)
	p.run(0, "setup", "jupyter-ai", "--remove")
	equal(t, tree(t, top), before)

	p.write(".claude/settings.local.json", "{\n  \"a\": 1\n  \"b\": 2\n}")
	p.write(".codex/config.toml", "a = 1\nb = \n")
	p.write(".cursor/mcp.json", `{"mcpServers": {"nbkeel": {"url": "http://127.0.0.1:1/mcp"}}}`)
	p.write(".vscode/mcp.json", "{\n\"servers\": []}")
	before = tree(t, top)
	contains(t, p.run(2, "setup", "claude").output(), ".claude/settings.local.json: line 3")
	contains(t, p.run(2, "setup", "codex").output(), ".codex/config.toml: line 2")
	contains(t, p.run(2, "setup", "vscode").output(), "line 2: servers must be an object")
	contains(t, p.run(3, "setup", "cursor").output(), "that setup did not write")
	p.run(0, "setup", "cursor", "--remove")
	inHome := p.command("setup", "gemini")
	inHome.Dir, inHome.Env = p.home, append(inHome.Env, "HOME="+p.home)
	contains(t, p.launch(inHome).wait(0).output(), "your whole home folder")
	p.setenv("NBKEEL_AGENT=eager")
	contains(t, p.run(3, "setup", "gemini").output()+p.run(3, "setup", "gemini", "--remove").output(), "only a person")
	equal(t, tree(t, top), before)
}

func TestSetupKeepsANarrowerRootAndAUsersOwnCommand(t *testing.T) {
	p := newProject(t)
	p.withUser("project")
	p.run(0, "setup", "claude")
	const hooks = ".claude/settings.local.json"
	p.write(".mcp.json", strings.Replace(p.read(".mcp.json"), "@workspace", "public", 1))
	p.write(hooks, strings.Replace(p.read(hooks), `"nbkeel --`, `"./audit.sh && nbkeel --`, 1))
	contains(t, p.run(0, "setup", "claude").output(), "already has")
	contains(t, p.run(0, "setup", "claude", "--remove").output(), "also runs a command of yours")
	contains(t, p.read(hooks), "./audit.sh")
}
