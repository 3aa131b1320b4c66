package identity

import (
	"fmt"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// That a workspace has an audit log is noted in its record and, since the whole home may be deleted, in an extended
// attribute of its folder. The attribute names the folder's inode and the home, so it means nothing on a copy.

const auditLogAttribute = "user.nbkeel.trail"

func auditLogMark(root string) string {
	s, _, _ := statOf(root)
	return string(hashOf(fmt.Sprint(s.Inode, s.Born, statedir.Root())))
}

// HadAuditLog reports whether the workspace in a folder is known to have had an audit log.
func HadAuditLog(root string) bool {
	return workspaceAt(root).HasAuditLog || attribute(root, auditLogAttribute) == auditLogMark(root)
}

// NoteAuditLog says that the workspace in a folder has an audit log.
func NoteAuditLog(root string) {
	if mark := auditLogMark(root); attribute(root, auditLogAttribute) != mark {
		setAttribute(root, auditLogAttribute, mark)
	}
	if !workspaceAt(root).HasAuditLog {
		withRegistry(func(g *registry) record {
			r := g.workspace(root, true)
			r.HasAuditLog = true
			return g.put(workspaces, r)
		})
	}
}
