package identity

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
)

// Stamps that are kept out of a notebook are in its workspace, under the hash of its name there. So they hold for
// everybody who shares the folder, and must be moved when the notebook is.

// StampsFile returns the file for the stamps of a notebook in a workspace.
// After a rename, they are there once Notebook has been called.
func StampsFile(root, path string) string {
	name, _ := inside(root, path)
	return stampsFile(root, name)
}

func stampsFile(root, name string) string {
	return filepath.Join(root, ".nbkeel", "stamps", hashOf(name).Short()+".json")
}

// ShadowFile is StampsFile for the notebook that has the outputs of a script.
func ShadowFile(root, path string) string { return shadowBeside(StampsFile(root, path)) }

func shadowBeside(stamps string) string {
	if stamps == "" {
		return ""
	}
	return filepath.Join(filepath.Dir(filepath.Dir(stamps)), "outputs", strings.TrimSuffix(filepath.Base(stamps), ".json")+".ipynb")
}

// stampsOf returns where a notebook's stamps are, or "" if its workspace is not known to be anywhere.
func (g *registry) stampsOf(r record) string {
	ws, ok := g.get(workspaces, r.Workspace)
	if !ok || !holds(ws) {
		return ""
	}
	if r.Displaced {
		return stampsFile(ws.Path, string(r.ID))
	}
	return stampsFile(ws.Path, r.Name)
}

// parkStamps gets a notebook's stamps out of the way of the one that takes its name.
func (g *registry) parkStamps(r record) {
	from := g.stampsOf(r)
	r.Displaced = true
	_ = os.Rename(from, g.stampsOf(r))
	_ = os.Rename(shadowBeside(from), shadowBeside(g.stampsOf(r)))
}

func (g *registry) moveStamps(r record, to string) {
	from := g.stampsOf(r)
	moveStored(r, from, to)
	moveStored(r, shadowBeside(from), shadowBeside(to))
}

func moveStored(r record, from, to string) {
	if r.Displaced && exists(to) { // a save was under way, and has stored newer ones
		_ = os.Remove(from)
		return
	}
	text, err := os.ReadFile(from)
	if err != nil || from == to || os.MkdirAll(filepath.Dir(to), 0o777) != nil {
		return
	}
	_ = atomicfile.Create(filepath.Join(filepath.Dir(filepath.Dir(to)), ".gitignore"), bytes.NewReader([]byte("*\n")))
	if os.Rename(from, to) != nil && atomicfile.Write(to, bytes.NewReader(text)) == nil {
		_ = os.Remove(from)
	}
}
