// Package workspace owns a project's folder: where it is, its settings and the notebooks in it.
package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
)

// A Workspace is a folder and its settings.
type Workspace struct {
	Root string
	Settings
}

// RootOf returns the nearest folder at or above dir that has .nbkeel, .git or a settings file, or
// else dir itself.
func RootOf(dir string) string { return identity.RootOf(dir) }

// The values of `mcp --root` that name no folder, and so hold on any machine.
const (
	NearestRoot = "@workspace" // the workspace of the folder that the host starts the server in
	HostsRoot   = "@host"      // the first folder that the host has open
)

// Find returns the workspace at RootOf(dir).
func Find(dir string) (*Workspace, error) {
	root := RootOf(dir)
	settings, err := readSettings(filepath.Join(root, SettingsFile))
	return &Workspace{Root: root, Settings: settings}, err
}

// Cwd returns the folder that the settings give kernels to work in, or "".
func (w *Workspace) Cwd() string { return w.locate(w.Kernel.Cwd) }

// EnvFile returns the file that the settings name for kernels' environment variables, or "".
func (w *Workspace) EnvFile() string { return w.locate(w.Kernel.EnvFile) }

func (w *Workspace) locate(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.Root, path)
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// Store makes a folder in the workspace's store, which git ignores.
func (w *Workspace) Store(name string) (string, error) {
	dir := filepath.Join(w.Root, ".nbkeel", name)
	if err := os.MkdirAll(dir, 0o777); err != nil || exists(filepath.Dir(dir), ".gitignore") {
		return dir, err
	}
	return dir, os.WriteFile(filepath.Join(filepath.Dir(dir), ".gitignore"), []byte("*\n"), 0o666)
}

// Mark makes sure that RootOf finds the workspace from the folders inside it.
func (w *Workspace) Mark() error {
	if exists(w.Root, SettingsFile) || exists(w.Root, ".git") {
		return nil
	}
	return os.MkdirAll(filepath.Join(w.Root, ".nbkeel"), 0o777)
}

// Resolve follows the symbolic links in an absolute path, of which the end need not exist.
func Resolve(path string) string {
	if surelyLinkless(path) {
		return filepath.Clean(path)
	}
	links := 255 // ends a loop of links
	return resolve(path, &links)
}

// resolve never cleans a path before its links are followed: "link/.." is not where the link is.
func resolve(path string, links *int) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
	if dir == "" || name == "" {
		return filepath.Clean(path)
	}
	path = filepath.Join(resolve(dir, links), name)
	target, err := os.Readlink(path)
	if err != nil || *links == 0 {
		return path
	}
	if *links--; !filepath.IsAbs(target) {
		target = filepath.Dir(path) + string(filepath.Separator) + target
	}
	return resolve(target, links)
}

// Contains reports whether path lies in the folder root, with the links in both followed.
func Contains(root, path string) bool {
	rel, err := filepath.Rel(Resolve(root), Resolve(path))
	return err == nil && filepath.IsLocal(rel)
}

// Notebooks expands folders into the notebooks under them, leaving out hidden folders and installed
// packages. If confine is set, it also leaves out links that lead out of that folder.
func Notebooks(paths []string, confine string) ([]string, error) {
	return Files(paths, ".ipynb", confine)
}

// Files is Notebooks for any extension.
func Files(paths []string, extension, confine string) ([]string, error) {
	var found []string
	seen := map[string]bool{}
	add := func(path string) {
		if clean := filepath.Clean(path); !seen[clean] {
			seen[clean], found = true, append(found, path)
		}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fault.New(fault.NotFound, "there is no file or folder %s", path).Next("check the path")
		}
		if !info.IsDir() {
			add(path)
			continue
		}
		top := path + string(filepath.Separator) // so that a link to a folder is entered
		_ = filepath.WalkDir(top, func(at string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() && at != top && isForeign(at):
				return fs.SkipDir
			case !entry.IsDir() && strings.EqualFold(filepath.Ext(at), extension) && !strings.HasPrefix(entry.Name(), "."):
				if confine == "" || Contains(confine, at) {
					add(at)
				}
			}
			return nil
		})
	}
	return found, nil
}

func isForeign(dir string) bool {
	name := filepath.Base(dir)
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "site-packages", "__pycache__"}, name) ||
		exists(dir, "pyvenv.cfg")
}
