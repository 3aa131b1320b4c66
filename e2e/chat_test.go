//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// personas sets up pat, on the official SDK, and bea and lou, who have none. Only lou can load a session.
func (p *project) personas(more string) {
	data := filepath.Join(repo, "e2e", "testdata")
	p.userSettings(fmt.Sprintf("[personas]\npat.command = [%[1]q, %[2]q]\nbea.command = [%[1]q, %[3]q]\nlou.command = [%[1]q, %[3]q, 'loads']\n%[4]s",
		python, filepath.Join(data, "acp_agent.py"), filepath.Join(data, "bare_agent.py"), more))
}

// piped starts nbkeel with these lines as its input.
func (p *project) piped(lines []string, args ...string) *process {
	cmd := p.command(args...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	return p.launch(cmd)
}

func (r *process) turns() (turns []value) {
	for line := range strings.Lines(r.stdout.String()) {
		turns = append(turns, parse(r.t, line))
	}
	return turns
}

func TestChatSwitchesPersonasResumesAndOpensInJupyter(t *testing.T) {
	p := newProject(t)
	p.personas("")
	p.notebook("a.ipynb", "rate = 1", "print(rate)")
	p.write("my notes.txt", "rates are in percent")
	turns := p.piped([]string{`first, \`, `see @cell:1 and @file:"my notes.txt".`, "@nobody hello", "@lou second", "third"},
		"chat", "a.ipynb", "--persona", "bea", "--json").wait(2).turns()
	contains(t, turns[0].is("persona", "bea").is("stop", "end_turn").is("cost", "").text("text"), "notebook a.ipynb",
		"print(rate)", "unrun", "in percent", "first, \nsee")
	contains(t, turns[1].text("error.hint"), "bea, lou, pat")
	contains(t, turns[2].is("persona", "lou").text("text"), "The chat so far", "bea: new session heard")
	turns[3].is("text", "new session heard: third")

	p.json(0, "chat", "--resume", "-m", "fourth").is("chat", turns[0].text("chat")).is("text", "loaded session heard: fourth")
	contains(t, p.run(0, "chat", "a.ipynb", "--resume", "-m", "@bea fifth").stdout.String(), "lou: loaded session heard: fourth")

	file := turns[0].text("file")
	equal(t, filepath.Dir(file), p.path(".nbkeel/chats"))
	seen := p.launch(p.program(python, "-c", `
import asyncio, json, sys
from jupyterlab_chat.models import NewMessage
from jupyterlab_chat.ychat import YChat
async def main():
    chat = YChat()
    chat.set(open(sys.argv[1]).read())
    messages, users, attachments = chat.get_messages(), chat.get_users(), chat.get_attachments()
    print(json.dumps({"id": chat.get_id(), "bots": " ".join(m.sender for m in messages if users[m.sender].bot),
        "attached": " ".join(attachments[a].type + ":" + attachments[a].value for a in messages[0].attachments)}))
    chat.add_message(NewMessage(body="typed in Jupyter", sender=messages[0].sender))
    open(sys.argv[1], "w").write(chat.get())
asyncio.run(main())`, file)).wait(0).json()
	seen.is("id", turns[0].text("chat")).is("bots", "bea lou lou lou bea").is("attached", "notebook:a.ipynb file:my notes.txt")
	contains(t, p.run(0, "chat", file, "-m", "@lou sixth").stdout.String(), "loaded session", "typed in Jupyter")
}

func TestChatRefusesWhatItShould(t *testing.T) {
	p := newProject(t)
	p.personas("gone.command = ['no-such-agent']\nchatty.command = ['echo', 'usage: chatty FILE']")
	p.write("nbkeel.toml", "[personas.cloned]\ncommand = ['touch', 'started']")
	contains(t, p.run(3, "chat", "--persona", "cloned", "-m", "hi").output(), "nbkeel trust")
	equal(t, p.exists("started"), false)
	contains(t, p.persona().run(3, "chat", "-m", "hi").output(), "a persona can't start a chat")
	contains(t, p.run(2, "chat", "--resume").output(), "there is no chat")
	contains(t, p.run(2, "chat", "--persona", "gone", "-m", "hi").output(), "install no-such-agent")
	contains(t, p.run(1, "chat", "--persona", "chatty", "-m", "hi").output(), "does not speak ACP", "usage: chatty")
	p.write("other.chat", `{"cells": []}`)
	p.run(2, "chat", "--file", "other.chat", "-m", "hi")
	equal(t, p.read("other.chat"), `{"cells": []}`)
}

func agentPID(t *testing.T, reply string) int {
	pid, err := strconv.Atoi(strings.TrimPrefix(reply, "half an answer from "))
	check(t, err)
	return pid
}

func TestChatOutlivesAPersonaThatFails(t *testing.T) {
	p := newProject(t)
	p.personas("")
	turns := p.piped([]string{"crash", "babble", "flood", "again"}, "chat", "--file", "my.chat", "--json").wait(1).turns()
	contains(t, turns[0].is("stop", "error").text("error.message"), "bea ended unexpectedly", "exit status 1", "out of luck")
	contains(t, turns[1].text("error.message"), "does not speak ACP", "<html>")
	turns[2].is("text", strings.Repeat("x", 5000))
	turns[3].is("text", "new session heard: again")
	contains(t, p.stored("my.chat").text("messages.1.body"), "half an answer", "failed: bea ended")

	stopped := p.start("chat", "my.chat", "-m", "hang", "--json")
	p.await("hang")
	stopped.signal(os.Interrupt)
	gone(t, agentPID(t, stopped.wait(1).json().is("stop", "cancelled").text("text")), agentPID(t, turns[1].text("text")))
	equal(t, len(p.stored("my.chat").at("messages").list()), 10)

	p.personas("mute.command = ['sleep', '600']")
	p.write("nbkeel.toml", "[limits]\npersona_seconds = 0.2")
	contains(t, p.run(1, "chat", "--persona", "mute", "-m", "hi").output(), "mute has said nothing for 200ms")
}

func TestChatShowsNoEscapeAndNoSecret(t *testing.T) {
	p := newProject(t)
	p.personas("")
	const key = "sk-4f9a81c7e2d05b36"
	p.piped([]string{key}, "secret", "set", "KEY").wait(0)
	p.write("key.txt", key)
	shown := p.piped([]string{"it is " + key + " as in @file:key.txt", "spell"}, "chat", "my.chat").wait(0).output()
	contains(t, shown, `\x1b[2J[redacted KEY]`, "it is [redacted KEY]")
	lacks(t, shown, key, "\x1b")
	lacks(t, p.read("my.chat"), key)
}

func TestChatAtATerminal(t *testing.T) {
	p := newProject(t)
	p.personas("")
	screen, err := os.Create(p.path("screen"))
	check(t, err)
	defer screen.Close()
	cmd := p.program(python, "-c", "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))", binary, "chat")
	cmd.Stdout = screen
	keys, err := cmd.StdinPipe()
	check(t, err)
	chat, read := p.launch(cmd), 0
	after := func(shown, typed string) {
		t.Helper()
		eventually(t, "the terminal shows "+shown, func() bool {
			before, _, found := strings.Cut(p.read("screen")[read:], shown)
			if found {
				read += len(before) + len(shown)
			}
			return found
		})
		_, err := io.WriteString(keys, typed)
		check(t, err)
	}
	after("bea> ", "shell\n")
	after("thinking", "yes\n") // an answer that comes before its question is a message
	after("yes\r\n", "")
	p.release("thinking")
	after("make clean", "")
	after("deny > ", "n it takes an hour\n")
	after("got reject_once", "")
	after("it takes an hour", "")
	after("bea> ", "shell\n")
	after("deny > ", "")
	p.run(0, "approvals", "allow", p.asked().text("id"))
	after("got allow_once", "")
	after("bea> ", "shell\n")
	after("deny > ", "\x03")
	after("stopped", "")
	equal(t, len(p.json(0, "approvals", "list").at("approvals").list()), 0)
	after("bea> ", "wait\n")
	after("half an answer", "\x03")
	after("bea> ", "two\nlines\n")
	after("...> ", "\n")
	after("heard: two\r\nlines", "")
	after("bea> ", "\x04")
	chat.wait(0)
}

// JupyterLab saves what it read when it opened the file, with its own changes.
func TestChatKeepsBothSidesWhenJupyterLabSavesOverIt(t *testing.T) {
	p := newProject(t)
	p.personas("")
	bodies := func() []string { return p.stored("my.chat").at("messages").each("body") }
	p.run(0, "chat", "my.chat", "-m", "first")
	var opened map[string]any
	check(t, json.Unmarshal([]byte(p.read("my.chat")), &opened))
	saveInLab := func(body string) {
		opened["messages"] = append(opened["messages"].([]any), map[string]any{
			"type": "msg", "id": "lab-" + body, "sender": "ann", "body": body, "time": float64(time.Now().UnixMilli()) / 1000,
		})
		text, err := json.Marshal(opened)
		check(t, err)
		p.write("saved", string(text))
		check(t, os.Rename(p.path("saved"), p.path("my.chat")))
	}
	p.write("notes.txt", "notes")
	p.run(0, "chat", "my.chat", "-m", "second @file:notes.txt")
	first := opened["messages"].([]any)[0].(map[string]any)
	first["body"], first["deleted"] = "", true
	saveInLab("typed")

	third := p.start("chat", "my.chat", "-m", "hang")
	p.await("hang")
	got := bodies()
	equal(t, len(got), 6)
	equal(t, []string{got[0], got[2], got[4], got[5]}, []string{"", "second @file:notes.txt", "typed", "hang"})
	contains(t, p.stored("my.chat").text("attachments"), "notes.txt")

	saveInLab("again")
	eventually(t, "an open chat repairs its file", func() bool { return slices.Equal(bodies(), append(got, "again")) })
	third.signal(os.Interrupt)
	third.wait(1)

	p.write("my.chat", `{"messages": [], "metadata": {"id": "another"}}`)
	p.run(0, "chat", "my.chat", "-m", "anew")
	equal(t, len(bodies()), 2)
}
