package setup

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// LabInput is the input of setup jupyterlab.
type LabInput struct {
	Python op.Path `json:"python,omitempty" help:"the Jupyter server's interpreter, or its environment's folder (default: that of jupyter-lab on PATH)"`
	Remove bool    `json:"remove,omitempty" help:"take it out again"`
}

func labOp() *op.Op {
	return op.Define(op.Spec{
		Name: "setup jupyterlab", Group: setupGroup, Effect: op.Write, PersonOnly: true,
		Summary:  "Install the extension for JupyterLab and Notebook 7",
		Help:     "It is for a server in another environment than nbkeel's. One into which pip has installed nbkeel has the extension already.",
		Examples: "nbkeel setup jupyterlab\nnbkeel setup jupyterlab --python ~/envs/lab\nnbkeel setup jupyterlab --remove",
	}, setUpLab)
}

//go:embed labfolders.py
var labFoldersScript string

// labFolders are where a server looks for the extension's parts.
type labFolders struct {
	Modules, Data, Config string
	FromPip               bool
}

const serverModule = "nbkeel_jupyterlab"

func setUpLab(ctx context.Context, call *op.Call, in *LabInput) (*Report, error) {
	self, err := program()
	if err != nil {
		return nil, err
	}
	python, at, err := findServer(ctx, string(in.Python))
	switch {
	case err != nil:
		return nil, err
	case at.FromPip:
		message := "pip has put the extension into " + python + "'s environment, and upgrades and removes it with nbkeel"
		return &Report{Message: message, Changed: []string{}}, nil
	}
	source := beside(self, "jupyterlab", "../share/jupyter/labextensions/nbkeel")
	if source == "" && !in.Remove {
		return nil, fault.New(fault.NotFound, "this build of nbkeel came without the extension").
			Next("install it from a wheel, or from a clone with Node.js on PATH: uv tool install --reinstall .")
	}
	report := &Report{Message: "the Jupyter server of " + python + " has the extension", Changed: []string{}, Notes: []string{"restart the server"}}
	module, folder := filepath.Join(at.Modules, serverModule), filepath.Join(at.Data, "labextensions", "nbkeel")
	config := filepath.Join(at.Config, "jupyter_server_config.d", "nbkeel.json")
	paths, isSource := []string{config, module + ".py", module + ".txt"}, source != "" && workspace.Resolve(source) == workspace.Resolve(folder)
	if !isSource { // as it is after pip install --user
		paths = append(paths, folder)
	}
	for _, path := range paths {
		if _, missing := os.Lstat(path); missing == nil || !in.Remove {
			report.Changed, err = append(report.Changed, call.Name(path)), errors.Join(err, os.RemoveAll(path))
		}
	}
	if in.Remove {
		report.Message = "the Jupyter server of " + python + " is without the extension"
	} else if err == nil {
		if !isSource {
			err = os.CopyFS(folder, os.DirFS(source))
		}
		err = errors.Join(err, writeFile(module+".txt", []byte(self)),
			copyFile(module+".py", filepath.Join(source, "server", serverModule+".py")), copyFile(config, filepath.Join(source, "server", "nbkeel.json")))
	}
	if err != nil {
		return nil, fault.New(fault.IO, "can't change the environment of %s: %v", python, err).Next("check that you may write it, and run this again")
	}
	return report, nil
}

func writeFile(path string, text []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, text, 0o666))
}

func copyFile(to, from string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeFile(to, text)
}

// findServer returns the first likely interpreter that has a Jupyter server.
func findServer(ctx context.Context, named string) (python string, at labFolders, err error) {
	inside := func(prefix string) []string {
		return []string{filepath.Join(prefix, "bin", "python"), filepath.Join(prefix, "Scripts", "python"), filepath.Join(prefix, "python")}
	}
	candidates := append(inside(named), named)
	if named == "" {
		candidates = nil
		for _, launcher := range []string{"jupyter-lab", "jupyter-notebook", "jupyter"} {
			if path, err := exec.LookPath(launcher); err == nil {
				candidates = append(candidates, inside(filepath.Dir(filepath.Dir(workspace.Resolve(path))))...)
			}
		}
		candidates = append(candidates, "python3", "python")
	}
	for _, candidate := range candidates {
		if python, err = exec.LookPath(candidate); err != nil {
			continue
		}
		ask := exec.CommandContext(ctx, python, "-c", labFoldersScript)
		ask.Dir = filepath.Dir(python) // the folder is on Python's path, and the user's may be anyone's clone
		if answer, err := ask.Output(); err == nil && json.Unmarshal(answer, &at) == nil {
			return python, at, nil
		}
	}
	if named != "" {
		return "", at, fault.New(fault.NotFound, "%s is no Python with a Jupyter server", named).Next("name the one that runs JupyterLab, and not a kernel's")
	}
	return "", at, fault.New(fault.NotFound, "no Jupyter server is on PATH").Next("give its interpreter or environment, as in --python .venv")
}
