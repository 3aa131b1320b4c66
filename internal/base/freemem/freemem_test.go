package freemem

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestRooms(t *testing.T) {
	machine := Limit{8000 << 10, 6000 << 10}
	for name, c := range map[string]struct {
		files map[string]string
		want  []Limit
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"}, nil},
		"version 2, on a parent": {map[string]string{
			"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n", "sys/fs/cgroup/a/memory.max": "1000\n",
			"sys/fs/cgroup/a/memory.current": "900\n", "sys/fs/cgroup/a/memory.stat": "anon 600\ninactive_file 200\nactive_file 100\n",
		}, []Limit{{1000, 400}}},
		"version 1, in a container": {map[string]string{
			"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/x\n0::/\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "2000\n",
			"sys/fs/cgroup/memory/memory.usage_in_bytes": "1500\n", "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 50\n",
		}, []Limit{{2000, 550}}},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:  8000 kB\nMemFree: 1 kB\nMemAvailable: 6000 kB\n")}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got, want := limitsIn(root), append([]Limit{machine}, c.want...); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
