//go:build unix

package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// tree makes files ("name" or "name=text") and symbolic links ("name -> target") in a new folder.
func tree(t *testing.T, entries ...string) string {
	t.Helper()
	root := t.TempDir()
	for _, entry := range entries {
		name, text, _ := strings.Cut(entry, "=")
		name, target, isLink := strings.Cut(name, " -> ")
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestFindTakesTheNearestMark(t *testing.T) {
	root := tree(t, ".git", "a/.nbkeel/x", "b/nbkeel.toml")
	for dir, want := range map[string]string{"": "", "c/d": "", "a/d": "a", "b/d": "b"} {
		if w, err := Find(filepath.Join(root, dir)); err != nil || w.Root != filepath.Join(root, want) || !w.Stamps {
			t.Errorf("from %q: got %+v, %v", dir, w, err)
		}
	}
}

func TestSettingsFromWindows(t *testing.T) {
	w, err := Find(tree(t, "nbkeel.toml=\xef\xbb\xbfstamps = false\r\n[limits]\r\ncall_seconds = 7\r\n"))
	if err != nil || w.Stamps || w.Limits.CallSeconds != 7 || w.Limits.Cells != Defaults().Limits.Cells {
		t.Errorf("got %+v, %v", w, err)
	}
}

func TestSettingsErrors(t *testing.T) {
	for text, want := range map[string]string{
		"[limits]\n\ncell = 1":            "line 3: there is no setting limits.cell",
		"\nstamps = ":                     "line 2",
		"\nstamps = 'no'":                 "line 2",
		"stamps = true\nstamps = false":   "line 2",
		"version = 2\nnew = 1":            "needs a newer nbkeel",
		"\xff\xfes\x00":                   "UTF-16",
		"limits.cells = 0":                "above 0",
		"limits.result_tokens = 9":        "at least 500",
		"verify.relative_tolerance = nan": "below 0",
	} {
		w, err := Find(tree(t, "nbkeel.toml="+text))
		if !fault.Is(err, fault.BadSettings) || !strings.Contains(err.Error(), want) || w.Limits != Defaults().Limits {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestContains(t *testing.T) {
	top := tree(t, "w/sub/f", "out/deep/f", "alias -> w", "w/in -> sub", "w/away -> ../out/deep", "w/loop -> loop",
		"w/dangling-in -> sub/new", "w/dangling-out -> ../out/new", "w/chain -> dangling-out", "w/back -> away/../new")
	for path, want := range map[string]bool{
		"w": true, "w/new/new": true, "w/in/f": true, "w/dangling-in": true, "alias/new": true, "w/loop": true, "w/..new": true,
		"w2": false, "w/../out": false, "w/away/f": false, "w/away/new": false, "w/dangling-out": false, "w/dangling-out/new": false,
		"w/chain": false, "w/away/../new": false, "w/back": false, "w/new/../away/f": false,
	} {
		if got := Contains(top+"/alias", top+"/"+path); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}

func TestNotebooks(t *testing.T) {
	top := tree(t, "w/a.ipynb", "w/sub/B.IPYNB", "w/c.py", "w/.hidden.ipynb", "w/.ipynb_checkpoints/a.ipynb", "w/node_modules/a.ipynb",
		"w/env/pyvenv.cfg", "w/env/a.ipynb", "out.ipynb", "w/link.ipynb -> ../out.ipynb", "alias -> w")
	t.Chdir(top)
	for _, test := range []struct {
		paths   []string
		confine string
		want    []string
	}{
		{[]string{"w/a.ipynb", "./w/a.ipynb", "w"}, "", []string{"w/a.ipynb", "w/link.ipynb", "w/sub/B.IPYNB"}},
		{[]string{top + "/alias"}, top + "/w", []string{top + "/alias/a.ipynb", top + "/alias/sub/B.IPYNB"}},
		{[]string{"w/.ipynb_checkpoints"}, "", []string{"w/.ipynb_checkpoints/a.ipynb"}},
	} {
		if got, err := Notebooks(test.paths, test.confine); err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%q: got %q, %v", test.paths, got, err)
		}
	}
	if _, err := Notebooks([]string{"missing"}, ""); !fault.Is(err, fault.NotFound) {
		t.Errorf("a missing path: %v", err)
	}
}
