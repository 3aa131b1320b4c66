package jupyter

import (
	"path/filepath"
	"testing"
)

func TestPlatformDirsMoveTheDataFolder(t *testing.T) {
	for _, c := range [][3]string{
		{"darwin", "1", "home/Library/Application Support/Jupyter"}, {"darwin", "off", "home/Library/Jupyter"},
		{"windows", "yes", "local/Jupyter"}, {"windows", "", "roaming/jupyter"}, {"linux", "1", "home/.local/share/jupyter"},
	} {
		env := map[string]string{"HOME": "home", "APPDATA": "roaming", "LOCALAPPDATA": "local", "JUPYTER_PLATFORM_DIRS": c[1]}
		if got := filepath.ToSlash(userDataDir(c[0], func(name string) string { return env[name] })); got != c[2] {
			t.Errorf("%s with %q: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
