package identity

import (
	"fmt"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// That a workspace has a trail is noted in its record and, since the whole home may be deleted, in an extended
// attribute of its folder. The attribute names the folder's inode and the home, so it means nothing on a copy.

const trailAttribute = "user.nbkeel.trail"

func trailMark(root string) string {
	s, _, _ := statOf(root)
	return string(hashOf(fmt.Sprint(s.Inode, s.Born, statedir.Root())))
}

// HadTrail reports whether the workspace in a folder is known to have had a trail.
func HadTrail(root string) bool {
	return workspaceAt(root).HasTrail || attribute(root, trailAttribute) == trailMark(root)
}

// NoteTrail says that the workspace in a folder has a trail.
func NoteTrail(root string) {
	if mark := trailMark(root); attribute(root, trailAttribute) != mark {
		setAttribute(root, trailAttribute, mark)
	}
	if !workspaceAt(root).HasTrail {
		withRegistry(func(g *registry) record {
			r := g.workspace(root, true)
			r.HasTrail = true
			return g.put(workspaces, r)
		})
	}
}
