package identity

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/git"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// Release 0.1.0 kept no records, and its state does not say which path it is for. So what was renamed before
// this release first saw it can be recognised only if it is still the very file that the older one last wrote.

// unrecorded lists the IDs that have a folder of state, and no record.
func (g *registry) unrecorded(t table, state string) (ids []ID) {
	entries, _ := os.ReadDir(filepath.Join(statedir.Root(), state))
	for _, entry := range entries {
		if _, known := g.table(t)[ID(entry.Name())]; !known && len(entry.Name()) == len(hashOf("")) {
			ids = append(ids, ID(entry.Name()))
		}
	}
	return ids
}

// earlierNotebook returns the ID of the undo history that notes the writing of this file, and the time of that note.
// A copy would have been made after it.
func (g *registry) earlierNotebook(f *file) (id ID, noted int64) {
	if !f.exists || f.arrived() == 0 || f.Size > largestRead {
		return "", 0
	}
	for _, id := range g.unrecorded(notebooks, "journal") {
		path := filepath.Join(statePaths(notebookState, id)[0], "notes", "sighting")
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		noted := info.ModTime().UnixNano()
		if delay := time.Duration(noted - f.Modified); delay < 0 || delay > 2*time.Second || f.arrived() > noted {
			continue
		}
		var note struct{ Written string }
		text, _ := os.ReadFile(f.path)
		if json.Unmarshal(firstLine(path), &note) == nil && note.Written == git.BlobID(text) && !g.pathIsNear(id, f) {
			return id, noted
		}
	}
	return "", 0
}

// pathIsNear reports whether the path that an ID is the hash of has the same notebook as f.
func (g *registry) pathIsNear(id ID, f *file) bool {
	return slices.ContainsFunc(g.notebooksUnder(filepath.Dir(RootOf(filepath.Dir(f.path)))), func(path string) bool {
		return hashOf(path) == id && g.file(path).content().resembles(f.content())
	})
}

// earlierWorkspace returns the ID of the audit log that tells of the writing of a notebook which has moved with this folder, or "".
func (g *registry) earlierWorkspace(root string) ID {
	for _, id := range g.unrecorded(workspaces, "trail") {
		for line := range bytes.Lines(tail(filepath.Join(statePaths(workspaceState, id)[0], "trail.jsonl"))) {
			var entry struct{ Action string }
			name, _, _ := strings.Cut(string(after(line, `"paths":["`)), `"`) // parsing each line would slow every new workspace
			if !IsNotebook(name) {
				continue
			}
			f := g.file(filepath.Join(root, filepath.FromSlash(name)))
			if !f.exists || json.Unmarshal(line, &entry) != nil || entry.Action == "" {
				continue
			}
			journal, noted := g.earlierNotebook(f)
			if journal == "" || f.Changed > noted { // it has been moved by itself
				continue
			}
			if bytes.Contains(tail(filepath.Join(statePaths(notebookState, journal)[0], "log.jsonl")), []byte(`"id":"`+entry.Action+`"`)) &&
				!slices.ContainsFunc(foldersNear(root), func(dir string) bool { return hashOf(dir) == id }) {
				return id
			}
		}
	}
	return ""
}

func after(text []byte, start string) []byte {
	_, rest, _ := bytes.Cut(text, []byte(start))
	return rest
}

func tail(path string) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	_, _ = f.Seek(-32<<10, io.SeekEnd) // a shorter file is read whole
	text, _ := io.ReadAll(f)
	return text
}
