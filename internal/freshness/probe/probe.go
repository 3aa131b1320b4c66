// Package probe holds the Python package that nbkeel puts into a kernel, and the types of what it
// reports. The probe states facts; Go draws the conclusions.
//
// It learns of statements, files and sockets from Python's audit events, so it rewrites no code. Doubt is its default, as a
// list of what is dangerous is always too short: libraries.toml lists only what is harmless or watched.
package probe

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
)

//go:embed load.py nbkeel_probe/*.py
var sources embed.FS

// MessageType is the type of the IOPub messages in which the probe reports.
const MessageType = "nbkeel_report"

// UnsentType is the type of the IOPub message which says that the kernel has dropped some of an execution's printed text.
const UnsentType = "nbkeel_unsent"

// literal writes x as a Python string that holds its JSON. JSON's string escapes are Python's too.
func literal(x any) []byte {
	text, _ := json.Marshal(x)
	quoted, _ := json.Marshal(string(text))
	return bytes.ReplaceAll(quoted, []byte("$"), []byte(`\u0024`)) // so that nothing in it is taken for a credential's placeholder
}

// Install returns the code that puts the probe into a kernel. It binds no name there. With track,
// its reports have Facts. The kernel keeps the compiled probe in the folder cache, unless that is "".
func Install(track bool, cache string) string { return install(track, false, cache) }

// InstallShared is Install for a kernel in which others run code too. The probe then rests until its
// method join is called, and its reports have a Position.
func InstallShared(track bool) string { return install(track, true, "") }

func install(track, shared bool, cache string) string {
	modules := map[string]string{}
	names, _ := fs.Glob(sources, "nbkeel_probe/*.py")
	for _, name := range names {
		text, _ := sources.ReadFile(name)
		modules[strings.TrimSuffix(strings.ReplaceAll(strings.TrimSuffix(name, ".py"), "/", "."), ".__init__")] = string(text)
	}
	loader, _ := sources.ReadFile("load.py")
	quoted, _ := json.Marshal(string(loader))
	number := map[bool]int{true: 1}
	return fmt.Sprintf("exec(%s, {'SOURCES': %s, 'LIBRARIES': %s, 'CACHE': %s, 'TRACK': %d, 'SHARED': %d})", quoted, literal(modules),
		literal(descriptions()), literal(cache), number[track], number[shared])
}

// Call returns the code that has the probe report the result of one of its methods.
func Call(method string, arguments any) string {
	return fmt.Sprintf("__import__('nbkeel_probe').call(%q, %s)", method, literal(arguments))
}
