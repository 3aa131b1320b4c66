package interpreter

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// An environment is found from files alone. Every status asks, and a package manager may run a project's plugins.
type environment struct {
	prefix, why string
	active      bool
	unmade      string // a note, for a project that has yet to install it
}

// environments lists, in the order in which they count: those in the project's .venv, the one that the user has activated,
// those that the project's package manager keeps, and conda's base, which is active in every shell.
func (s Search) environments() []environment {
	var venvs, active, managed, base []environment
	for dir := s.Ref.Dir(); ; dir = filepath.Dir(dir) {
		if name := s.Getenv("UV_PROJECT_ENVIRONMENT"); name != "" && has(dir, "uv.lock") {
			venvs = append(venvs, environment{prefix: s.absolute(name, dir), why: "the project's UV_PROJECT_ENVIRONMENT"})
		}
		if venv := filepath.Join(dir, ".venv"); inEnvironment(venv) != "" {
			venvs = append(venvs, environment{prefix: venv, why: "the project's .venv"})
		}
		managed = append(managed, s.managedIn(dir)...)
		if has(dir, ".git") || dir == filepath.Dir(dir) || filepath.Dir(dir) == s.Getenv("HOME") {
			break
		}
	}
	if prefix := s.Getenv("VIRTUAL_ENV"); prefix != "" {
		active = append(active, environment{prefix: prefix, why: "the active environment", active: true})
	}
	if conda := (environment{prefix: s.Getenv("CONDA_PREFIX"), why: "the active environment", active: true}); s.Getenv("CONDA_DEFAULT_ENV") == "base" {
		base = append(base, conda)
	} else {
		active = append(active, conda)
	}
	return slices.DeleteFunc(slices.Concat(venvs, active, managed, base), func(env environment) bool { return env.prefix == "" && env.unmade == "" })
}

func (s Search) managedIn(dir string) (found []environment) {
	add := func(prefix, tool, command string) {
		found = append(found, environment{prefix: prefix, why: "the project's " + tool + " environment",
			unmade: "; the project's " + tool + " environment is not installed, which `" + command + "` does"})
	}
	if has(dir, "pixi.lock") || has(dir, "pixi.toml") || has(dir, ".pixi", "envs", "default") {
		add(filepath.Join(dir, ".pixi", "envs", "default"), "pixi", "pixi install")
	}
	if has(dir, "pyproject.toml") {
		if prefix := s.poetryEnvironment(dir); prefix != "" || has(dir, "poetry.lock") {
			add(prefix, "Poetry", "poetry install")
		}
	}
	if prefix, file := s.condaEnvironment(dir); cmp.Or(prefix, file) != "" {
		add(prefix, "conda", "conda env create -f "+file)
	}
	if has(dir, "uv.lock") {
		add("", "uv", "uv sync")
	}
	return found
}

// isActive reports whether the user has activated an environment in their shell.
func (s Search) isActive(prefix string) bool {
	return slices.ContainsFunc([]string{s.Getenv("VIRTUAL_ENV"), s.Getenv("CONDA_PREFIX")}, func(active string) bool {
		return active != "" && workspace.Resolve(active) == workspace.Resolve(prefix)
	})
}

func has(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}
