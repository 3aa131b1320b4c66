package document

import (
	"context"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/jupyterlab"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/serverdisk"
)

// KernelServer returns the Jupyter server on whose machine the notebook is to run, or nil for this machine. That is the one
// that the caller names, if it lacks the file, or else the one in the settings. A server that does not say comes with an error.
func (r Ref) KernelServer() (*jupyterlab.Server, error) {
	if r.Getenv == nil || r.Workspace == nil {
		return nil, nil
	}
	if r.Getenv(jupyterlab.ServerVariable) != "" {
		servers, err := jupyterlab.Servers(r.Getenv)
		if len(servers) == 0 {
			return nil, err
		}
		if serves, err := servers[0].Serves(context.Background(), r.File()); !serves {
			return servers[0], err
		}
		return nil, nil
	}
	settings, err := r.Workspace.Agents()
	switch {
	case err != nil:
		return nil, err
	case settings.Untrusted && r.Workspace.KernelServer != "":
		return nil, fault.New(fault.Refused, "%s names a server to run the cells on, and is not trusted yet", workspace.SettingsFile).
			Next("a person agrees with `nbkeel trust`; --server off runs them here")
	case settings.KernelServer == "" || settings.KernelServer == "off":
		return nil, nil
	}
	return jupyterlab.At(settings.KernelServer, r.Getenv)
}

// DiskOn returns the notebook's files as a kernel on that server has them.
func (r Ref) DiskOn(server *jupyterlab.Server) serverdisk.Disk {
	return serverdisk.Disk{Server: server, Folder: r.FromRoot(r.Dir())}
}

// FromRoot returns the way from the workspace's root to a path, with slashes.
func (r Ref) FromRoot(path string) string {
	way, err := filepath.Rel(workspace.Resolve(r.Workspace.Root), workspace.Resolve(path))
	if err != nil {
		way = path
	}
	return filepath.ToSlash(way)
}
