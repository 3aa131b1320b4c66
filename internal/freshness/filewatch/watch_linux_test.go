package filewatch

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestUses(t *testing.T) {
	read := Use{Opened: true, ReadFirst: true}
	for _, c := range []struct {
		before, script, path string
		want                 Use
	}{
		{"mkdir d; echo 1 > d/a", "cat d/a", "d/a", read},
		{"mkdir d; echo 1 > d/a; mv d e", "cat e/a", "e/a", read},
		{"echo 1 > a", "rm a", "a", Use{Written: true}},
		{"echo 1 > a", "cat a; echo 2 > a", "a", Use{Opened: true, ReadFirst: true, Written: true, Writable: true}},
		{"true", "echo 2 > a; cat a", "a", Use{Opened: true, Written: true, Created: true, Writable: true}},
		{"echo 1 > a; cat a", "true", "a", Use{}},
		{"echo 1 > n.ipynb", "cat n.ipynb", "n.ipynb", Use{}},
		{"echo 1 > ../far; ln -s ../far near", "cat near", "near", read},
		{"mkdir ../far; echo 1 > ../far/a; ln -s ../far near", "cat near/a", "near/a", read},
	} {
		top := t.TempDir()
		root := filepath.Join(top, "root")
		shell(t, top, "mkdir root")
		w := Watch(root)
		shell(t, root, c.before)
		recording := w.Record()
		shell(t, root, c.script)
		uses, complete := recording.Stop()
		if got := uses[filepath.Join(root, c.path)]; got != c.want || !complete {
			t.Errorf("%s: got %+v, complete %v; want %+v", c.script, got, complete, c.want)
		}
		w.Close()
	}
}

func TestFilesInANewFolderAreNotMissed(t *testing.T) {
	root := t.TempDir()
	w := Watch(root)
	defer w.Close()
	recording := w.Record()
	shell(t, root, "mkdir -p a/b/c; echo 1 > a/b/c/d")
	if uses, _ := recording.Stop(); !uses[filepath.Join(root, "a/b/c/d")].Written {
		t.Errorf("got %+v", uses)
	}
}

func TestAFullQueueIsReported(t *testing.T) {
	root := t.TempDir()
	w := Watch(root)
	defer w.Close()
	recording := w.Record()
	w.locked(func() {
		shell(t, root, `n=$(cat /proc/sys/fs/inotify/max_queued_events); while [ $n -gt 0 ]; do : > a; n=$((n - 2)); done; : > a`)
	})
	if _, complete := recording.Stop(); complete {
		t.Error("the recording claims to be complete")
	}
}
