package interpreter

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ProgramVariable holds the path of the caller's nbkeel. The daemon can't go by its own, as it may
// have been started from a copy in another environment.
const ProgramVariable = "NBKEEL_PROGRAM"

// installation returns the interpreter of the environment that pip or uv put nbkeel in, if they did,
// and whether that has other packages. One that `uv tool` or pipx made for nbkeel alone has none.
func (s Search) installation() (python string, stocked bool) {
	program, err := filepath.EvalSymlinks(s.Getenv(ProgramVariable))
	if err != nil || !filepath.IsAbs(program) {
		return "", false
	}
	prefix := prefixOf(program)
	packages := func(name string) []string {
		unix, _ := fs.Glob(os.DirFS(prefix), "lib/python*/site-packages/"+name+"-*.dist-info")
		windows, _ := fs.Glob(os.DirFS(prefix), "Lib/site-packages/"+name+"-*.dist-info")
		return append(unix, windows...)
	}
	if len(packages("nbkeel")) == 0 {
		return "", false
	}
	return inEnvironment(prefix), slices.ContainsFunc(packages("*"), func(record string) bool {
		name, _, _ := strings.Cut(path.Base(record), "-")
		return !slices.Contains([]string{"nbkeel", "pip", "setuptools", "wheel", "packaging", "uv"}, name)
	})
}
