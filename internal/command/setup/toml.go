package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

const tomlServers = "mcp_servers"

// errInline is for a form of TOML to which lines can't be added.
var errInline = errors.New("it has its servers in an inline table, and setup needs each as [mcp_servers.NAME]")

// A tomlServer is the MCP server in Codex's settings.
type tomlServer struct{ launch }

func (tomlServer) find(text string) (*launch, error) {
	var settings map[string]any
	err := toml.Unmarshal([]byte(strings.TrimPrefix(text, bom)), &settings)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := syntax.Position()
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(syntax.Error(), "toml: "))
	}
	servers, _ := settings[tomlServers].(map[string]any)
	if err != nil || servers[serverName] == nil {
		return nil, err
	}
	entry, _ := servers[serverName].(map[string]any)
	program, _ := entry["command"].(string)
	values, _ := entry["args"].([]any)
	var args []string
	for _, value := range values {
		args = append(args, fmt.Sprint(value))
	}
	found := launchOf(program, args)
	variables, _ := entry["env_vars"].([]any)
	for _, variable := range variables {
		name, _ := variable.(string)
		found.variables = append(found.variables, name)
	}
	if found.program == "" || !found.isServer() {
		return nil, errForeign
	}
	return found, nil
}

func (s tomlServer) put(d *draft) error {
	old, err := s.find(d.text)
	if err != nil {
		return err
	}
	text, newline := d.text, newlineOf(d.text)
	if old == nil {
		if strings.TrimPrefix(text, bom) != "" {
			if !strings.HasSuffix(text, "\n") {
				text += newline
			}
			text += newline
		}
		program, args := s.command()
		text += strings.Join([]string{
			"[" + tomlServers + "." + serverName + "]", "command = " + tomlValue(program), "args = " +
				tomlValue(args), "env_vars = " + tomlValue(union(nil, s.variables)), "",
		}, newline)
		old = &s.launch
	}
	oldProgram, oldArgs := old.command()
	program, args := s.renewing(old).command()
	if program != oldProgram {
		text = setInTOML(text, "command", program)
	}
	if !slices.Equal(args, oldArgs) {
		text = setInTOML(text, "args", args)
	}
	if !slices.Contains(old.variables, "") && len(union(old.variables, s.variables)) > len(old.variables) { // "" is a table of the user's
		text = setInTOML(text, "env_vars", union(old.variables, s.variables))
	}
	if now, _ := s.find(text); now == nil || now.program != s.program || now.finder != s.finder || s.replacesRoot(now.root()) {
		return errInline
	}
	d.text = text
	return nil
}

func (s tomlServer) take(d *draft) error {
	if old, err := s.find(d.text); old == nil {
		return err
	}
	text := d.text
	for _, st := range slices.Backward(serverStatements(text)) {
		before := text[:strings.LastIndexByte(text[:st.start], '\n')+1]
		if before == "" && strings.HasPrefix(text, bom) {
			before = bom
		}
		if newline := newlineOf(text); st.isHeader && strings.HasSuffix(before, "\n"+newline) {
			before = strings.TrimSuffix(before, newline)
		}
		_, after, _ := strings.Cut(text[st.end:], "\n")
		text = before + after
	}
	if left, err := s.find(text); left != nil || err != nil {
		return errInline
	}
	d.text = text
	return nil
}

// tomlValue writes a string or a list of them. JSON's escapes are TOML's too, but for one control character.
func tomlValue(value any) string {
	return strings.ReplaceAll(string(rawjson.Style{AfterComma: " "}.Encode(value, 0).Bytes()), "\x7f", `\u007f`)
}

func setInTOML(text, name string, value any) string {
	for _, st := range serverStatements(text) {
		if !st.isHeader && slices.Equal(st.key, []string{name}) {
			rest := text[st.afterKey:st.end]
			return text[:st.end-len(strings.TrimLeft(rest, " \t="))] + tomlValue(value) + text[st.end:]
		}
	}
	return text
}

// A statement is a header, or a key with its value.
type statement struct {
	key                  []string // below the server's own
	isHeader             bool
	start, afterKey, end int
}

// serverStatements lists those that define nbkeel's server, in a text that is known to be TOML.
func serverStatements(text string) (all []statement) {
	body := strings.TrimPrefix(text, bom)
	offset := len(text) - len(body)
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(body)); parser.NextExpression(); {
		expression := parser.Expression()
		st := statement{isHeader: expression.Kind != unstable.KeyValue}
		for keys := expression.Key(); keys.Next(); {
			key := keys.Node()
			if st.key == nil {
				st.start = offset + int(key.Raw.Offset)
			}
			st.key, st.afterKey = append(st.key, string(key.Data)), offset+int(key.Raw.Offset+key.Raw.Length)
		}
		if st.isHeader {
			table, st.end = st.key, st.afterKey
		} else {
			st.key, st.end = slices.Concat(table, st.key), offset+int(expression.Raw.Offset+expression.Raw.Length)
		}
		if len(st.key) >= 2 && st.key[0] == tomlServers && st.key[1] == serverName {
			st.key = st.key[2:]
			all = append(all, st)
		}
	}
	return all
}
