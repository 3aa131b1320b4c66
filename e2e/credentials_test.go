//go:build unix

package e2e

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/nbkeel/nbkeel/jupyter"
)

// madeUp is a value that would break any code it was pasted into. Every encoding of it but base64 has both traces.
const madeUp = `Zq7x'"\ {a} $(touch ran) &<é>/Wv9k`

var traces = []string{"Zq7x", "Wv9k", "WnE3eCc"}

func (p *project) store(name, value string, status int) *process {
	p.t.Helper()
	cmd := p.command("secret", "set", name)
	cmd.Stdin = strings.NewReader(value + "\n")
	return p.launch(cmd).wait(status)
}

// holdsNone looks through every file of the project and of nbkeel's home, but for the store.
func (p *project) holdsNone(parts ...string) {
	p.t.Helper()
	for _, root := range []string{p.dir, p.home} {
		check(p.t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || path == filepath.Join(p.home, "credentials", "store.json") {
				return nil
			}
			text, _ := os.ReadFile(path)
			for _, part := range parts {
				if strings.Contains(string(text), part) {
					p.t.Errorf("%s holds %s", path, part)
				}
			}
			return nil
		}))
	}
}

func TestCredentialsAppearNowhere(t *testing.T) {
	p := newProject(t)
	p.write("nbkeel.toml", "[limits]\noutput_mib = 1\n")
	p.notebook("nb.ipynb",
		"import base64, html, json, sys, urllib.parse\nkey = ${credentials.KEY}\nlong = f'{\"-\" * 24}${credentials.KEY}' * 2\n"+
			"print(len(key), '${credentials.FROM_ENV}')",
		"for c in key:\n    print(c, end='', flush=True)\n"+
			"print('', urllib.parse.quote(key), json.dumps(key), html.escape(key), base64.b64encode(key.encode()), end=' Z')",
		"!printf '%s\\n' ${credentials.KEY}; false",
		"%%bash\necho \"<${credentials.KEY}>\" >&2",
		"display({'application/json': {key: [key]}}, raw=True)\nprint((key + '-' * 1000 + '\\n') * 1500)\n{key: key.encode()}",
		"open('${credentials.FROM_ENV}', 'w').close()\nimport os\nos.remove('${credentials.FROM_ENV}')",
		"int(${credentials.KEY})")
	var all strings.Builder
	say := func(status int, args ...string) string {
		t.Helper()
		text := p.run(status, args...).output()
		all.WriteString(text)
		return text
	}
	contains(t, say(2, "run", "nb.ipynb"), "KEY, FROM_ENV are not set", "nbkeel secret set")
	contains(t, say(2, "verify", "nb.ipynb"), "KEY, FROM_ENV are not set")
	lacks(t, p.read("nb.ipynb"), "output_type")
	say(0, "check", "nb.ipynb")

	all.WriteString(p.store("KEY", madeUp, 0).output())
	p.setenv("FROM_ENV=env-Wv9k")
	equal(t, say(0, "secret", "list"), "KEY\tfile\n")
	contains(t, say(1, "run", "nb.ipynb"), "int(${credentials.KEY})", "ValueError", "spool")
	equal(t, p.printed("nb.ipynb", 0), fmt.Sprintln(len([]rune(madeUp)), "[redacted FROM_ENV]"))
	equal(t, p.printed("nb.ipynb", 1), `[redacted KEY] [redacted KEY] "[redacted KEY]" [redacted KEY] b'[redacted KEY]' Z`)
	equal(t, strings.TrimSpace(p.printed("nb.ipynb", 2)), "[redacted KEY]")
	equal(t, p.printed("nb.ipynb", 3), "<[redacted KEY]>\n")
	equal(t, p.exists("ran"), false)
	contains(t, say(0, "vars", "nb.ipynb"), "[redacted KEY]")
	say(0, "vars", "nb.ipynb", "long", "--json")
	contains(t, say(0, "eval", "nb.ipynb", "print(In[1])"), "key = ${credentials.KEY}")
	contains(t, say(0, "eval", "nb.ipynb", "--try", "--yes", "other = ${credentials.KEY}\nprint(other == key, other)"), "True [redacted KEY]")
	say(0, "eval", "nb.ipynb", "pasted = 'env-Wv9k'")
	say(0, "read", "nb.ipynb", "--full")
	lacks(t, all.String(), traces...)
	p.run(0, "kernel", "stop", "nb.ipynb")
	p.holdsNone(traces...)
}

