// Package interpreter decides which kernel a notebook runs in and, for Python, which interpreter,
// and provides ipykernel to an interpreter that lacks it.
package interpreter

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/jupyter"
	"github.com/nbkeel/nbkeel/notebook"
)

// Flags are embedded in the input of each operation that may start a kernel.
type Flags struct {
	Python string  `json:"python,omitempty" help:"the Python interpreter, or its environment's folder" tool:"an interpreter or a venv"`
	Kernel string  `json:"kernel,omitempty" help:"a kernelspec to use in place of the notebook's" tool:"another kernelspec"`
	Cwd    op.Path `json:"cwd,omitempty" tool:"-" help:"the folder that the kernel works in (default: the notebook's)"`

	server *jupyterlab.Server // that an earlier command named
}

// NameAKernel reports whether the flags say which kernel it is, and not only where it works.
func (f Flags) NameAKernel() bool { return f.Python != "" || f.Kernel != "" || f.server != nil }

// Kept returns flags that give the same choice to a later caller, who may be in another folder and name no server.
func (f Flags) Kept(choice Choice) Flags {
	if f.Python != "" {
		f.Python = choice.Python
	}
	if f.server = nil; choice.Server != nil && choice.Server.Named {
		f.server = choice.Server
	}
	return f
}

// A Search holds all that the choice depends on, beside the notebook's own metadata.
type Search struct {
	Flags
	Ref    document.Ref
	Dir    string // the caller's folder
	Getenv func(string) string
}

// A Choice is a kernel that can be started.
type Choice struct {
	Spec jupyter.Kernelspec
	// Python is set when nbkeel starts ipykernel in this interpreter itself. Spec.Argv then holds
	// only further arguments for it.
	Python string
	Why    string
	// Fallback is set when nothing in the project names the interpreter, so that it depends on the shell.
	Fallback bool
	// FromWorkspace is set when the workspace names the program or brings it, as a clone from anyone could.
	FromWorkspace bool
	// Inline is set when the notebook declares its own environment, which may have yet to be made.
	Inline *Inline
	// Cwd is the folder to work in, if that is not the notebook's. It is a path of this machine.
	Cwd string
	// Server is set when a Jupyter server that lacks the notebook starts the kernel. Spec has then only a name and a language.
	Server *jupyterlab.Server
}

// String says what was chosen.
func (c Choice) String() string {
	what := cmp.Or(c.Python, "kernelspec "+c.Spec.Name)
	if c.Server != nil {
		what += " on " + c.Server.Place()
	}
	if c.Cwd != "" && c.Server != nil {
		what += ", working in the folder that stands for " + c.Cwd
	} else if c.Cwd != "" {
		what += ", working in " + c.Cwd
	}
	return what
}

// Choose picks the kernel for a notebook.
func (s Search) Choose(nb *notebook.Notebook) (Choice, error) {
	cwd := s.cwd()
	choice, err := s.onServer(nb)
	if choice.Server == nil && err == nil {
		choice, err = s.choose(nb)
	}
	if choice.Cwd = cwd; choice.Server == nil && cwd != "" && err == nil {
		if info, statErr := os.Stat(cwd); statErr != nil || !info.IsDir() {
			err = fault.New(fault.NotFound, "there is no folder %s for the kernel to work in", cwd).
				Next("correct --cwd, or kernel.cwd in %s", workspace.SettingsFile)
		}
	}
	if name := choice.Spec.Provisioner(); name != "" && err == nil {
		return Choice{}, fault.New(fault.Kernel, "the kernelspec %s is started by the kernel provisioner %s, which only Jupyter can run",
			choice.Spec.Name, name).
			Next("open the notebook in JupyterLab, whose kernel nbkeel then shares; or run it here, with --python or --kernel")
	}
	choice.FromWorkspace = choice.FromWorkspace || s.brings(choice.Spec)
	return choice, err
}

func (s Search) cwd() string {
	cwd := cmp.Or(string(s.Cwd), s.Ref.Workspace.Cwd())
	if cwd == "" || workspace.Resolve(cwd) == workspace.Resolve(s.Ref.Dir()) {
		return ""
	}
	return cwd
}

// brings reports whether a kernelspec is installed only by way of the workspace: in its .venv, or in the
// environment that its settings name.
func (s Search) brings(spec jupyter.Kernelspec) bool {
	own := jupyter.DataDirs(s.Getenv, s.prefixes(false)...)
	return spec.Dir != "" && !slices.ContainsFunc(own, func(dir string) bool { return filepath.Join(dir, "kernels") == filepath.Dir(spec.Dir) })
}

