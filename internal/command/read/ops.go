// Package read has the commands that show notebooks and need no kernel: read, search, health and open.
package read

import "github.com/nbkeel/nbkeel/internal/op"

// Ops returns the package's operations.
func Ops() []*op.Op { return []*op.Op{readOp(), searchOp(), healthOp(), openOp()} }
