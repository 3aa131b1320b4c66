package interpreter

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheStoresStubIsPassedOver(t *testing.T) {
	stubs, other := filepath.Join(t.TempDir(), "WindowsApps"), t.TempDir()
	write := func(path string) {
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	write(filepath.Join(stubs, "python.exe"))
	write(filepath.Join(other, "python.exe"))
	s := Search{Getenv: func(string) string { return stubs + string(filepath.ListSeparator) + other }}
	if got := filepath.Dir(s.LookPath("python.exe")); got != other {
		t.Errorf("got %s", got)
	}
	write(filepath.Join(stubs, "PythonSoftwareFoundation.Python.3.13_x", "python.exe"))
	if got := filepath.Dir(s.LookPath("python.exe")); got != stubs {
		t.Errorf("with a Python from the Store, got %s", got)
	}
}