func (s Search) choose(nb *notebook.Notebook) (Choice, error) {
	if s.Kernel != "" && s.Python == "" && !isDefault(s.Kernel) {
		spec, err := s.Named(s.Kernel)
		return s.fromSpec(spec, "from --kernel"), err
	}
	name, language := strings.ToLower(nb.Kernelspec().Name), nb.Language()
	if s.Kernel != "" {
		name, language = s.Kernel, "python"
	}
	own, err := s.Named(name)
	if err == nil && !isDefault(name) {
		language = strings.ToLower(own.Language)
	}
	if given, _, _ := s.given(); given == "" && s.Kernel == "" && pysource.IsPython(language) {
		if inline, err := s.inline(nb); err != nil {
			return Choice{}, err
		} else if inline != nil {
			return inline.choice(), nil
		}
	}
	switch {
	case s.Python != "" || pysource.IsPython(language):
		return s.choosePython(name, own)
	case err == nil:
		return s.fromSpec(own, "the notebook's kernelspec"), nil
	}
	for _, spec := range s.specs() {
		if strings.EqualFold(spec.Language, language) {
			return s.fromSpec(spec, fmt.Sprintf("a kernelspec for %s, as %q is not installed", language, name)), nil
		}
	}
	return Choice{}, err
}

// ForScripts picks the Python for code that belongs to no notebook and needs no kernel.
func (s Search) ForScripts() (string, error) {
	choice, err := s.choosePython("", jupyter.Kernelspec{})
	return choice.Python, err
}

// isDefault recognises the names that every ipykernel answers to, and so say nothing of which
// interpreter is meant.
func isDefault(name string) bool { return name == "" || name == "python3" || name == "python" }

func (s Search) choosePython(name string, own jupyter.Kernelspec) (Choice, error) {
	if given, base, why := s.given(); given != "" {
		if python := s.resolve(given, base); python != "" {
			choice := pythonChoice(python, why)
			choice.FromWorkspace = why == fromSettings
			return choice, nil
		}
		return Choice{}, fault.New(fault.NotFound, "there is no Python interpreter %s (%s)", given, why).
			Next("name a python program, or the folder of a virtual environment")
	}
	if own.Argv != nil && !isDefault(name) {
		return s.fromSpec(own, "the notebook's kernelspec "+name), nil
	}
	missing := ""
	if !isDefault(name) {
		missing = fmt.Sprintf("; the notebook's kernelspec %q is not installed", name)
	}
	for _, env := range s.environments() {
		if python := inEnvironment(env.prefix); python == "" {
			missing += env.unmade
		} else {
			choice := pythonChoice(python, env.why+missing)
			choice.Fallback, choice.FromWorkspace = env.active, !env.active && !s.isActive(env.prefix)
			return choice, nil
		}
	}
	var choice Choice
	switch beside, stocked := s.installation(); {
	case beside != "" && stocked:
		choice = pythonChoice(beside, "the environment that nbkeel is installed in"+missing)
	case own.Argv != nil && filepath.IsAbs(own.Argv[0]) && isProgram(own.Argv[0]):
		choice = s.fromSpec(own, "the notebook's kernelspec "+name)
	case s.onPath() != "":
		choice = pythonChoice(s.onPath(), "first on PATH"+missing)
	default:
		choice = pythonChoice(beside, "nbkeel's own environment, as no other Python was found"+missing)
	}
	if choice.Fallback = true; choice.Python == "" && choice.Spec.Argv == nil {
		return Choice{}, fault.New(fault.NotFound, "no Python interpreter was found").Next("install Python 3, or name one with --python or NBKEEL_PYTHON")
	}
	return choice, nil
}

const fromSettings = "from " + workspace.SettingsFile

// given returns the interpreter that the user named, and the folder that its path starts from.
func (s Search) given() (python, base, why string) {
	switch {
	case s.Python != "":
		return s.Python, s.Dir, "from --python"
	case s.Getenv("NBKEEL_PYTHON") != "":
		return s.Getenv("NBKEEL_PYTHON"), s.Dir, "from NBKEEL_PYTHON"
	}
	return s.Ref.Workspace.Python, s.Ref.Workspace.Root, fromSettings
}

func pythonChoice(python, why string) Choice {
	return Choice{Spec: jupyter.Kernelspec{Name: "python3", Language: "python"}, Python: python, Why: why}
}

func (s Search) fromSpec(spec jupyter.Kernelspec, why string) Choice {
	if spec.Argv == nil {
		return Choice{}
	}
	spec.Argv = slices.Clone(spec.Argv)
	if program := spec.Argv[0]; filepath.Base(program) == program {
		// A bare name means the program of the environment that the kernelspec is installed in.
		prefix := filepath.Join(spec.Dir, "..", "..", "..", "..")
		spec.Argv[0] = cmp.Or(inFolder(filepath.Join(prefix, "bin"), program), s.LookPath(program), program)
		if spec.Argv[0] == "python" {
			spec.Argv[0] = cmp.Or(s.onPath(), program)
		}
	}
	at := slices.Index(spec.Argv, "-m")
	if at < 1 || at+1 == len(spec.Argv) || !strings.HasPrefix(filepath.Base(spec.Argv[0]), "python") ||
		spec.Argv[at+1] != "ipykernel_launcher" && spec.Argv[at+1] != "ipykernel" {
		return Choice{Spec: spec, Why: why}
	}
	if at > 1 && spec.Argv[1] != "-Xfrozen_modules=off" || at > 2 { // interpreter options of its own
		return Choice{Spec: spec, Why: why}
	}
	python := spec.Argv[0]
	spec.Argv = slices.DeleteFunc(spec.Argv[at+2:], func(arg string) bool { return arg == "-f" || arg == "{connection_file}" })
	return Choice{Spec: spec, Python: python, Why: why}
}