// The kernel is given no credential here, as one of another language never is.
func TestAValueThatCameAnotherWay(t *testing.T) {
	p := newProject(t)
	p.store("KEY", "hunter2", 0)
	p.notebook("nb.ipynb", "import os, sys\nkey = os.environ['UNRELATED']\nfor c in key + ' h':\n    print(c, end='', flush=True)\ndisplay(key)",
		"print(key[:4], end='', flush=True)\nprint('!', file=sys.stderr, flush=True)\nprint(key[4:], key[:2], end='')\nraise KeyError(key)")
	p.setenv("UNRELATED=hunter2")
	lacks(t, p.run(1, "run", "nb.ipynb").output(), "hunt", "ter2")
	p.stored("nb.ipynb").is("cells.0.outputs.0.text", "[redacted KEY] h").is("cells.1.outputs.2.evalue", "'[redacted KEY]'")
	equal(t, p.printed("nb.ipynb", 1), "!\n[redacted KEY] hu")
	p.holdsNone("hunter2")
}

func TestAnOverrideIsRedactedBeforeAnythingAsksForIt(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "key = ''")
	p.notebook("b.ipynb", "key = 'hunter2'")
	p.run(0, "eval", "a.ipynb", "1") // the daemon starts without it
	p.setenv("NBKEEL_SECRET_KEY=hunter2")
	contains(t, p.run(1, "diff", "a.ipynb", "b.ipynb").output(), "key = '[redacted KEY]'")
	p.run(0, "edit", "a.ipynb", "c0", "--source", "print('hunter' + '2')")
	p.run(0, "run", "a.ipynb")
	equal(t, p.printed("a.ipynb", 0), "[redacted KEY]\n")
}

func TestAChangedCredential(t *testing.T) {
	p := newProject(t)
	p.notebook("nb.ipynb", "import time\ntime.sleep(0.3)\nkey = ${credentials.KEY}", "print(len(key))")
	p.store("KEY", "first", 0)
	p.json(0, "verify", "nb.ipynb", "--write")
	stamp := p.stored("nb.ipynb").text("cells.0.metadata")
	if runtime.GOOS == "linux" {
		contains(t, p.json(0, "verify", "nb.ipynb").text("notebooks.0.reused"), "c0")
	}
	p.store("KEY", "second", 0)
	equal(t, p.json(1, "verify", "nb.ipynb").text("notebooks.0.verdict"), "differs")

	p.write("nbkeel.toml", "[checkpoints]\ncount = 0\n")
	p.json(0, "run", "nb.ipynb")
	equal(t, p.stored("nb.ipynb").text("cells.0.metadata"), stamp)
	p.run(0, "secret", "rm", "KEY")
	contains(t, p.run(0, "eval", "nb.ipynb", "--try", "print(len(key), key)").output(), "replay", "6 [redacted KEY]")
	contains(t, p.run(2, "run", "nb.ipynb", "c0").output(), "KEY is not set")
}

