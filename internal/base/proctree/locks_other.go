//go:build !linux

package proctree

// Locks lists none, as only Linux tells of them.
func Locks() []Lock { return nil }
