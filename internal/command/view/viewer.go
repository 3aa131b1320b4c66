// Package view owns the operations from which the web app draws a notebook: view, for a stretch of
// cells with their states, and output, for one output whole. It keeps a notebook in memory while a page
// keeps asking for it.
package view

import (
	"sync"

	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/op"
)

type viewer struct {
	kernels *run.Pool
	sights  sync.Map // of *sight, by notebook and caller
}

// Ops returns the package's operations, which tell of the pool's kernels.
func Ops(kernels *run.Pool) []*op.Op {
	v := &viewer{kernels: kernels}
	return []*op.Op{v.viewOp(), v.outputOp(), v.marksOp()}
}
