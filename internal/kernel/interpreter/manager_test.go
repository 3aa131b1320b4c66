package interpreter

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheWayToAddAPackageIsTheProjects(t *testing.T) {
	for _, c := range [][3]string{
		{".venv", "uv.lock", "uv add"}, {".venv", "poetry.lock", "poetry add"}, {".pixi/envs/default", "pixi.lock", "pixi add"},
		{"env", "env/conda-meta", "conda install -p"}, {".venv", "requirements.txt", "-m pip install"},
	} {
		root := t.TempDir()
		if err := os.MkdirAll(filepath.Join(root, c[1]), 0o700); err != nil {
			t.Fatal(err)
		}
		if got := (Choice{Python: filepath.Join(root, c[0], "bin", "python")}).AddCommand(); !strings.Contains(got, c[2]) {
			t.Errorf("beside %s: got %q, want %q", c[1], got, c[2])
		}
	}
}
