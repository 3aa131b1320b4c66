package setup

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

const serverName = workspace.OwnServer

// A host is a program whose agents can use nbkeel.
type host struct {
	name, title string
	project     paths
	user        func(home string, getenv func(string) string) paths // nil if it has no settings for all projects
	// thisProject and anyProject are the roots in a project's settings, which may be committed, and in the user's.
	thisProject, anyProject string
	// expands matches what the host would take for a variable in a path.
	expands string
	server  func(launch) part
	// filters is set if the host keeps environment variables from a server, unless its entry names them.
	filters bool
	hook    func(program string) jsonHook
	// startDir is the folder that the host was started in, as a hook's shell names it. It is set if that may be a subfolder of the project.
	startDir string
	// blankHooks is a file of hooks with none in it, if that is more than {}.
	blankHooks string
	next       string // what the user has still to do
	// editors are the programs that can install the extension, if the host takes it.
	editors []string
}

// paths are a host's files for servers and hooks, and its folder of skills.
type paths struct{ servers, hooks, skills string }

func hosts() []host { return []host{claude(), codex(), cursor(), vscode(), gemini(), jupyterAI()} }

const (
	bracedVariable = `\$\{`
	openFolder     = "${workspaceFolder}"
	versionOne     = "{\n  \"version\": 1\n}\n"
)

func serversIn(key string, extra ...rawjson.Field) func(launch) part {
	return func(l launch) part { return jsonServer{place{[]string{key}, '{'}, l, extra} }
}

func stdio() rawjson.Field { return rawjson.Field{Name: "type", Value: "stdio"} }

func hooksFor(event string) place { return place{[]string{"hooks", event}, '['} }

// command is a hook's command, for a host that gives it to PowerShell on Windows and to sh elsewhere.
func command(program, host string) rawjson.Fields {
	if runtime.GOOS == "windows" {
		return rawjson.Fields{{Name: "command", Value: inPowerShell(program, host)}}
	}
	return rawjson.Fields{{Name: "command", Value: inSh(program, host)}}
}

func inSh(program, host string) string {
	return textview.Word(filepath.ToSlash(program)) + " " + HookArgument + " " + host
}

func inPowerShell(program, host string) string {
	path := filepath.ToSlash(program)
	if textview.Word(path) != path { // PowerShell takes curly quotes for straight ones
		path = "& '" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’").Replace(path) + "'"
	}
	return path + " " + HookArgument + " " + host
}

// programIn reads the program from a command of inSh, inPowerShell or git's, in which marker follows it.
func programIn(command, marker string) string {
	word := command[:max(strings.LastIndex(command, marker), 0)]
	unquote := strings.NewReplacer(`'\''`, "'")
	if rest, called := strings.CutPrefix(word, "& "); called {
		word, unquote = rest, strings.NewReplacer("''", "'", "‘‘", "‘", "’’", "’")
	}
	if len(word) < 2 || word[0] != '\'' {
		return word
	}
	return unquote.Replace(word[1 : len(word)-1])
}

func claude() host {
	return host{
		name: "claude", title: "Claude Code", thisProject: workspace.NearestRoot, anyProject: ".", expands: bracedVariable,
		startDir: "${CLAUDE_PROJECT_DIR:-.}", // hooks run wherever the agent's shell has gone
		project:  paths{".mcp.json", ".claude/settings.local.json", ".claude/skills"},
		user: func(home string, getenv func(string) string) paths {
			moved := getenv("CLAUDE_CONFIG_DIR")
			dir := cmp.Or(moved, home+"/.claude")
			return paths{cmp.Or(moved, home) + "/.claude.json", dir + "/settings.json", dir + "/skills"}
		},
		server: serversIn("mcpServers", stdio()),
		hook: func(program string) jsonHook { // it has bash on Windows too
			return jsonHook{
				hooksFor("PreToolUse"), rawjson.Fields{{Name: "command", Value: inSh(program, "claude")}}, "Edit|MultiEdit|Write|NotebookEdit", true,
			}
		},
		next: "start Claude Code again, and approve the server if it asks",
	}
}