// The fault is that of nteract/papermill 706.
func TestASecretAsAParameter(t *testing.T) {
	p := newProject(t)
	p.store("KEY", madeUp, 0)
	p.notebook("nb.ipynb", "print(a == b[7:], a, password, len(password), max_tokens)")
	run := p.run(0, "run", "nb.ipynb", "-p", "a=${credentials.KEY}", "-p", "b=Bearer "+madeUp, "-p", "password=hunter2", "-p", "max_tokens=4096")
	contains(t, run.output(), "True [redacted KEY] [redacted password] 7 4096", "password looks like a secret")
	contains(t, p.stored("nb.ipynb").text("cells.0.source"), "Bearer ${credentials.KEY}", "${credentials.password}")
	contains(t, p.run(2, "run", "nb.ipynb").output(), "password is not set")
	p.run(0, "kernel", "stop", "nb.ipynb")
	p.holdsNone(append(traces, "hunter2")...)
}

func TestSecretCommands(t *testing.T) {
	p := newProject(t)
	contains(t, p.store("KEY", "", 2).output(), "empty")
	lacks(t, p.store("KEY=hunter2", "x", 2).output(), "hunter2")
	p.run(2, "secret", "rm", "KEY")
	p.store("KEY", "hunter2", 0)

	p.notebook("old.ipynb", "key = 'hunter2'")
	p.notebook("new.ipynb", "key = 'hunter2' * 2")
	lacks(t, p.run(0, "read", "old.ipynb", "c0").output()+p.run(1, "diff", "old.ipynb", "new.ipynb", "--json").output()+
		p.run(2, "read", "hunter2").output(), "hunter2")
	contains(t, p.run(0, "merge", "old.ipynb", "old.ipynb", "new.ipynb").output(), "'hunter2' * 2")
	p.notebook("r.ipynb", "key <- '${credentials.KEY}'")
	p.write("r.ipynb", strings.ReplaceAll(p.read("r.ipynb"), `"language": "python"`, `"language": "R"`))
	contains(t, p.run(2, "run", "r.ipynb").output(), "only in Python")

	p.setenv("NBKEEL_AGENT=tester")
	contains(t, p.store("KEY", "another", 3).output(), "only a person")
	p.run(3, "secret", "rm", "KEY")
	p.write("nbkeel.toml", "")
	p.setenv("NBKEEL_AGENT=", "NBKEEL_HOME="+p.path("state"))
	contains(t, p.store("KEY", "another", 3).output(), "inside the workspace")
	p.setenv("NBKEEL_HOME=" + p.home)
}

func TestCredentialsByHand(t *testing.T) {
	inEach(t, func(t *testing.T, p *labProject) {
		const cell = "key = ${credentials.KEY}\nfor c in key:\n    print(c, end='', flush=True)\n!echo ${credentials.KEY}\ndisplay([len(key), key])\nint(key)"
		p.notebook("nb.ipynb", cell)
		b := p.tab("python3")
		p.settled()
		p.store("KEY", madeUp, 0)

		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		conn, err := p.lab.Dial(ctx, b.kernel+"/channels?session_id=watcher", jupyter.WebSocketProtocol)
		check(t, err)
		var mu sync.Mutex
		var seen strings.Builder
		client := jupyter.NewClient(jupyter.OverWebSocket(conn), func(m *jupyter.Message) {
			mu.Lock()
			defer mu.Unlock()
			seen.Write(m.Content)
		})
		defer client.Close()
		_, err = client.Ready(ctx)
		check(t, err)
		reply, err := client.Go(jupyter.Execute{Code: cell, CellID: "c0", History: true}.Message()).Wait(ctx)
		check(t, err)
		equal(t, reply.ErrorName, "ValueError")

		p.run(0, "daemon", "stop") // the kernel keeps what it was given, and goes on redacting
		reply, err = client.Go(jupyter.Execute{Code: "print('after', ${credentials.KEY})"}.Message()).Wait(ctx)
		check(t, err)
		equal(t, reply.Status, "ok")
		mu.Lock()
		defer mu.Unlock()
		contains(t, seen.String(), fmt.Sprintf("[%d, '[redacted KEY]']", len([]rune(madeUp))), "after [redacted KEY]")
		lacks(t, seen.String(), traces...)
	}, plainLab, documents)
}
