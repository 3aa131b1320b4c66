package setup

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

const oddPath = `/opt/it's "é" \ x/nbkeel`

func serverOf(h host, program, root string) part {
	return h.server(launch{project: root, program: program, args: []string{"mcp", "--root", root}})
}

func edited(t *testing.T, text string, step func(*draft) error) string {
	t.Helper()
	d := &draft{text: text}
	if err := step(d); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return d.text
}

func TestEntriesFollowTheLayoutOfTheFile(t *testing.T) {
	server := serverOf(gemini(), "/n", "/r")
	const flat = `{"command": "/n", "args": ["mcp", "--root", "/r"]}`
	spread := func(indent, step, newline string) string {
		text := "{\n>\"command\": \"/n\",\n>\"args\": [\n>>\"mcp\",\n>>\"--root\",\n>>\"/r\"\n>]\n}"
		return strings.NewReplacer("\n", newline+indent, ">", step).Replace(text)
	}
	for before, want := range map[string]string{
		`{"mcpServers": {"a": 1}}`: `{"mcpServers": {"a": 1, "nbkeel": ` + flat + `}}`,
		"{\n\t\"mcpServers\": {\n\t\t\"a\": 1 // mine\n\t}\n}": "{\n\t\"mcpServers\": {\n\t\t\"a\": 1, // mine\n\t\t\"nbkeel\": " +
			spread("\t\t", "\t", "\n") + "\n\t}\n}",
		bom + "{\r\n \"mcpServers\": {\r\n  \"a\": 1,\r\n  /* b */\r\n },\r\n} // c": bom +
			"{\r\n \"mcpServers\": {\r\n  \"a\": 1,\r\n  /* b */\r\n  \"nbkeel\": " + spread("  ", " ", "\r\n") + ",\r\n },\r\n} // c",
	} {
		got := edited(t, before, server.put)
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		if back := edited(t, got, server.take); back != before {
			t.Errorf("removing gives %q, want %q", back, before)
		}
	}
}

func TestWhatTheUserAddedToAnEntryStays(t *testing.T) {
	for _, c := range []struct {
		host   host
		before string
	}{
		{claude(), `{"mcpServers": {"nbkeel": {"env": {"A": "b"}, "command": "/old/n", /* c */ "args": ["mcp", "--root=/old/r", "--tools", "flows"]}}}`},
		{jupyterAI(), `{"mcp_servers": [{"name": "nbkeel", "command": "/old/n", "args": ["mcp", "--root", "/old/r"], "env": []}, {"name": "a"}]}`},
		{codex(), "[mcp_servers.'nbkeel'] # a\ncommand=\"/old/n\" # b\nargs = [\"mcp\", \"--root\", \"/old/r\", \"--tools\", \"flows\"]\n" +
			"[mcp_servers.nbkeel.env]\ncommand = \"c\"\n"},
	} {
		if got, want := edited(t, c.before, serverOf(c.host, "/new/n", "/new/r").put), strings.ReplaceAll(c.before, "/old/", "/new/"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	shared := `{"hooks": {"PreToolUse": [{"matcher": "Edit", "hooks": [{"command": "/n --steer-edits claude"}, {"command": "mine"}]}]}}`
	if got := edited(t, shared, claude().hook("/n").take); strings.Contains(got, "steer") || !strings.Contains(got, `{"command": "mine"}`) {
		t.Errorf("removing gives %s", got)
	}
}

func TestProgramIsReadBackFromItsCommand(t *testing.T) {
	for _, program := range []string{"/bin/nbkeel", `/it's "é"/’/$(x) ` + HookArgument + ` y/nbkeel`} {
		for _, command := range []string{inSh(program, "x"), inPowerShell(program, "x")} {
			if got := programIn(command, " "+HookArgument+" "); got != program {
				t.Errorf("%s gives %s", command, got)
			}
		}
	}
}

// roundTrip checks that a part which can be put in is found, is put in once, and goes without a trace in the data.
func roundTrip(t *testing.T, p part, text string, decode func(string) (any, error)) {
	d := &draft{text: text}
	had, _ := p.find(text)
	if p.put(d) != nil {
		return
	}
	if found, err := p.find(d.text); found == nil || found.program != oddPath {
		t.Fatalf("found %v, %v in %q", found, err, d.text)
	}
	if again := edited(t, d.text, p.put); again != d.text {
		t.Fatalf("a second time gives %q, not %q", again, d.text)
	}
	var kept receipt
	kept.note(text, d.text)
	if original, _ := kept.undo(d.text); original != text {
		t.Fatalf("the receipt gives %q", original)
	}
	if err := p.take(d); err != nil && had == nil {
		t.Fatal(err)
	}
	before, err := decode(text)
	after, afterErr := decode(d.text)
	if err == nil && (afterErr != nil || had == nil && !reflect.DeepEqual(before, after)) {
		t.Fatalf("removing leaves %q: %v", d.text, afterErr)
	}
}

func FuzzJSONSettings(f *testing.F) {
	for _, seed := range []string{
		"{}", "{ /**/ }", "{// a\n}", `{"mcpServers": {}, "hooks": {"PreToolUse": []}}`, `{"mcp_servers": [{"name": "a"},/**/],}`,
		bom + "{\r\n\t\"a\": 1 // b\r\n\t,\"hooks\": {\"x\": 1 /* c */ , // d\n}}",
		"{\"mcpServers\": { // a\n\"nbkeel\": {\"command\": \"x\", \"args\": [\"mcp\"]} }}",
		`{"hooks": {"PreToolUse": [{"hooks": [{"command": "x --steer-edits claude"}]}, 1]}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range []part{
			serverOf(claude(), oddPath, oddPath), serverOf(jupyterAI(), oddPath, oddPath), claude().hook(oddPath), cursor().hook(oddPath),
		} {
			roundTrip(t, p, text, func(text string) (data any, err error) {
				plain, err := hujson.Standardize([]byte(strings.TrimPrefix(text, bom) + "\n"))
				if err == nil {
					err = json.Unmarshal(plain, &data)
				}
				return data, err
			})
		}
	})
}

func FuzzTOMLSettings(f *testing.F) {
	for _, seed := range []string{
		"", bom, "a = 1 # b", "s = '''\n[mcp_servers.nbkeel]\n'''\r\n[mcp_servers.a]\r\ncommand = 'a'\r\n", "mcp_servers = {}", "[[mcp_servers]]",
		"[mcp_servers]\nnbkeel.command = 'x'\nnbkeel.args = [\n'mcp', # a\n]\nb.command = 'y'",
		"[mcp_servers.nbkeel]\ncommand = 'x'\nargs = ['mcp']\n[a]\n[mcp_servers.nbkeel.env]\nA = 'b'\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		roundTrip(t, serverOf(codex(), oddPath, oddPath), text, func(text string) (any, error) {
			var data map[string]any
			if err := toml.Unmarshal([]byte(strings.TrimPrefix(text, bom)), &data); err != nil {
				return nil, err
			}
			return toml.Marshal(data) // in which nan equals itself
		})
	})
}
