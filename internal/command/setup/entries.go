package setup

import (
	"errors"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// A place is the way to a container in a JSON file. All before the last are objects.
type place struct {
	path    []string
	opening byte // of the last
}

// walk returns the deepest container on the way that is there, and the names that are not.
func (p place) walk(text string) (n *node, missing []string, err error) {
	n, err = parseJSON(text)
	for missing = p.path; err == nil && len(missing) > 0 && n.get(missing[0]) != nil; {
		if n, missing = n.get(missing[0]), missing[1:]; len(missing) == 0 {
			err = n.mustBe(p.opening)
		} else {
			err = n.mustBe('{')
		}
	}
	return n, missing, err
}

// container returns nil if the text has none.
func (p place) container(text string) (*node, error) {
	n, missing, err := p.walk(text)
	if err != nil || len(missing) > 0 {
		return nil, err
	}
	return n, nil
}

// insert adds an entry, with the containers that it needs. In an object its name is nbkeel.
func (p place) insert(d *draft, entry any) error {
	n, missing, err := p.walk(d.text)
	if err != nil {
		return err
	}
	d.own = append(d.own, p.path[:len(p.path)-len(missing)]...)
	name := serverName
	if p.opening == '[' {
		name = ""
	}
	for _, outer := range slices.Backward(missing) {
		if name == "" {
			entry = []any{entry}
		} else {
			entry = rawjson.Fields{{Name: name, Value: entry}}
		}
		name = outer
	}
	d.text = n.add(name, entry)
	return nil
}

// drop removes an entry, with the containers that were only there for it.
func (d *draft) drop(n *node) {
	for n.parent.parent != nil && n.alone() && !slices.Contains(d.own, n.parent.name) {
		n = n.parent
	}
	d.text = n.remove()
}

// A jsonServer is the MCP server in a host's JSON settings.
type jsonServer struct {
	place
	launch
	extra rawjson.Fields // what the host wants before the command
}

func (s jsonServer) entry(text string) (*node, error) {
	servers, err := s.container(text)
	if s.opening == '{' {
		return servers.get(serverName), err
	}
	for _, item := range servers.list() {
		if item.get("name").str() == serverName {
			return item, nil
		}
	}
	return nil, err
}

func (s jsonServer) find(text string) (*launch, error) {
	entry, err := s.entry(text)
	if entry == nil {
		return nil, err
	}
	found := launchOf(entry.get("command").str(), entry.get("args").strings())
	if found.program == "" || !found.isServer() {
		return nil, errForeign
	}
	return found, nil
}

func (s jsonServer) put(d *draft) error {
	old, err := s.find(d.text)
	if err != nil {
		return err
	}
	if old == nil {
		program, args := s.command()
		if err := s.insert(d, slices.Concat(s.extra, rawjson.Fields{{Name: "command", Value: program}, {Name: "args", Value: args}})); err != nil {
			return err
		}
		old = &s.launch
	}
	oldProgram, oldArgs := old.command()
	program, args := s.renewing(old).command()
	if entry, _ := s.entry(d.text); program != oldProgram {
		d.text = entry.get("command").replace(program)
	}
	if entry, _ := s.entry(d.text); !slices.Equal(args, oldArgs) {
		d.text = entry.get("args").replace(args)
	}
	for _, name := range s.variables {
		switch entry, _ := s.entry(d.text); {
		case entry.get("env") == nil:
			d.text = entry.add("env", rawjson.Fields{{Name: name, Value: "$" + name}})
		case entry.get("env").is('{') && entry.get("env").get(name) == nil:
			d.text = entry.get("env").add(name, "$"+name)
		}
	}
	return nil
}

func (s jsonServer) take(d *draft) error {
	for { // a repeated name would come to light
		if old, err := s.find(d.text); old == nil {
			return err
		}
		entry, _ := s.entry(d.text)
		d.drop(entry)
	}
}

// A jsonHook is the hook in a host's list of them.
type jsonHook struct {
	place
	commands rawjson.Fields // by the name that the host has for each shell's
	matcher  string
	grouped  bool // the matcher belongs to a group of hooks
}

// handler finds nbkeel's in the list or in a group, which the user may have added to.
func (h jsonHook) handler(text string) (*node, error) {
	hooks, err := h.container(text)
	for _, item := range hooks.list() {
		for _, handler := range append([]*node{item}, item.get("hooks").list()...) {
			if strings.Contains(handler.get(h.commands[0].Name).str(), " "+HookArgument+" ") {
				return handler, nil
			}
		}
	}
	return nil, err
}

func (h jsonHook) find(text string) (*launch, error) {
	handler, err := h.handler(text)
	if handler == nil {
		return nil, err
	}
	return &launch{program: programIn(withoutFinder(handler.get(h.commands[0].Name).str()), " "+HookArgument+" ")}, nil
}

func (h jsonHook) put(d *draft) error {
	handler, err := h.handler(d.text)
	if err != nil {
		return err
	}
	if handler == nil {
		return h.insert(d, h.entry())
	}
	for _, command := range h.commands {
		handler, _ = h.handler(d.text)
		if old := handler.get(command.Name); old != nil && old.str() != command.Value && !isComposed(old.str()) {
			d.text = old.replace(command.Value)
		}
	}
	return nil
}

var (
	errComposed = errors.New("its hook also runs a command of yours")
	// plainHook has the forms that setup writes: one program, quoted or not, and an ending that lets the host go on.
	plainHook = lazyregexp.Regexp(`^(& )?('([^']|''|'\\'')*'|[^\s;&|]+) ` + HookArgument + ` \w+( \|\| true|; exit 0)?$`)
)

func isComposed(command string) bool { return !plainHook().MatchString(withoutFinder(command)) }

func (h jsonHook) entry() rawjson.Fields {
	entry := append(rawjson.Fields{{Name: "type", Value: "command"}}, h.commands...)
	if h.grouped {
		entry = rawjson.Fields{{Name: "hooks", Value: []any{entry}}}
	}
	if h.matcher != "" {
		entry = append(rawjson.Fields{{Name: "matcher", Value: h.matcher}}, entry...)
	}
	return entry
}

func (h jsonHook) take(d *draft) error {
	for {
		handler, err := h.handler(d.text)
		if handler == nil {
			return err
		}
		if isComposed(handler.get(h.commands[0].Name).str()) {
			return errComposed
		}
		if handler.parent.name == "hooks" && handler.alone() {
			handler = handler.parent.parent
		}
		d.drop(handler)
	}
}
