package proctree

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Locks lists the file locks of the processes that this user may look at.
func Locks() (locks []Lock) {
	table, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(table)) {
		// As in "1: POSIX ADVISORY WRITE 412 fe:00:9977925 0 EOF". A process that waits has one more field.
		fields := strings.Fields(line)
		if len(fields) != 8 {
			continue
		}
		pid, _ := strconv.Atoi(fields[4])
		inode, _ := strconv.ParseUint(fields[5][strings.LastIndex(fields[5], ":")+1:], 10, 64)
		holder, alive := describe(pid)
		if path := openFile(pid, inode); alive && path != "" {
			locks = append(locks, Lock{Path: path, Exclusive: fields[3] == "WRITE", Holder: holder, Notebook: notebookOf(pid)})
		}
	}
	return locks
}

// openFile returns the path of the file with that inode among those that a process has open, or "".
func openFile(pid int, inode uint64) string {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		var info syscall.Stat_t
		if syscall.Stat(link, &info) == nil && info.Ino == inode {
			path, _ := os.Readlink(link)
			return path
		}
	}
	return ""
}

// notebookOf goes by the variable in which Jupyter and nbkeel tell a kernel its notebook.
func notebookOf(pid int) string {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	for entry := range strings.SplitSeq(string(environment), "\x00") {
		if path, found := strings.CutPrefix(entry, "JPY_SESSION_NAME="); found && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}
