package document

import (
	"github.com/nbkeel/nbkeel/internal/base/envfile"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
)

// World returns what lies outside the notebook.
func (d *Document) World() *evidence.World {
	if d.world == nil {
		d.world = &evidence.World{File: d.File(), Dir: d.Dir(), Remote: d.remote}
		if d.Workspace != nil {
			d.world.Cwd, d.world.EnvFile = d.CwdName(d.Workspace.Cwd()), d.Workspace.EnvFile()
			d.world.ReadEnvFile = func() (map[string]string, error) { return envfile.Read(d.Workspace, d.Getenv) }
		}
		if d.Interpreter != nil {
			d.world.Interpreter = func() string { return d.Interpreter(d.Ref, d.Notebook) }
		}
	}
	return d.world
}

func (d *Document) remote() evidence.Remote {
	if server, _ := d.KernelServer(); server != nil {
		return d.DiskOn(server)
	}
	return nil
}

// CwdName returns a kernel's working folder as the run log has it. It is "" for the notebook's own.
func (r Ref) CwdName(cwd string) string {
	if cwd == "" || workspace.Resolve(cwd) == workspace.Resolve(r.Dir()) {
		return ""
	}
	return r.FromRoot(cwd)
}

// Subject returns the document as the freshness rules take it.
func (d *Document) Subject() freshness.Subject {
	return freshness.Subject{Notebook: d.Notebook, Stamps: d.Stamps, World: d.World(), Sources: &d.sources}
}

// Judge returns the verdict on each cell, by index.
func (d *Document) Judge() []freshness.Verdict { return d.Subject().Judge() }
