package live

import (
	"slices"

	"github.com/nbkeel/nbkeel/internal/op"
)

// Drop implements op.Listing.
func (l *Kernels) Drop(foreign func(op.Path) bool) {
	l.Kernels = slices.DeleteFunc(l.Kernels, func(k Kernel) bool { return foreign(op.Path(k.Path)) })
	l.Verified = slices.DeleteFunc(l.Verified, func(v Verified) bool { return foreign(op.Path(v.Path)) })
}
