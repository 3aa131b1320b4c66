// Package edit holds the operations that need no kernel: making, reading, searching and editing
// notebooks, and listing those that are open in Jupyter.
package edit

import "github.com/nbkeel/nbkeel/internal/op"

// Ops returns the package's operations.
func Ops() []*op.Op {
	return []*op.Op{newOp(), readOp(), searchOp(), healthOp(), editOp(), insertOp(), deleteOp(), moveOp(), convertOp(), clearOp(), applyOp(), recoverOp(), upgradeOp(), openOp()}
}
