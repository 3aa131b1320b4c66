package identity

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Workspace returns the ID of the workspace in a folder. It is for reading state, and records nothing of a new workspace.
func Workspace(root string) ID { return workspaceAt(root).ID }

func workspaceAt(root string) record {
	if r, ok := workspaces.at(root); ok && holds(r) {
		return r
	}
	return withRegistry(func(g *registry) record { return g.workspace(root, false) })
}

// KeepWorkspace is Workspace for a caller that is about to store state. It notes how the folder looks now.
func KeepWorkspace(root string) ID {
	now, found := snapshotFolder(root)
	if r, ok := workspaces.at(root); ok && r.Before == nil && now.stat == r.stat && maps.Equal(now.Entries, r.Entries) {
		return r.ID
	}
	return withRegistry(func(g *registry) ID {
		r := g.workspace(root, true)
		if found && now.same(r.stat) {
			r.lastSeen, r.Before = now, nil
			g.put(workspaces, r)
		}
		return r.ID
	})
}

// TrustKey returns the text under which trust and grants are kept for the workspace in a folder. It follows only a
// folder that the file system shows to be the same one, so nothing that a copy or a clone holds can claim it.
func TrustKey(root string) string {
	if r, ok := workspaces.at(root); ok && holds(r) {
		return r.Trust
	}
	return withRegistry(func(g *registry) string { return g.workspace(root, true).Trust })
}

// TrustFile returns the name of the file in which the settings that are trusted in a folder are kept.
func TrustFile(root string) string { return string(hashOf(TrustKey(root))) + ".json" }

// FolderOf returns where the workspace that has a TrustKey was last seen, or false if no workspace has that key any longer.
func FolderOf(trustKey string) (root string, ok bool) {
	root = withRegistry(func(g *registry) string {
		if _, known := g.get(workspaces, hashOf(trustKey)); !known && filepath.IsAbs(trustKey) { // it is from before there were records
			return trustKey
		}
		for _, r := range g.all(workspaces) {
			if r.Trust != trustKey {
				continue
			}
			if r = g.seekWorkspace(r.ID); r.Trust == trustKey && !r.Displaced {
				return r.Path
			}
		}
		return ""
	})
	return root, root != ""
}

// holds reports whether a record's path still has the very file or folder.
func holds(r record) bool {
	s, _, err := statOf(r.Path)
	return err == nil && !r.Displaced && s.same(r.stat)
}

// snapshotFolder notes sizes and times, which a move to another disk keeps, and which a clone or a plain copy does not.
func snapshotFolder(root string) (now lastSeen, ok bool) {
	s, kind, err := statOf(root)
	if err != nil || kind != fs.ModeDir {
		return now, false
	}
	const listed, noted = 256, 12
	var names []string
	if f, err := os.Open(root); err == nil {
		names, _ = f.Readdirnames(listed)
		_ = f.Close()
	}
	slices.Sort(names)
	now = lastSeen{stat: s, Entries: map[string]string{}}
	for _, name := range slices.Concat(names[:min(len(names), noted)], []string{".git/description", ".git/hooks", ".git/info"}) {
		if state := entryState(root, name); state != "" {
			now.Entries[name] = state
		}
	}
	return now, true
}

const untimed = "untimed"

// entryState is "" for what is not there. Archives give many files one time, in whole seconds, so that says nothing.
func entryState(root, name string) string {
	info, err := os.Lstat(filepath.Join(root, filepath.FromSlash(name)))
	switch {
	case err != nil:
		return ""
	case info.ModTime().Nanosecond() < int(time.Microsecond):
		return untimed
	case info.IsDir():
		return fmt.Sprint(info.ModTime().UnixMicro())
	}
	return fmt.Sprint(info.ModTime().UnixMicro(), " ", info.Size())
}

// compareEntries says what share of a sighting's entries a folder has, and what share it has unchanged.
func (s lastSeen) compareEntries(root string) (present, unchanged float64) {
	if len(s.Entries) == 0 {
		return 1, 0
	}
	for name, then := range s.Entries {
		now := entryState(root, name)
		if now != "" {
			present++
		}
		if now == then && now != untimed {
			unchanged++
		}
	}
	return present / float64(len(s.Entries)), unchanged / float64(len(s.Entries))
}

