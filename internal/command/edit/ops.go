// Package edit has the commands that change a notebook and need no kernel: new, edit, insert, delete, move, convert,
// clear, replace, rename, split, join, apply and upgrade, and mark, restore, recover and history for its undo history.
package edit

import "github.com/nbkeel/nbkeel/internal/op"

// Ops returns the package's operations.
func Ops() []*op.Op {
	return []*op.Op{
		newOp(), editOp(), insertOp(), deleteOp(), moveOp(), convertOp(), clearOp(),
		replaceOp(), renameOp(), splitOp(), joinOp(), applyOp(), upgradeOp(),
		markOp(), restoreOp(), recoverOp(), historyOp(),
	}
}
