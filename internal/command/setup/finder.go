package setup

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// A finder is a script for sh that runs a program in the project, for a host that may be in a subfolder. It climbs
// to the settings that the host has read and no further, so it runs nothing that lies above the project.
type finder string

const finderEnd = `; exec "$d/$0" "$@"`

// finderFor climbs from a folder, as sh would write it, to the file that it is written in.
// It gives none where the program's name is enough, or there is no sh.
func (h host) finderFor(program, from, settings string) finder {
	if h.startDir == "" || !strings.HasPrefix(program, "./") || runtime.GOOS == "windows" {
		return ""
	}
	return finder(fmt.Sprintf(`d=%s; until grep -qs %s "$d/%s" || [ "$d" -ef / ]; do d=$d/..; done`, from, serverName, settings) + finderEnd)
}

// command returns the launch as a server's entry has it.
func (l launch) command() (program string, args []string) {
	if l.finder == "" {
		return l.program, l.args
	}
	return "sh", slices.Concat([]string{"-c", string(l.finder), l.program}, l.args)
}

// launchOf is the inverse of command.
func launchOf(program string, args []string) *launch {
	if program == "sh" && len(args) > 2 && args[0] == "-c" && strings.HasSuffix(args[1], finderEnd) {
		return &launch{finder: finder(args[1]), program: args[2], args: args[3:]}
	}
	return &launch{program: program, args: args}
}

// through returns the hook with its program run by a finder.
func (h jsonHook) through(f finder) jsonHook {
	if f != "" {
		h.commands = slices.Clone(h.commands)
		h.commands[0].Value = fmt.Sprint("sh -c ", textview.Word(string(f)), " ", h.commands[0].Value)
	}
	return h
}

// withoutFinder gives a hook's command as it was before through.
func withoutFinder(command string) string {
	if script, rest, found := strings.Cut(command, finderEnd+"' "); found && strings.HasPrefix(script, "sh -c '") && strings.Count(script, "'") == 1 {
		return rest
	}
	return command
}
