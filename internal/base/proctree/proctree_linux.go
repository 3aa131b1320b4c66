package proctree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// candidates reads few processes' files, as a large machine has thousands.
func candidates(pid int) (found []Process, err error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(0)
	children, listed := childrenOf(pid)
	for _, name := range names {
		other, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if group, _ := syscall.Getpgid(other); group == pid || !listed || slices.Contains(children, name) {
			if p, ok := describe(other); ok {
				found = append(found, p)
			}
		}
	}
	return found, err
}

// childrenOf reports false where Linux was built without those lists.
func childrenOf(pid int) (children []string, listed bool) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		children = append(children, strings.Fields(string(text))...)
	}
	return children, len(lists) > 0
}

func describe(pid int) (p Process, ok bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	text := string(stat)
	start, end := strings.Index(text, "("), strings.LastIndex(text, ")")
	if start < 0 || end < start {
		return p, false
	}
	var state string
	_, err := fmt.Sscan(text[end+1:], &state, &p.Parent, &p.group)
	p.PID, p.Name, p.Ended = pid, text[start+1:end], state == "Z"
	return p, err == nil
}