func codex() host {
	return host{
		name: "codex", title: "Codex", filters: true, thisProject: workspace.NearestRoot, anyProject: ".", startDir: ".",
		project: paths{".codex/config.toml", ".codex/hooks.json", ".agents/skills"},
		user: func(home string, getenv func(string) string) paths {
			dir := cmp.Or(getenv("CODEX_HOME"), home+"/.codex")
			return paths{dir + "/config.toml", dir + "/hooks.json", home + "/.agents/skills"}
		},
		server: func(l launch) part {
			l.variables = slices.Concat(strings.Fields(usualVariables), op.Identifiers(), l.variables)
			return tomlServer{l}
		},
		hook: func(program string) jsonHook {
			return jsonHook{hooksFor("PreToolUse"), command(program, "codex"), "apply_patch", true}
		},
		next: "start Codex again, trust the project if it asks, and approve the hook under /hooks",
	}
}

func cursor() host {
	in := func(dir string) paths { return paths{dir + "/mcp.json", dir + "/hooks.json", dir + "/skills"} }
	return host{
		name: "cursor", title: "Cursor", thisProject: openFolder, anyProject: openFolder, expands: bracedVariable, blankHooks: versionOne,
		project: in(".cursor"), user: func(home string, _ func(string) string) paths { return in(home + "/.cursor") },
		server: serversIn("mcpServers", stdio()),
		hook: func(program string) jsonHook {
			return jsonHook{hooksFor("preToolUse"), command(program, "cursor"), "Write|Edit|StrReplace|EditNotebook", false}
		},
		next: "turn the server on in Cursor's settings, if it is not", editors: []string{"cursor"},
	}
}

func vscode() host {
	return host{
		name: "vscode", title: "VS Code", thisProject: openFolder, anyProject: workspace.HostsRoot, expands: bracedVariable, blankHooks: versionOne,
		project: paths{".vscode/mcp.json", ".github/hooks/nbkeel.json", ".github/skills"},
		user: func(home string, getenv func(string) string) paths {
			settings := cmp.Or(map[string]string{
				"darwin": home + "/Library/Application Support", "windows": cmp.Or(getenv("APPDATA"), home+"/AppData/Roaming"),
			}[runtime.GOOS], getenv("XDG_CONFIG_HOME"), home+"/.config")
			copilot := cmp.Or(getenv("COPILOT_HOME"), home+"/.copilot")
			return paths{settings + "/Code/User/mcp.json", copilot + "/hooks/nbkeel.json", copilot + "/skills"}
		},
		server: serversIn("servers", stdio()),
		hook: func(program string) jsonHook { // Copilot denies every call whose hook fails, as it would where the program is missing
			commands := rawjson.Fields{
				{Name: "bash", Value: inSh(program, "vscode") + " || true"}, {Name: "powershell", Value: inPowerShell(program, "vscode") + "; exit 0"},
			}
			return jsonHook{place: hooksFor("PreToolUse"), commands: commands}
		},
		next: "trust the server when VS Code asks", editors: []string{"code", "code-server"},
	}
}

func gemini() host {
	in := func(dir string) paths { return paths{dir + "/settings.json", dir + "/settings.json", dir + "/skills"} }
	return host{
		name: "gemini", title: "Gemini CLI", filters: true, thisProject: workspace.NearestRoot, anyProject: ".", expands: `\$[\w{]`,
		project: in(".gemini"),
		user: func(home string, getenv func(string) string) paths {
			return in(cmp.Or(getenv("GEMINI_CLI_HOME"), home) + "/.gemini")
		},
		server: serversIn("mcpServers"),
		hook: func(program string) jsonHook {
			line := command(program, "gemini") // it denies every call whose hook fails, as that would where the program is missing
			line[0].Value = line[0].Value.(string) + "; exit 0"
			return jsonHook{hooksFor("BeforeTool"), line, "write_file|replace", true}
		},
		next: "start Gemini CLI again, and trust the folder if it asks",
	}
}

// jupyterAI has no hooks or skills of its own. Its personas are other hosts, and the skill goes where several look.
func jupyterAI() host {
	return host{
		name: "jupyter-ai", title: "Jupyter AI", thisProject: workspace.NearestRoot, startDir: ".",
		project: paths{servers: workspace.JupyterServersFile, skills: ".agents/skills"},
		server: func(l launch) part {
			return jsonServer{place{[]string{"mcp_servers"}, '['}, l, rawjson.Fields{{Name: "name", Value: serverName}}}
		},
		next: "start JupyterLab again",
	}
}
