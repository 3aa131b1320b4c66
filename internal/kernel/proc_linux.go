package kernel

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Memory returns a process's share of the anonymous memory that it maps, and all that it maps, in bytes.
func Memory(pid int) (share, whole int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	for line := range strings.Lines(string(text)) {
		_, _ = fmt.Sscanf(line, "Pss_Anon: %d", &share)
		_, _ = fmt.Sscanf(line, "Anonymous: %d", &whole)
	}
	return share << 10, whole << 10
}

// Resident returns the bytes that a process has in memory. Unlike Memory, it is quick at any size.
func Resident(pid int) int {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, pages int
	_, _ = fmt.Sscan(string(text), &size, &pages)
	return pages * os.Getpagesize()
}

// working reports whether one of a process's threads is running, or waits for a processor or the disk.
func working(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	for _, thread := range threads {
		if text, _ := os.ReadFile(thread); strings.Contains(string(text), ") R ") || strings.Contains(string(text), ") D ") {
			return true
		}
	}
	return false
}
