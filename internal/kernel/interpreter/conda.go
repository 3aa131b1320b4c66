package interpreter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// condaEnvironment returns the environment of a folder's environment.yml, and that file's name. Either may be "".
func (s Search) condaEnvironment(dir string) (prefix, file string) {
	var declared struct{ Name, Prefix string }
	places := []string{filepath.Join(dir, ".conda")}
	for _, name := range []string{"environment.yml", "environment.yaml"} {
		if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil && file == "" && yaml.Unmarshal(text, &declared) == nil {
			file, places = name, append(places, filepath.Join(dir, "env"), filepath.Join(dir, "envs"))
		}
	}
	if declared.Name != "" {
		places = append(places, s.condaPlaces(declared.Name)...)
	}
	if declared.Prefix != "" { // mostly that of the machine that exported the file
		places = append(places, s.absolute(declared.Prefix, dir))
	}
	for _, place := range places {
		if has(place, "conda-meta") {
			return place, file
		}
	}
	return "", file
}

// condaPlaces lists where conda, mamba and micromamba may have an environment of that name.
func (s Search) condaPlaces(name string) (places []string) {
	folders := slices.Concat(filepath.SplitList(s.Getenv("CONDA_ENVS_PATH")), filepath.SplitList(s.Getenv("CONDA_ENVS_DIRS")))
	for _, root := range []string{s.Getenv("MAMBA_ROOT_PREFIX"), prefixOf(s.Getenv("CONDA_EXE")), filepath.Join(s.home(), ".conda")} {
		if filepath.IsAbs(root) {
			folders = append(folders, filepath.Join(root, "envs"))
		}
	}
	for _, folder := range folders {
		places = append(places, filepath.Join(folder, name))
	}
	register, _ := os.ReadFile(filepath.Join(s.home(), ".conda", "environments.txt"))
	for line := range strings.Lines(string(register)) {
		// One that was made with --prefix has no name, and belongs to some other project.
		if line = strings.TrimSpace(line); filepath.Base(line) == name && strings.HasSuffix(filepath.Dir(line), "envs") {
			places = append(places, line)
		}
	}
	return places
}

// activate returns the variables that `conda activate` or `pixi run` would leave. Packages such as GDAL, Java and
// the CUDA tools depend on them.
func (s Search) activate(ctx context.Context, prefix string, env []string) ([]string, error) {
	project, name, ofPixi := strings.Cut(filepath.ToSlash(prefix), "/.pixi/envs/")
	if pixi := cmp.Or(s.LookPath("pixi"), inFolder(filepath.Join(s.home(), ".pixi", "bin"), "pixi")); ofPixi && pixi != "" {
		var hook struct {
			Variables map[string]string `json:"environment_variables"`
		}
		err := askJSON(ctx, prefix, env, &hook, pixi, "shell-hook", "--json", "--as-is", "--manifest-path", project, "--environment", name)
		return append(env, entries(hook.Variables)...), err
	}
	folders := []string{filepath.Join(prefix, "bin")}
	if runtime.GOOS == "windows" {
		folders = []string{prefix, prefix + `\Library\mingw-w64\bin`, prefix + `\Library\usr\bin`, prefix + `\Library\bin`, prefix + `\Scripts`}
	}
	env = append(env, "CONDA_PREFIX="+prefix, "CONDA_DEFAULT_ENV="+filepath.Base(prefix),
		"PATH="+strings.Join(append(folders, s.Getenv("PATH")), string(filepath.ListSeparator)))
	var state struct {
		Variables map[string]string `json:"env_vars"`
	}
	for _, file := range filesIn(filepath.Join(prefix, "etc", "conda", "env_vars.d"), ".json") {
		text, _ := os.ReadFile(file)
		_ = json.Unmarshal(text, &state.Variables)
	}
	text, _ := os.ReadFile(filepath.Join(prefix, "conda-meta", "state"))
	_ = json.Unmarshal(text, &state)
	maps.DeleteFunc(state.Variables, func(_, value string) bool { return value == "***unset***" })
	env = append(env, entries(state.Variables)...)

	scripts := filesIn(filepath.Join(prefix, "etc", "conda", "activate.d"), ".sh")
	if len(scripts) == 0 || runtime.GOOS == "windows" {
		return env, nil
	}
	const source = `nbkeel_source() { . "$nbkeel_script"; }; for nbkeel_script; do nbkeel_source >&2; done
exec "$0" -I -S -c 'import json, os; print(json.dumps(dict(os.environ)))'`
	var after map[string]string
	err := askJSON(ctx, prefix, env, &after, slices.Concat([]string{cmp.Or(s.LookPath("bash"), "/bin/sh"), "-c", source, inEnvironment(prefix)}, scripts)...)
	return entries(after), err
}

func filesIn(dir, extension string) (paths []string) {
	found, _ := os.ReadDir(dir)
	for _, entry := range found {
		if filepath.Ext(entry.Name()) == extension {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func entries(variables map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

func askJSON(ctx context.Context, prefix string, env []string, into any, argv ...string) error {
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = env, &said, time.Second // a script may leave a process behind
	output, err := cmd.Output()
	if json.Unmarshal(output, into) == nil {
		return nil
	}
	return fault.New(fault.Kernel, "the environment %s could not be activated (%v):\n%s", prefix, cmp.Or(context.Cause(ctx), err),
		textview.Clip(strings.TrimSpace(said.String()), 200, "")).Next("repair it, or activate it in your shell and run nbkeel there")
}
