package git

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestHooksThatStripNotebooksAreRecognised(t *testing.T) {
	for hook, want := range map[string]bool{
		"- id: nbstripout": true, "- id: nb-clean": true, "entry: jupyter nbconvert --clear-output": true,
		"# - id: nbstripout": false, "- id: ruff": false,
	} {
		dir := t.TempDir()
		write(t, dir, ".git", "")
		write(t, dir, ".pre-commit-config.yaml", "repos:\n"+hook+"\n")
		if HookStrips(filepath.Join(dir, "notebooks")) != want {
			t.Errorf("%q strips: %v", hook, !want)
		}
	}
}

func TestIgnoreRulesCountOutsideARepository(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, ".gitignore", "scratch*\n!scratch-keep.ipynb\n")
	ignored, err := For(dir, nil).Ignored(t.Context(), []string{"a.ipynb", "scratch 1.ipynb", "scratch-keep.ipynb", ":(top)b.ipynb"})
	if got := slices.Collect(maps.Keys(ignored)); err != nil || !slices.Equal(got, []string{"scratch 1.ipynb"}) {
		t.Errorf("ignored: %q, %v", got, err)
	}
}
