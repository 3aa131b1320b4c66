// Package filewatch learns from the operating system which files of a workspace are opened, read and
// written while a cell runs, by whatever code. It adds nothing to the kernel's process, so it can't
// change or hang a cell. In return it is not told which process it was, and sees no stat or failed open.
//
// inotify adds about 3 µs to an open. seccomp with a listener adds about 11, and needs no_new_privs, which breaks sudo. ptrace
// would keep debuggers out, and a preloaded library would miss static programs.
package filewatch

// A Use is what was done to one path.
type Use struct {
	Dir       bool
	Opened    bool // a folder is opened to be listed
	ReadFirst bool // some of its content was read before any was written
	Written   bool // or made, moved or removed
	Created   bool // it was not there before
	Writable  bool // it was open for writing, as a file is that is changed through a mapping
}