// Named returns an installed kernelspec.
func (s Search) Named(name string) (jupyter.Kernelspec, error) {
	installed := []string{"python3"}
	for _, spec := range s.specs() {
		if strings.EqualFold(spec.Name, name) {
			return spec, nil
		}
		if spec.Name != "python3" {
			installed = append(installed, spec.Name)
		}
	}
	return jupyter.Kernelspec{}, fault.New(fault.NotFound, "the kernel %q is not installed", name).
		Next("install its kernelspec, or use --kernel with one of: %s", strings.Join(installed, ", "))
}

func (s Search) specs() []jupyter.Kernelspec {
	return jupyter.Kernelspecs(jupyter.DataDirs(s.Getenv, s.prefixes(true)...))
}

// prefixes lists the environments that may hold kernelspecs: the user's, and if wanted the workspace's.
func (s Search) prefixes(ofWorkspace bool) (prefixes []string) {
	if given, base, why := s.given(); given != "" && (ofWorkspace || why != fromSettings) {
		prefixes = append(prefixes, prefixOf(s.resolve(given, base)))
	}
	for _, env := range s.environments() {
		if ofWorkspace || env.active {
			prefixes = append(prefixes, env.prefix)
		}
	}
	prefixes = append(prefixes, prefixOf(s.onPath()), prefixOf(s.LookPath("jupyter")))
	return slices.DeleteFunc(prefixes, func(p string) bool { return !filepath.IsAbs(p) })
}

// prefixOf returns a program's environment. On Windows, conda's python is at the top of that.
func prefixOf(program string) string {
	if dir := filepath.Dir(program); runtime.GOOS == "windows" && has(dir, "conda-meta") {
		return dir
	}
	return filepath.Dir(filepath.Dir(program))
}

// resolve leaves symbolic links alone: a virtual environment's python is one.
func (s Search) resolve(given, base string) string {
	path := s.absolute(given, base)
	if filepath.Base(given) == given {
		return cmp.Or(s.LookPath(given), inEnvironment(path))
	}
	return cmp.Or(inFolder(filepath.Dir(path), filepath.Base(path)), inEnvironment(path))
}

func (s Search) absolute(path, base string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return filepath.Join(s.home(), rest)
	} else if !filepath.IsAbs(path) {
		return filepath.Join(base, path)
	}
	return path
}

func (s Search) home() string { return cmp.Or(s.Getenv("HOME"), s.Getenv("USERPROFILE")) }

func (s Search) onPath() string { return s.LookPath("python3", "python") }

// LookPath finds the first of these programs on the caller's PATH, or returns "".
func (s Search) LookPath(names ...string) string {
	for _, dir := range filepath.SplitList(s.Getenv("PATH")) {
		if program := inFolder(dir, names...); program != "" && filepath.IsAbs(dir) && !isStoreStub(program) {
			return program
		}
	}
	return ""
}

// isStoreStub recognises the python.exe of Windows that only opens the Store. One that the Store has installed has a folder beside it.
func isStoreStub(program string) bool {
	dir := filepath.Dir(program)
	if !strings.EqualFold(filepath.Base(dir), "WindowsApps") || !strings.HasPrefix(filepath.Base(program), "python") {
		return false
	}
	entries, _ := os.ReadDir(dir)
	return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasPrefix(entry.Name(), "PythonSoftwareFoundation.") })
}

func inEnvironment(prefix string) string {
	if prefix == "" {
		return ""
	}
	if runtime.GOOS == "windows" {
		return cmp.Or(inFolder(filepath.Join(prefix, "Scripts"), "python"), inFolder(prefix, "python"))
	}
	return inFolder(filepath.Join(prefix, "bin"), "python", "python3")
}

func inFolder(dir string, names ...string) string {
	for _, name := range names {
		if runtime.GOOS == "windows" && filepath.Ext(name) != ".exe" {
			name += ".exe"
		}
		if path := filepath.Join(dir, name); isProgram(path) {
			return path
		}
	}
	return ""
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && (info.Mode()&0o111 != 0 || runtime.GOOS == "windows")
}

// NamedPython is an op.PythonFinder.
func NamedPython(dir string, ref document.Ref, nb *notebook.Notebook) string {
	if choice, err := (Search{Ref: ref, Dir: dir, Getenv: ref.Getenv}).choose(nb); err == nil && !choice.Fallback {
		return choice.Python
	}
	return ""
}
