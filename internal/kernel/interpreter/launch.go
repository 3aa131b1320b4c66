package interpreter

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/jupyter"
)

//go:embed launch.py
var launcher string

// NeedsKernel is the launcher's exit status when the interpreter has no ipykernel.
const NeedsKernel = 86

// Cache returns the folder of the ipykernels that Provide has installed.
func Cache() string { return filepath.Join(statedir.Root(), "ipykernel") }

// Command returns the kernelspec to start.
func (c Choice) Command() jupyter.Kernelspec {
	spec := c.Spec
	if c.Python != "" {
		// The launcher is passed in the environment so that it doesn't fill every process listing.
		const run = "import os; exec(os.environ.pop('NBKEEL_LAUNCH_IPYKERNEL'))"
		spec.Argv = slices.Concat([]string{c.Python, "-c", run, Cache(), "-f", "{connection_file}", "--HistoryManager.hist_file=:memory:"}, spec.Argv)
	}
	return spec
}

// Environ returns the kernel's environment: the caller's, with the interpreter's own activated, so that `!pip` and `!python`
// mean the kernel's.
func (s Search) Environ(ctx context.Context, c Choice, env []string) (_ []string, err error) {
	program := c.Command().Argv[0]
	prefix := prefixOf(program)
	if !filepath.IsAbs(program) {
		return env, nil
	}
	isPython := c.Python != "" || strings.HasPrefix(filepath.Base(program), "py")
	switch env = slices.Clone(env); {
	case has(prefix, "conda-meta") && !s.isActive(prefix) && inEnvironment(prefix) != "":
		env, err = s.activate(ctx, prefix, env)
	case isPython:
		env = append(env, "PATH="+filepath.Dir(program)+string(filepath.ListSeparator)+s.Getenv("PATH"))
	}
	if isPython && has(prefix, "pyvenv.cfg") {
		env = append(env, "VIRTUAL_ENV="+prefix)
	}
	if c.Python != "" {
		env = append(env, "NBKEEL_LAUNCH_IPYKERNEL="+launcher)
	}
	return env, err
}

// Provide installs ipykernel into nbkeel's cache, for an interpreter whose launcher ended with
// NeedsKernel and that log. The interpreter's own environment is not touched.
func (s Search) Provide(ctx context.Context, python, log string, env []string) error {
	dir, err := statedir.Dir("ipykernel")
	if err != nil {
		return err
	}
	log = strings.TrimSpace(log)
	name := filepath.Base(log[strings.LastIndexByte(log, '\n')+1:])
	var failures []string
	for _, installer := range s.installers(python) {
		err := install(ctx, installer, env, filepath.Join(dir, name))
		if err == nil || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		failures = append(failures, err.Error())
	}
	return fault.New(fault.Kernel, "%s has no ipykernel, and it could not be installed in nbkeel's cache:\n%s", python, strings.Join(failures, "\n")).
		Next("check the network, or install it yourself: %s -m pip install ipykernel", textview.Word(python))
}

func (s Search) installers(python string) (commands [][]string) {
	if uv := s.LookPath("uv"); uv != "" {
		commands = append(commands, []string{uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", python})
	}
	// Many virtual environments have no pip, but Python comes with a wheel of it that can be run.
	const pip = `import glob, importlib.util, os, runpy, sys, sysconfig
if importlib.util.find_spec("pip") is None:
    places = os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"), sysconfig.get_config_var("WHEEL_PKG_DIR") or ""
    sys.path += [wheel for place in places for wheel in glob.glob(os.path.join(place, "pip-*.whl"))]
runpy.run_module("pip", run_name="__main__", alter_sys=True)`
	options := []string{"install", "--quiet", "--no-input", "--no-user", "--disable-pip-version-check"}
	commands = append(commands, slices.Concat([]string{python, "-c", pip}, options))
	if other := s.LookPath("pip3", "pip"); other != "" {
		commands = append(commands, slices.Concat([]string{other, "--python", python}, options))
	}
	return commands
}

// install fills a folder beside the target and renames it, so that a half-made one is never used.
func install(ctx context.Context, installer, env []string, target string) error {
	temp, err := os.MkdirTemp(filepath.Dir(target), ".installing-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	cmd := exec.CommandContext(ctx, installer[0], append(installer[1:], "--target", temp, "ipykernel")...)
	cmd.Dir, cmd.Env = temp, append(slices.Clone(env), "PIP_REQUIRE_VIRTUALENV=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %s", filepath.Base(installer[0]), textview.Clip(strings.TrimSpace(string(output)), 200, ""))
	}
	if err := os.Rename(temp, target); err != nil && !errors.Is(err, os.ErrExist) { // another process may have been first
		return err
	}
	return nil
}