// folderMatch says how well a folder fits a workspace's record.
func (g *registry) folderMatch(r record, root string, now lastSeen) match {
	if now.same(r.stat) && (now.unique() || r.Path == root) {
		return proven
	}
	if r.Before != nil && now.same(r.Before.stat) && now.unique() {
		return reclaimed
	}
	inPlace := r.Path == root && !r.Displaced
	if !inPlace && !now.same(r.stat) && now.predates(r.stat) {
		return unrelated
	}
	present, unchanged := r.compareEntries(root)
	switch {
	case unchanged >= 0.3 && inPlace:
		return stayed
	case unchanged >= 0.3:
		return carried
	case present >= 0.5 && inPlace:
		return possible
	case present == 1 && now.Device != r.Device && r.Entries[".git"] == "" && g.hasNotebookOf(r, root):
		return similar // in a small folder, an editor may have rewritten all that had a time to go by
	}
	return unrelated
}

func (g *registry) hasNotebookOf(ws record, root string) bool {
	return slices.ContainsFunc(g.all(notebooks), func(r record) bool {
		return r.Workspace == ws.ID && r.Content.resembles(g.file(filepath.Join(root, filepath.FromSlash(r.Name))).content())
	})
}

// workspace returns the record of the workspace in a folder. One that is new is stored only with keep.
func (g *registry) workspace(root string, keep bool) record {
	if r, ok := workspaces.at(root); ok && holds(r) {
		return r
	}
	now, found := snapshotFolder(root)
	var candidates []candidate
	for _, r := range g.all(workspaces) {
		if !found && r.Path == root && !r.Displaced {
			return r
		}
		if found {
			candidates = append(candidates, candidate{record: r, match: g.folderMatch(r, root, now)})
		}
	}
	id := g.unusedID(workspaces, root)
	hasState := slices.ContainsFunc(statePaths(workspaceState, id), exists)
	for _, c := range bestFirst(candidates) {
		if c.match == proven && (c.Path == root || !holds(c.record)) || c.match < proven && !hasState && !g.workspaceIsElsewhere(c, root) {
			return g.settleWorkspace(c, root, now)
		}
	}
	if found && !hasState {
		if earlier := g.earlierWorkspace(root); earlier != "" {
			id, hasState = earlier, true
		}
	}
	r := record{ID: id, Path: root, lastSeen: now, Trust: root, HasAuditLog: exists(statePaths(workspaceState, id)[0])}
	if id != hashOf(root) {
		r.Trust = rand.Text()
	}
	if !found {
		return r
	}
	if g.displaceWorkspaces(root, id); keep || hasState {
		g.put(workspaces, r)
	}
	return r
}

// workspaceIsElsewhere reports whether a folder that looks like a workspace is only a copy of it.
func (g *registry) workspaceIsElsewhere(c candidate, root string) bool {
	if c.match == reclaimed {
		return false
	}
	if c.Path != root && !c.Displaced {
		if there, ok := snapshotFolder(c.Path); ok && g.folderMatch(c.record, c.Path, there) >= c.match || outOfReach(c.Path, c.Device) {
			return true
		}
	}
	for _, dir := range slices.Concat(foldersNear(c.Path), foldersNear(root)) {
		if s, _, err := statOf(dir); err == nil && s.same(c.stat) && s.unique() && dir != root {
			there, _ := snapshotFolder(dir)
			g.settleWorkspace(candidate{record: c.record, match: proven}, dir, there)
			return true
		}
	}
	return false
}

func (g *registry) settleWorkspace(c candidate, root string, now lastSeen) record {
	r := c.record
	g.displaceWorkspaces(root, r.ID)
	workspaces.unindex(r)
	if c.match < proven && (c.match != stayed || now.unique()) { // some network disks number their files anew at each mount
		r.Trust = rand.Text()
	}
	if r.Path != root {
		r.leave(place{Name: r.Path})
	}
	r.Before, r.Path, r.Displaced, r.lastSeen = c.before(), root, false, now
	return g.put(workspaces, r)
}

func (g *registry) displaceWorkspaces(root string, by ID) {
	for _, r := range g.all(workspaces) {
		if r.Path == root && r.ID != by && !r.Displaced {
			r.leave(place{Name: root})
			r.Displaced = true
			workspaces.unindex(g.put(workspaces, r))
		}
	}
}

// seekWorkspace returns a workspace's record, after a search nearby if it has left its path.
func (g *registry) seekWorkspace(id ID) record {
	r, ok := g.get(workspaces, id)
	if !ok || g.sought[id] || holds(r) {
		return r
	}
	g.sought[id] = true
	for _, dir := range slices.Concat([]string{r.Path}, foldersNear(r.Path)) {
		if s, _, err := statOf(dir); err == nil && (s.same(r.stat) || dir == r.Path) {
			if found := g.workspace(dir, false); found.ID == id {
				return found
			}
		}
	}
	r, _ = g.get(workspaces, id)
	return r
}
