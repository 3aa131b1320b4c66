// Package freemem says how much more memory this process and its children may take before Linux ends one of them.
package freemem

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Limit is the memory under one limit, in bytes: the machine's, or a control group's.
type Limit struct {
	Limit, Free int64 // Free counts the file cache, which the system can drop
}

// Limits returns every limit that this process is under. Other systems have none.
func Limits() []Limit { return limitsIn(os.DirFS("/")) }

func limitsIn(root fs.FS) (rooms []Limit) {
	machine := table(root, "proc/meminfo")
	total := machine["MemTotal:"] << 10
	if total == 0 {
		return nil
	}
	rooms = append(rooms, Limit{total, machine["MemAvailable:"] << 10})
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		files := version2
		if slices.Contains(strings.Split(fields[1], ","), "memory") {
			files = version1
		} else if fields[1] != "" {
			continue
		}
		// A container may have only the end of its path mounted, as the root.
		for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
			if room, ok := files.read(root, group); ok && room.Limit < total {
				rooms = append(rooms, room)
			}
			if group == "/" {
				break
			}
		}
	}
	return rooms
}

// cgroupFiles are the names that one version of control groups uses.
type cgroupFiles struct{ mount, limit, usage, statPrefix string }

var (
	version1 = cgroupFiles{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}
	version2 = cgroupFiles{"sys/fs/cgroup", "memory.max", "memory.current", ""}
)

func (f cgroupFiles) read(root fs.FS, group string) (Limit, bool) {
	dir := path.Join(f.mount, group)
	limit, ok := number(root, path.Join(dir, f.limit))
	if !ok || limit > 1<<60 { // either way, there is none
		return Limit{}, false
	}
	usage, ok := number(root, path.Join(dir, f.usage))
	stat := table(root, path.Join(dir, "memory.stat"))
	return Limit{limit, limit - usage + stat[f.statPrefix+"inactive_file"] + stat[f.statPrefix+"active_file"]}, ok
}

func number(root fs.FS, name string) (int64, bool) {
	text, _ := fs.ReadFile(root, name)
	n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return n, err == nil
}

// table reads a file whose lines have a name and a number.
func table(root fs.FS, name string) map[string]int64 {
	text, _ := fs.ReadFile(root, name)
	numbers := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) >= 2 {
			numbers[fields[0]], _ = strconv.ParseInt(fields[1], 10, 64)
		}
	}
	return numbers
}
